// Hooks node:test, by listening to the stream through which it tells its reporters.
const { Readable } = require("stream");
const { order, emit, described, isSkipped, noteCovering } = require("./order.cjs");

module.exports = (main) => {
  const flags = process.execArgv.join(" ");
  const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
  if (order.asIs && flags.includes("--experimental-test-coverage")) noteCovering();
  if (!isChild && process.execArgv.includes("--test") && !/isolation[= ]none/.test(flags)) {
    emit("session"); // it only starts a process for each file, and may find none
    process.on("exit", () => emit("finish"));
    return;
  }
  if (isChild && isSkipped(main)) process.exit(0);

  const titles = [];
  let [waiting, reported, hasBegun, hasEnded, thrown] = [0, 0, false, false, undefined];

  function begin() {
    if (!hasBegun) emit("session");
    hasBegun = process.env.COULDFAIL_INSIDE = "1";
  }

  function see(type, test) {
    begin();
    if (type === "test:enqueue") waiting++;
    if (type === "test:start") titles.splice(test.nesting, Infinity, test.name);
    if (type === "test:plan" && test.nesting === 0) hasEnded = true;
    if (type !== "test:pass" && type !== "test:fail") return;
    waiting--;
    const error = test.details?.error;
    const isPassedOn = error?.failureType === "subtestsFailed";
    const file = isChild || !test.file ? main : test.file;
    if (test.details?.type === "suite" || isPassedOn) {
      if (error && !isPassedOn) emit("broken", { file, ...described(error.cause ?? error) });
      return;
    }
    reported++;
    const outcome = test.skip ? "skipped" : test.todo ? (error ? "xfailed" : "xpassed") : error ? "failed" : "passed";
    const seconds = (test.details?.duration_ms ?? 0) / 1000;
    const line = /\.[cm]?js$/.test(file) ? test.line : undefined;
    emit("test", { file, titles: titles.slice(0, test.nesting + 1), line, outcome, seconds, ...(error ? described(error.cause ?? error) : {}) });
  }

  Readable.prototype.emit = function (type, ...given) {
    if (typeof type === "string" && type.startsWith("test:") && this.constructor.name === "TestsStream") see(type, given[0]);
    return Object.getPrototypeOf(Readable.prototype).emit.call(this, type, ...given);
  };
  if (isChild) begin();
  process.on("uncaughtExceptionMonitor", (error) => (thrown ??= error));
  process.on("exit", (status) => {
    if (!hasBegun) return;
    if (thrown && (!reported || status)) emit("broken", { file: main, ...described(thrown) });
    if (thrown || hasEnded || waiting <= 0) emit("finish");
  });
};
