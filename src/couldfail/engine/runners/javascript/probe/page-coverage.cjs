// Which of the ordered statements ran in the pages that Playwright opens, by the counts of Chromium's V8.
const fs = require("fs");
const path = require("path");
const { order, emit, relative } = require("./order.cjs");
const { timesRun } = require("./coverage.cjs");
const { localPort } = require("./playwright-servers.cjs");
const { offsetsOf } = require("./source-maps.cjs");

const NOT_THE_PROJECTS = /\/node_modules\/|\/@(vite|id|react-refresh)\b/;
// The counts go with their document, so they are read before a test or the page itself leaves it.
const LEAVING = ["goto", "reload", "goBack", "goForward", "setContent", "close"];
const PAUSE_BEFORE_LEAVING = `navigation.addEventListener("navigate", (event) => { if (!event.destination.sameDocument) debugger; })`;
const PATIENCE = 10000; // milliseconds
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

// A script's source map, if it is inline or on this machine.
async function mapOf({ url, sourceMapURL }) {
  try {
    const address = sourceMapURL.startsWith("data:") ? sourceMapURL : new URL(sourceMapURL, url).href;
    return address.startsWith("data:") || localPort(address) ? await (await fetch(address)).json() : null;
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

const lost = () => emit("page", { is_partial: true });

async function report(session, scripts, testFile) {
  for (const { scriptId, functions } of (await session.send("Profiler.takePreciseCoverage")).result) {
    const script = scripts.get(scriptId);
    if (!script) continue;
    if (!known.has(script.hash)) known.set(script.hash, await place(session, script));
    const { files, places, isOpaque } = known.get(script.hash);
    const ranges = functions.flatMap((each) => each.ranges);
    const counts = places.map(([number, offsets]) => [number, Math.max(0, ...(offsets ?? []).map((offset) => timesRun(ranges, offset)))]);
    const hits = new Map(counts.filter(([, times]) => times));
    const unplaced = places.filter(([, offsets]) => !offsets).map(([number]) => number);
    const tests = testFile ? [relative(testFile)] : [];
    const ran = { hits: [...hits.keys()], times: [...hits.values()], unplaced };
    if (files.length || isOpaque) emit("page", { ...ran, files: tests, seen: files.map(relative), is_opaque: isOpaque });
  }
}

// Starts counting in a page, and returns a function that reports what has run since it was last called.
async function count(page, testFile) {
  const session = await page.context().newCDPSession(page);
  const scripts = new Map();
  // A page that is busy in a loop never answers.
  const take = () =>
    new Promise((resolve) => {
      const timer = setTimeout(() => resolve(lost()), PATIENCE);
      report(session, scripts, testFile()).catch(lost).finally(() => resolve(clearTimeout(timer)));
    });
  session.on("Debugger.scriptParsed", (script) => {
    const isInline = script.startLine || script.startColumn;
    const isOwn = (localPort(script.url) || /^(file|webpack[\w-]*):/.test(script.url)) && !NOT_THE_PROJECTS.test(script.url);
    if (isOwn && !isInline) scripts.set(script.scriptId, script);
  });
  session.on("Debugger.paused", () => take().then(() => session.send("Debugger.resume")).catch(lost));
  page.on("worker", lost).on("popup", lost);
  await Promise.all([
    session.send("Profiler.enable"),
    session.send("Profiler.startPreciseCoverage", { callCount: true, detailed: true }),
    session.send("Debugger.enable"),
    session.send("Page.enable"),
    session.send("Page.addScriptToEvaluateOnNewDocument", { source: PAUSE_BEFORE_LEAVING, worldName: "couldfail" }),
  ]);
  return take;
}

function reportBefore(owner, name, take) {
  const original = owner[name].bind(owner);
  owner[name] = async (...given) => {
    await take();
    return original(...given);
  };
}

// Counts in each page of a browser context. `testFile` gives the file of the test that is running.
function watch(context, isChromium, testFile) {
  if (!isChromium) return emit("page", { is_opaque: true });
  const takers = new Map();
  const newPage = context.newPage.bind(context);
  context.newPage = async () => {
    const page = await newPage();
    takers.set(page, await count(page, testFile));
    for (const name of LEAVING) reportBefore(page, name, () => page.isClosed() || takers.get(page)());
    return page;
  };
  if (context.pages().length) lost();
  reportBefore(context, "close", () => Promise.all(context.pages().map((page) => takers.get(page)?.())));
}

module.exports = { watch };
