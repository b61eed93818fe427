// Runs one order after another in the same Vitest. Its compiled modules stay, but no worker serves two runs.
const fs = require("fs");
const path = require("path");
const { order, isSkipped } = require("./order.cjs");
const { isOwn, noteHeld, waitForOrder } = require("./warm.cjs");

const CLOCK_SLACK = 2000; // milliseconds: some file systems keep no finer times

const serverOf = (project) => project.vite ?? project.server;
const fileOf = (spec) => spec.moduleId ?? spec[1];
const isTypeTest = (spec) => spec.pool === "typescript";

function graphsOf(vitest) {
  const servers = new Set([vitest, ...vitest.projects].map(serverOf));
  return [...servers].flatMap((server) => Object.values(server.environments ?? [server])).map((each) => each.moduleGraph);
}

// Each of these keeps code, state or a choice of files from one run to the next.
function canStay(vitest) {
  const { changed, related, shard, api } = vitest.config;
  const holdsOn = ({ config }) =>
    config.browser?.enabled ||
    config.globalSetup?.length ||
    Object.values(config.deps?.optimizer ?? {}).some((each) => each?.enabled && each.include?.length) ||
    (config.typecheck?.enabled && !vitest.projects[0].createSpecification); // its type tests cannot be told apart
  return Boolean(vitest.runFiles) && !(changed || related || shard || api?.port || [vitest, ...vitest.projects].some(holdsOn));
}

function forgetFilesChangedSince(vitest, time) {
  for (const graph of graphsOf(vitest)) {
    for (const file of [...graph.fileToModulesMap.keys()].filter(isOwn)) {
      if (fs.statSync(file, { throwIfNoEntry: false })?.ctimeMs < time - CLOCK_SLACK) continue;
      vitest.invalidateFile?.(file);
      graph.onFileChange(file);
    }
  }
}

// Between runs, couldfail removes what is in the temporary folder, but for caches that it knows by name.
function sheltering(vitest, wait) {
  const folders = new Set([vitest._tmpDir, ...[vitest.coreWorkspaceProject, ...vitest.projects].map((each) => each?.tmpDir)]);
  const moves = [...folders].filter((each) => each && fs.existsSync(each)).map((each) => [each, path.join(path.dirname(each), `vitest-waiting-${path.basename(each)}`)]);
  for (const [from, to] of moves) fs.renameSync(from, to);
  wait();
  for (const [from, to] of moves) fs.renameSync(to, from);
}

function stay(vitest) {
  const runFiles = vitest.runFiles.bind(vitest);
  const isLoaded = (file) =>
    graphsOf(vitest).some((graph) => [...(graph.getModulesByFile(file) ?? [])].some((each) => each.transformResult ?? each.ssrTransformResult));
  noteHeld([vitest, ...vitest.projects].flatMap((each) => serverOf(each).config.configFileDependencies ?? []));

  vitest.runFiles = async (specs, ...rest) => {
    for (let isFirst = true; ; isFirst = false) {
      const began = Date.now();
      const chosen = specs.filter((spec) => !isSkipped(fileOf(spec)));
      if (chosen.some(isTypeTest)) return isFirst ? runFiles(chosen, ...rest) : process.exit(1);
      await runFiles(chosen, ...rest);
      await vitest.cancelPromise;
      await vitest.pool?.close?.();
      vitest.pool = undefined;
      sheltering(vitest, () => waitForOrder(Number(process.exitCode ?? 0), isLoaded));
      forgetFilesChangedSince(vitest, began);
      vitest.state.filesMap.clear();
      vitest.state.idMap.clear();
      for (const { config } of [vitest, ...vitest.projects]) config.bail = Number(order.bails);
      vitest.configOverride.testNamePattern = order.names ? new RegExp(order.names) : vitest.config.testNamePattern;
      for (const reporter of vitest.reporters) reporter.onCouldfailOrder?.();
    }
  };
}

module.exports = { canStay, stay };
