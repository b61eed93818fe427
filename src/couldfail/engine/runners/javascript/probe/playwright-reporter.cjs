// A reporter for Playwright Test.
const { emit } = require("./order.cjs");

const NOT_INSTALLED = /Executable doesn't exist at .*|missing dependencies to run browsers|distribution '.*' is not found/;
const TEST_FILE = /\/[^\s:()'"]+\.(spec|test|e2e|setup)\.[cm]?[jt]sx?/;

function failure(error) {
  const text = String(error?.message ?? error?.value ?? "");
  const isAssertion = /^(\w*Error: )?(Timed out .* for )?(\x1b\[\d+m)*expect/.test(text);
  const name = isAssertion ? "AssertionError" : (text.match(/^(\w*Error)\b/)?.[1] ?? "Error");
  return { error: name, message: text.replace(/^\w*Error: /, "").slice(0, 2000), stack: String(error?.stack ?? "").slice(0, 8000) };
}

function outcomeOf(test) {
  if (test.outcome() === "unexpected") return "failed";
  if (test.outcome() === "skipped") return test.expectedStatus === "skipped" ? "skipped" : "not_run";
  return test.expectedStatus === "failed" ? "xfailed" : "passed";
}

// The file that Playwright collected, which for a test that a helper declares is not where it is written.
function fileOf(test) {
  let suite = test.parent;
  while (suite.type !== "file") suite = suite.parent;
  return suite.location.file;
}

module.exports = class {
  errors = [];
  started = new Map();
  seconds = new Map();

  printsToStdio() {
    return false;
  }

  onBegin(config, suite) {
    this.suite = suite;
    this.config = config.configFile?.replace(".couldfail-run-", "");
  }

  onError(error) {
    this.errors.push(error);
  }

  onTestBegin(test) {
    this.started.set(test, Date.now());
  }

  onTestEnd(test, result) {
    // Playwright's own figure leaves out `beforeAll` and the browser's start.
    this.seconds.set(test, (Date.now() - this.started.get(test)) / 1000);
    const missing = result.error?.message?.match(NOT_INSTALLED);
    if (missing) emit("unmeasurable", { message: `Playwright cannot start a browser (${missing[0]}); run \`npx playwright install --with-deps\`` });
    emit("progress");
  }

  onEnd() {
    const tests = this.suite?.allTests() ?? [];
    const errors = this.errors.filter((error) => !/No tests found|stopped early after/.test(error.message));
    if (errors.some((error) => /webServer/.test(error.message))) return; // the tests never had their turn
    emit("session");
    for (const error of errors) {
      emit("broken", { file: `${error.stack} ${error.message}`.match(TEST_FILE)?.[0] ?? error.location?.file ?? this.config, ...failure(error) });
    }
    for (const test of tests) {
      const [, project, , ...titles] = test.titlePath();
      const [file, outcome] = [fileOf(test), outcomeOf(test)];
      emit("test", {
        file,
        titles: titles.filter(Boolean),
        project,
        line: test.location.file === file ? test.location.line : undefined,
        outcome,
        seconds: this.seconds.get(test) ?? 0,
        retried: test.outcome() === "flaky",
        ...(outcome === "failed" ? failure(test.results.findLast((result) => result.error)?.error) : {}),
      });
    }
    emit("finish");
  }
};
