// Which of the ordered statements ran in the pages that Playwright opens, by the counts of Chromium's V8.
const fs = require("fs");
const path = require("path");
const { order, emit, relative } = require("./order.cjs");
const { timesRun } = require("./coverage.cjs");
const { offsetsOf } = require("./source-maps.cjs");

const NOT_THE_PROJECTS = /\/node_modules\/|\/@(vite|id|react-refresh)\b/;
const LEAVING = ["goto", "reload", "goBack", "goForward", "setContent", "close"];
const lines = (text) => text.replace(/^\ufeff/, "").trimEnd().split(/\r?\n/);
const known = new Map(); // by a script's hash: what `place` found

// The traced file that a page's source is. A URL says little of where a file lies, so its text decides.
function fileWith(name, content) {
  const served = lines(content ?? "");
  const isSame = (line, number) => line === served[number] || /\b(import|from)\b/.test(served[number]); // a server rewrites those
  return Object.keys(order.trace)
    .filter((file) => path.basename(file) === path.basename(name.replace(/[?#].*/, "")))
    .map((file) => path.join(order.tree, file))
    .find((file) => fs.existsSync(file) && lines(fs.readFileSync(file, "utf8")).every(isSame));
}

async function mapOf({ url, sourceMapURL }) {
  try {
    return await (await fetch(URL.canParse(sourceMapURL) ? sourceMapURL : new URL(sourceMapURL, url))).json();
  } catch {
    return null;
  }
}

// Finds the ordered statements in a script. It is opaque if it could hold any file without showing it.
async function place(session, script) {
  const map = script.sourceMapURL ? await mapOf(script) : null;
  const source = async () => (await session.send("Debugger.getScriptSource", { scriptId: script.scriptId })).scriptSource;
  if (map?.mappings && map.sourcesContent) {
    const sources = map.sources.map((name, index) => fileWith(name ?? "", map.sourcesContent[index]) ?? "/");
    const files = sources.filter((file) => file !== "/");
    const held = JSON.stringify({ mappings: map.mappings, sources });
    return { files, places: files.length ? offsetsOf(await source(), path.join(order.tree, "bundle"), fs, held) : [] };
  }
  const name = path.basename(new URL(script.url).pathname);
  if (!order.sourceNames.includes(name)) return { files: [], places: [], isOpaque: true };
  const text = await source();
  const file = fileWith(name, text);
  return file ? { files: [file], places: offsetsOf(text, file, fs) } : { files: [], places: [] };
}

// Starts counting in a page, and returns a function that reports what has run since it was last called.
async function count(page, testFiles) {
  const session = await page.context().newCDPSession(page);
  const scripts = new Map();
  let [hasScripts, isLeaving] = [false, false];
  session.on("Debugger.scriptParsed", (script) => {
    const isInPage = script.startLine || script.startColumn;
    if (!/^(https?|file|webpack[\w-]*):/.test(script.url) || isInPage || NOT_THE_PROJECTS.test(script.url)) return;
    scripts.set(script.scriptId, script);
    hasScripts = true;
  });
  // The counts may go with a document, and one that a click replaces gives no time to read them.
  session.on("Runtime.executionContextsCleared", () => {
    if (hasScripts && !isLeaving) emit("page", { is_partial: true });
    hasScripts = isLeaving = false;
  });
  page.on("worker", () => emit("page", { is_partial: true }));
  await Promise.all([
    session.send("Runtime.enable"),
    session.send("Profiler.enable"),
    session.send("Profiler.startPreciseCoverage", { callCount: true, detailed: true }),
    session.send("Debugger.enable"),
    session.send("Debugger.setSkipAllPauses", { skip: true }),
  ]);
  return async () => {
    isLeaving = hasScripts;
    for (const { scriptId, functions } of (await session.send("Profiler.takePreciseCoverage")).result) {
      const script = scripts.get(scriptId);
      if (!script) continue;
      if (!known.has(script.hash)) known.set(script.hash, await place(session, script));
      const { files, places, isOpaque } = known.get(script.hash);
      const ranges = functions.flatMap((each) => each.ranges);
      const hits = places.filter(([, offsets]) => offsets?.some((offset) => timesRun(ranges, offset))).map(([number]) => number);
      const unplaced = places.filter(([, offsets]) => !offsets).map(([number]) => number);
      if (files.length || isOpaque) emit("page", { hits, unplaced, files: testFiles(), seen: files.map(relative), is_opaque: isOpaque });
    }
  };
}

function reportBefore(owner, name, report) {
  const original = owner[name].bind(owner);
  owner[name] = async (...given) => {
    await report();
    return original(...given);
  };
}

// Counts in each page of a browser context. `testFile` gives the file of the test that is running.
function watch(context, isChromium, testFile) {
  if (!isChromium) return emit("page", { is_opaque: true });
  const lost = () => emit("page", { is_partial: true });
  const reports = new Map();
  const newPage = context.newPage.bind(context);
  context.newPage = async () => {
    const page = await newPage();
    const take = await count(page, () => [testFile()].filter(Boolean).map(relative));
    // A page that is busy in a loop never answers.
    const report = () => new Promise((resolve) => {
      const timer = setTimeout(() => resolve(lost()), 5000);
      take().catch(lost).finally(() => resolve(clearTimeout(timer)));
    });
    reports.set(page, report);
    for (const name of LEAVING) reportBefore(page, name, report);
    page.on("popup", lost);
    return page;
  };
  if (context.pages().length) lost();
  reportBefore(context, "close", () => Promise.all(context.pages().map((page) => reports.get(page)?.())));
}

module.exports = { watch };
