// Hooks Mocha: loads each file on its own, so that one which is broken hides no other, and reports each test.
const path = require("path");
const { emit, described, isSkipped, relative } = require("./order.cjs");
const coverage = require("./coverage.cjs");

function report(runner) {
  const seen = new Set();
  let file;
  const tell = (test, outcome, error) => {
    seen.add(test);
    const fields = { file: test.file ?? file, titles: test.titlePath(), seconds: (test.duration ?? 0) / 1000 };
    emit("test", { ...fields, outcome, retried: test.currentRetry() > 0, ...(error ? described(error) : {}) });
  };
  const enter = (next) => {
    if (next && next !== file) {
      coverage.flush(file ? [relative(file)] : []);
      file = next;
    }
  };
  runner.on("suite", (suite) => enter(suite.file));
  runner.on("test", (test) => enter(test.file));
  runner.on("pass", (test) => tell(test, "passed"));
  runner.on("pending", (test) => tell(test, "skipped"));
  runner.on("fail", (failed, error) => {
    if (failed.type === "test" && !seen.has(failed)) return tell(failed, "failed", error);
    let isTold = false;
    if (failed.type === "hook") failed.parent.eachTest((test) => seen.has(test) || ((isTold = true), tell(test, "error", error)));
    if (!isTold && (failed.file ?? file)) emit("broken", { file: failed.file ?? file, ...described(error) });
  });
  runner.on("end", () => {
    enter("the end");
    emit("finish");
  });
}

module.exports = (main) => {
  const loaded = require(main.replace(/(\/mocha)\/(bin|lib)\/.*/, "$1"));
  const Mocha = loaded.default ?? loaded;
  const { loadFilesAsync, run, parallelMode } = Mocha.prototype;
  let isBroken = false;

  function begin() {
    if (process.env.COULDFAIL_INSIDE) return;
    process.env.COULDFAIL_INSIDE = "1";
    emit("launch");
    emit("session");
  }

  Mocha.prototype.parallelMode = function () {
    return parallelMode.call(this, false);
  };
  Mocha.prototype.loadFilesAsync = async function (...given) {
    begin();
    for (const file of this.files.filter((each) => !isSkipped(path.resolve(each)))) {
      this.files = [file];
      await loadFilesAsync.apply(this, given).catch((error) => {
        isBroken = true;
        console.error(error);
        emit("broken", { file: path.resolve(file), ...described(error) });
      });
    }
  };
  Mocha.prototype.run = function (done) {
    Mocha.prototype.run = run; // a test may run a Mocha of its own
    Mocha.prototype.loadFilesAsync = loadFilesAsync;
    begin();
    const unbail = (suite) => suite.bail(false).suites.forEach(unbail);
    unbail(this.suite);
    const runner = run.call(this, (failures) => done?.(failures + isBroken));
    report(runner);
    return runner;
  };
};
