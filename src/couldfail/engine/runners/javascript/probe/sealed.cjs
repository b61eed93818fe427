// In a run without mocks, lets the runner start its own workers and compilers, and nothing else start at all.
const childProcess = require("child_process");
const { order, emit } = require("./order.cjs");

const RUNNERS = /node_modules\/(esbuild|tinypool|vitest|jest-worker|workerpool|mocha)\/|node:internal\/test_runner\/runner/;

// The runner's own call has none of the project's code behind it, and comes straight from the runner.
function isRunners() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (error, frames) => frames, stackTraceLimit: 200 });
  const files = new Error().stack.map((frame) => frame.getFileName() ?? "");
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  const caller = files.find((file) => file !== __filename && !/^node:(internal\/)?(child_process|util)/.test(file));
  return RUNNERS.test(caller) && !files.some((file) => file.includes(order.tree) && !file.includes("node_modules"));
}

function guard(owner, name) {
  const original = owner[name];
  owner[name] = function (program, ...more) {
    if (isRunners()) return original.call(this, program, ...more);
    const shown = String(program?.file ?? program);
    emit("blocked", { message: `start ${shown}` });
    throw Object.assign(new Error(`couldfail does not let this run start ${shown}`), { code: "EACCES" });
  };
}

guard(childProcess.ChildProcess.prototype, "spawn");
for (const name of ["spawnSync", "execSync", "execFileSync"]) guard(childProcess, name);
require("module").syncBuiltinESMExports();
