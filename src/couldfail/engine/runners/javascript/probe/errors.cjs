// Reports each ReferenceError and TypeError that passes through traced code, whether or not something catches it.
const fs = require("fs");
const path = require("path");
const { order, emit } = require("./order.cjs");
const { originalOf } = require("./source-maps.cjs");

const { readFileSync, existsSync } = fs;
const MOST_PAUSES = 2000; // each costs about a millisecond

// `heldMap` gives the source map of a script that does not carry one.
function start(fileOf, heldMap) {
  const session = new (require("inspector").Session)();
  const scripts = new Map();
  let pauses = 0;

  function placeOf({ location }) {
    const script = scripts.get(location.scriptId);
    if (!script) return undefined;
    if (!script.find) {
      session.post("Debugger.getScriptSource", { scriptId: location.scriptId }, (error, { scriptSource }) => {
        script.find = originalOf(scriptSource, script.file, { readFileSync, existsSync }, heldMap(script.file));
      });
    }
    const line = location.lineNumber - script.startLine;
    return script.find(line, location.columnNumber - (line ? 0 : script.startColumn));
  }

  function see({ callFrames, data }) {
    if (!/^(Reference|Type)Error$/.test(data?.className)) return;
    const places = callFrames.slice(0, 40).map(placeOf);
    const index = places.findIndex((place) => order.trace[place?.path]);
    if (index < 0) return;
    const message = data.description.split("\n")[0].replace(/^\w+: /, "").slice(0, 300);
    const [at, origin, callers] = [places[index], places[0], places.slice(index + 1).filter(Boolean)];
    emit("observed", { observed: [{ kind: "raised", at, column: at.column, origin, callers, error: data.className, message }] });
  }

  session.connect();
  session.on("Debugger.scriptParsed", ({ params }) => {
    const file = params.url.includes("node_modules") ? "" : fileOf(params.url);
    if (file.startsWith(order.tree + path.sep)) scripts.set(params.scriptId, { ...params, file });
  });
  session.on("Debugger.paused", ({ params }) => {
    try {
      see(params);
    } catch {
      // A script that cannot be placed must not fail the test.
    }
    if (++pauses === MOST_PAUSES) session.post("Debugger.setPauseOnExceptions", { state: "none" });
    session.post("Debugger.resume");
  });
  session.post("Debugger.enable");
  session.post("Debugger.setBlackboxPatterns", { patterns: ["node_modules", "^node:"] });
  session.post("Debugger.setPauseOnExceptions", { state: "all" });
}

module.exports = { start };
