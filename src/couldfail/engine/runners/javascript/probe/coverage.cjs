// Which of the ordered statements ran, by V8's own counts, and whether any code came from the work tree.
const fs = require("fs");
const path = require("path");
const { fileURLToPath } = require("url");
const { order, emit, relative, isCovering } = require("./order.cjs");
const { offsetsOf } = require("./source-maps.cjs");

const { readFileSync, existsSync } = fs;
const places = new Map(); // by script: each statement's number, with the offsets that it became
let session;
let heldMap = () => undefined;

function ask(method, parameters) {
  let answer;
  session.post(method, parameters, (error, result) => (answer = result));
  return answer;
}

function fileOf(url) {
  const bare = url.replace(/[?#].*/, "");
  return bare.startsWith("file://") ? fileURLToPath(bare) : url.replace(/\?.*/, "");
}

function placesIn(scriptId, file) {
  if (!places.has(scriptId)) {
    const isBuilt = existsSync(`${file}.map`) || /(^|\/)(dist|build|out)[^/]*\//.test(relative(file));
    const source = (order.trace[relative(file)] || isBuilt) && ask("Debugger.getScriptSource", { scriptId })?.scriptSource;
    places.set(scriptId, source ? offsetsOf(source, file, { readFileSync, existsSync }, heldMap(file)) : []);
  }
  return places.get(scriptId);
}

function timesRun(ranges, offset) {
  let innermost;
  for (const range of ranges) {
    const isAround = range.startOffset <= offset && offset < range.endOffset;
    const length = range.endOffset - range.startOffset;
    if (isAround && (!innermost || length <= innermost.endOffset - innermost.startOffset)) innermost = range;
  }
  return innermost?.count ?? 0;
}

// Report what ran since the last call. `tests` are the files to credit; by default, those whose code ran too.
function flush(tests) {
  if (!session || isCovering()) return;
  const hits = new Map();
  const unplaced = new Set();
  const files = [];
  const foreign = [];
  for (const script of ask("Profiler.takePreciseCoverage")?.result ?? []) {
    const file = script.url.includes("node_modules") ? "" : fileOf(script.url);
    if (file.startsWith(order.tree + path.sep)) {
      const ranges = script.functions.flatMap((each) => each.ranges);
      files.push(relative(file));
      for (const [number, offsets] of placesIn(script.scriptId, file)) {
        const times = Math.max(0, ...(offsets ?? []).map((offset) => timesRun(ranges, offset)));
        if (!offsets) unplaced.add(number);
        else if (times) hits.set(number, times + (hits.get(number) ?? 0));
      }
    } else if (file.startsWith(order.root + path.sep) && !file.startsWith(__dirname)) {
      foreign.push(path.relative(order.root, file));
    }
  }
  if (hits.size || unplaced.size) emit("hits", { hits: [...hits.keys()], times: [...hits.values()], unplaced: [...unplaced], files: tests ?? files });
  if (foreign.length) emit("foreign", { files: foreign });
}

function start() {
  if (session || !Object.keys(order.trace).length || isCovering()) return;
  session = new (require("inspector").Session)();
  session.connect();
  ask("Profiler.enable");
  ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  ask("Debugger.enable");
  ask("Debugger.setSkipAllPauses", { skip: true });
  if (order.watchErrors) require("./errors.cjs").start(fileOf, (file) => heldMap(file));
  process.on("exit", () => flush());
  if (process.env.COULDFAIL_JEST) {
    // Jest makes a context for each test file, and a worker reports when it has finished one.
    flushBefore(require("vm"), "createContext");
    if (process.send) flushBefore(process, "send", (message) => message?.[0] === 0);
  }
}

function flushBefore(owner, name, when = () => true) {
  const original = owner[name];
  owner[name] = function (...given) {
    if (when(...given)) flush();
    return original.apply(this, given);
  };
}

// For a runner that keeps source maps to itself: a function from a script's path to its map, as JSON.
const findMapsWith = (find) => (heldMap = find);

module.exports = { start, flush, timesRun, findMapsWith };
