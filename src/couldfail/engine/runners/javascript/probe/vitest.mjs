// A reporter for Vitest, which also narrows the run and adds the set-up file that reads coverage.
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";

const require = createRequire(import.meta.url);
const { order, emit, described, noteCovering } = require("./order.cjs");
const warm = require("./vitest-warm.cjs");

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

// The scratch copy only links to the installed packages, and Vite serves no file from outside its allow list.
function allowServing(project, setUp) {
  const packages = fs.realpathSync(process.argv[1]).replace(/(\/node_modules)\/.*/, "$1");
  const own = path.join(order.root, path.relative(order.tree, project.config.root), "node_modules");
  (project.vite ?? project.server)?.config.server.fs?.allow?.push(packages, own, setUp);
}

// In browser mode the tests run in pages, which Playwright opens.
function watchPages(root) {
  const pages = require("./page-coverage.cjs");
  const { resolve } = createRequire(path.join(root, "package.json"));
  if (!resolve.paths("playwright").some((folder) => fs.existsSync(path.join(folder, "playwright")))) return;
  require("./playwright-browsers.cjs").hookBrowsers(require(resolve("playwright")), (context, isChromium) => {
    if (Object.keys(order.trace).length) pages.watch(context, isChromium, () => undefined);
    return context;
  });
}

export default class {
  onInit(vitest) {
    this.vitest = vitest;
    if (vitest.config.coverage?.enabled) noteCovering();
    if ([vitest, ...vitest.projects].some(({ config }) => config.globalSetup?.length)) require("./coverage.cjs").start();
    const inBrowser = vitest.projects.find(({ config }) => config.browser?.enabled);
    if (inBrowser) watchPages(inBrowser.config.root);
    const stays = order.bell && warm.canStay(vitest);
    if (stays) warm.stay(vitest);
    for (const project of vitest.projects) {
      const { config } = project;
      const setUp = path.join(config.root, "couldfail-run-setup.mjs");
      allowServing(project, setUp);
      const from = config.dir || config.root;
      const skipped = (stays ? [] : order.skip).map((file) => path.relative(from, path.join(order.tree, file)).replace(/[()[\]{}*?!+@]/g, "\\$&"));
      config.exclude = [...config.exclude, ...skipped];
      if (config.typecheck?.exclude) config.typecheck.exclude = [...config.typecheck.exclude, ...skipped];
      config.includeTaskLocation = true;
      config.bail = 0;
      if (config.browser?.enabled && order.testSeconds) {
        // A page that lacks an element keeps each test waiting until its time is up.
        config.testTimeout = Math.min(config.testTimeout, Math.ceil(order.testSeconds * 1000));
        config.bail = Number(order.stopAtFirst);
      }
      if (Object.keys(order.trace).length && !config.browser?.enabled) {
        fs.writeFileSync(setUp, SET_UP);
        config.setupFiles = [setUp, ...config.setupFiles];
      }
    }
    if (inBrowser && order.testSeconds) vitest.config.bail = Number(order.stopAtFirst);
    emit("session");
  }

  onCouldfailOrder() {
    this.hasFinished = false;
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
