// Keeps a runner's process for the next run. couldfail writes a new order, and then rings a named pipe.
const fs = require("fs");
const path = require("path");
const { fileURLToPath } = require("url");
const { order, emit, relative, reload } = require("./order.cjs");

const { openSync, readSync } = fs;
const MOST_GROWTH = 250 * 2 ** 20; // bytes
const held = new Set();
let bell;
let memoryAtFirst;

const isOwn = (file) => file.startsWith(order.tree + path.sep) && !file.includes("/node_modules/");

// Call before any test runs. What the runner has loaded by then, such as its settings, it never loads again.
function noteHeld(more = []) {
  const session = new (require("inspector").Session)();
  session.connect();
  session.on("Debugger.scriptParsed", ({ params: { url } }) => held.add(url.startsWith("file://") ? fileURLToPath(url) : url));
  session.post("Debugger.enable");
  session.disconnect();
  for (const file of more) held.add(file);
}

// Report a run's end, and block until the next. `isLoaded` says whether the tests loaded a file.
function waitForOrder(status, isLoaded) {
  emit("waiting", {
    status,
    held: [...held, ...Object.keys(require.cache)].filter(isOwn).map(relative),
    saw_edits: order.edited.some((file) => isLoaded(path.join(order.tree, file))),
  });
  memoryAtFirst ??= process.memoryUsage.rss();
  if (process.memoryUsage.rss() > memoryAtFirst + MOST_GROWTH) process.exit(status);
  bell ??= openSync(order.bell, "r");
  if (!readSync(bell, Buffer.alloc(64))) process.exit(status);
  reload();
  process.exitCode = undefined;
  emit("launch");
}

module.exports = { isOwn, noteHeld, waitForOrder };
