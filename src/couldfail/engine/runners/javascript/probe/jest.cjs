// A reporter for Jest.
const { emit, noteCovering } = require("./order.cjs");

const OUTCOMES = { passed: "passed", failed: "failed" };

function failure(test) {
  const text = test.failureMessages[0];
  if (!text) return {};
  const isAssertion = test.failureDetails?.[0]?.matcherResult || /^(\w*Error: )?(\x1b\[\d+m)*(expect|assert)/.test(text);
  const error = isAssertion ? "AssertionError" : (text.match(/^(\w*Error)\b/)?.[1] ?? "Error");
  return { error, message: text.replace(/^\w*Error: /, "").split(/\n\s+at /)[0].slice(0, 2000), stack: text.slice(0, 8000) };
}

module.exports = class {
  constructor(config) {
    if (config.collectCoverage && config.coverageProvider === "v8") noteCovering();
  }

  onRunStart() {
    emit("session");
  }

  onTestCaseResult() {
    emit("progress");
  }

  onTestResult({ path: file }, result) {
    if (result.testExecError) {
      const { message, stack } = result.testExecError;
      emit("broken", { file, error: "Error", message: String(message || result.failureMessage), stack: String(stack ?? "") });
    }
    for (const test of result.testResults) {
      emit("test", {
        file,
        titles: [...test.ancestorTitles, test.title],
        line: test.location?.line,
        outcome: OUTCOMES[test.status] ?? "skipped",
        seconds: (test.duration ?? 0) / 1000,
        retried: test.invocations > 1,
        ...failure(test),
      });
    }
  }

  onRunComplete() {
    emit("finish");
  }
};
