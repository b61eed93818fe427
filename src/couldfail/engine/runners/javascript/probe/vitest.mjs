// A reporter for Vitest, which also narrows the run and adds the set-up file that reads coverage.
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";

const require = createRequire(import.meta.url);
const { order, emit, described, noteCovering } = require("./order.cjs");

const OUTCOMES = { pass: "passed", fail: "failed", run: "unfinished" };
const SET_UP = `import { afterAll } from "vitest";
import { createRequire } from "node:module";
const coverage = createRequire(${JSON.stringify(require.resolve("./order.cjs"))})("./coverage.cjs");
coverage.start();
// Since Vitest 5, a module's source map is no longer a part of its script.
const modules = globalThis.__vitest_worker__?.evaluatedModules;
coverage.findMapsWith((file) => modules?.getModuleById?.(file)?.meta?.sourceMap);
afterAll(() => coverage.flush());
`;

function report(task, file, titles, inherited) {
  const error = task.result?.errors?.[0] ?? inherited;
  if (task.tasks) {
    for (const inner of task.tasks) report(inner, file, [...titles, inner.name], error);
    return;
  }
  const outcome = OUTCOMES[task.result?.state] ?? (inherited && task.mode !== "todo" ? "failed" : "skipped");
  emit("test", {
    file,
    titles,
    line: task.location?.line,
    outcome,
    seconds: (task.result?.duration ?? 0) / 1000,
    retried: task.result?.retryCount > 0,
    ...(outcome === "failed" ? described(error) : {}),
    ...(/^Snapshot .* mismatched|^expect\(/.test(error?.message) ? { error: "AssertionError" } : {}),
  });
}

export default class {
  onInit(vitest) {
    this.vitest = vitest;
    if (vitest.config.coverage?.enabled) noteCovering();
    for (const { config } of vitest.projects) {
      const from = config.dir || config.root;
      const skipped = order.skip.map((file) => path.relative(from, path.join(order.tree, file)));
      config.exclude = [...config.exclude, ...skipped.map((file) => file.replace(/[()[\]{}*?!+@]/g, "\\$&"))];
      config.includeTaskLocation = true;
      config.bail = 0;
      if (Object.keys(order.trace).length && !config.browser?.enabled) {
        const setUp = path.join(config.root, "couldfail-run-setup.mjs"); // Vite serves only the project's files
        fs.writeFileSync(setUp, SET_UP);
        config.setupFiles = [setUp, ...config.setupFiles];
      }
    }
    emit("session");
  }

  onTaskUpdate() {
    emit("progress");
  }

  onTestRunEnd() {
    this.onFinished();
  }

  onFinished() {
    if (this.hasFinished) return;
    this.hasFinished = true;
    for (const task of this.vitest.state.getFiles()) {
      const error = task.result?.errors?.[0];
      if (error && !/No test (suite )?found/.test(error.message)) emit("broken", { file: task.filepath, ...described(error) });
      report(task, task.filepath, []);
    }
    for (const error of this.vitest.state.getUnhandledErrors()) {
      if (error.VITEST_TEST_PATH) emit("broken", { file: error.VITEST_TEST_PATH, ...described(error) });
    }
    emit("finish");
  }
}
