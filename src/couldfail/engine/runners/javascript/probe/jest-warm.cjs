// Runs one order after another in the same Jest, which gives each test file new globals and new modules.
const Module = require("module");
const fs = require("fs");
const path = require("path");
const { order } = require("./order.cjs");
const leftovers = require("./leftovers.cjs");
const { noteHeld, waitForOrder } = require("./warm.cjs");

const { readFileSync, existsSync } = fs;
const transformed = new Set(); // each project's compiled files, by a key that starts with the path
const tsJests = new Set();
let isSound = true;
let hasBegun = false;
let bails = false;
let hasFailed = false;

const keys = () => [...transformed].flatMap((files) => [...files.keys()]);
// If this process compiled nothing, the tests ran in new workers.
const isLoaded = (file) => !keys().length || keys().some((key) => key.startsWith(`${file}_`));

// ts-jest checks types against the texts that it saw last, and only learns of an edit when it compiles that file.
const typeCheckers = () =>
  [...tsJests].flatMap((each) => each._cachedConfigSets ?? [{}]).map(({ compiler }) => compiler?._compilerInstance ?? { _languageService: true });
const canUpdate = (checker) => !checker._languageService || (checker._updateMemoryCache && checker._fileContentCache);

function updateTypes(files) {
  for (const checker of typeCheckers().filter((each) => each._languageService)) {
    for (const file of files.map((each) => path.join(order.tree, each))) {
      if (checker._fileContentCache.has(file) && existsSync(file)) checker._updateMemoryCache(readFileSync(file, "utf8"), file);
    }
  }
}

async function runOrders(runCLI, argv, projects) {
  leftovers.watchResources();
  for (let isFirst = true; ; isFirst = false) {
    const outcome = await runCLI({ ...argv, ...(order.names && { testNamePattern: order.names }) }, projects);
    const { globalSetup, onlyChanged, onlyFailures, testFailureExitCode } = outcome.globalConfig;
    const holdsOn = globalSetup || onlyChanged || onlyFailures || !isSound || !typeCheckers().every(canUpdate);
    if (holdsOn || (await leftovers.exist())) return isFirst ? outcome : process.exit(1);
    const { edited } = order;
    waitForOrder(outcome.results.success ? 0 : testFailureExitCode, isLoaded);
    for (const files of transformed) files.clear();
    updateTypes([...edited, ...order.edited]);
    [bails, hasFailed] = [order.bails, false];
  }
}

function watchTransformer(create) {
  return async (config, ...rest) => {
    if (!hasBegun) {
      hasBegun = true;
      noteHeld();
      leftovers.watchModules();
    }
    const transformer = await create(config, ...rest);
    const files = transformer._cache?.transformedFiles;
    if (files instanceof Map && !config.globalSetup) transformed.add(files);
    else isSound = false;
    return transformer;
  };
}

// Jest's own `bail` waits for the end of the file.
function skipAfterFailure({ name, test }) {
  if (name === "test_done" && test.errors.length) hasFailed = true;
  if (name === "test_start" && bails && hasFailed && test.invocations <= 1) test.mode = "skip";
}

const load = Module._load;
Module._load = function (request, parent, ...rest) {
  const loaded = load.call(this, request, parent, ...rest);
  const from = parent?.filename ?? "";
  if (request === "@jest/core" && from.includes("/jest-cli/")) return { ...loaded, runCLI: (...given) => runOrders(loaded.runCLI, ...given) };
  if (request === "@jest/transform") return { ...loaded, createScriptTransformer: watchTransformer(loaded.createScriptTransformer) };
  if (/ts-jest-transformer(\.js)?$/.test(request)) tsJests.add(loaded.TsJestTransformer ?? {});
  if (/\/jest-environment-(node|jsdom)\/build\/index\.js$/.test(request)) (loaded.default ?? loaded).prototype.handleTestEvent ??= skipAfterFailure;
  if (request.endsWith(".node") && from.includes("/jest-runtime/")) isSound = false; // an addon's state outlives the test file
  return loaded;
};
