// Loaded into every Node process of a test command. It finds out what the process is, and hooks that.
const fs = require("fs");
const path = require("path");
const { isMainThread } = require("worker_threads");
const { order, emit, noteCovering } = require("./order.cjs");

const LINTERS = /node_modules\/(eslint|prettier|xo|standard|tsd|oxlint|stylelint|jshint|@biomejs\/biome)\//;
const VITEST = /\/vitest\/vitest\.mjs$/;
const MANAGERS = /\/(npm|pnpm|yarn|corepack|c8|nyc|cross-env|typescript)\/(bin|dist|src)\//;

// A test command may `cd` to the user's own checkout, by a path that could not be rewritten.
const isBelow = (folder) => `${process.cwd()}/`.startsWith(`${folder}/`);
if (isMainThread && !process.env.COULDFAIL_INSIDE && isBelow(order.root) && !isBelow(order.tree)) {
  process.chdir(path.join(order.tree, path.relative(order.root, process.cwd())));
}

function addArguments(...words) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...words);
}

function versionAbove(file) {
  const manifest = path.join(file.replace(/(node_modules\/(?:@[^/]+\/)?[^/]+)\/(?!.*node_modules).*/, "$1"), "package.json");
  return fs.existsSync(manifest) ? JSON.parse(fs.readFileSync(manifest, "utf8")).version : "";
}

function hookRunner(main) {
  const announce = (runner, version = versionAbove(main)) => emit("runner", { runner, version });
  if (/\/jest(-cli)?\/bin\/jest\.js$|react-scripts\/scripts\/test\.js$/.test(main)) {
    const version = main.includes("react-scripts") ? "27" : versionAbove(main);
    announce("Jest", version);
    process.env.COULDFAIL_JEST = parseInt(version);
    const own = (name) => path.join(__dirname, name);
    addArguments("--reporters=default", `--reporters=${own("jest.cjs")}`, "--testLocationInResults");
    addArguments("--watchman=false", "--watchAll=false", "--bail=0", ...(order.asIs ? [] : ["--coverage=false"]));
    if (order.skip.length || order.bell) addArguments(`--filter=${own("jest-filter.cjs")}`, "--passWithNoTests");
    if (order.bell) require("./jest-warm.cjs");
  } else if (VITEST.test(main)) {
    announce("Vitest");
    addArguments("--reporter=default", `--reporter=${path.join(__dirname, "vitest.mjs")}`);
    if (!process.argv.includes("--run")) addArguments("--run"); // or it may wait for edits
    if (!order.asIs) process.argv = process.argv.filter((word) => !word.startsWith("--coverage"));
    if (!order.asIs) addArguments("--coverage.enabled=false");
    if (order.skip.length && !process.argv.includes("--passWithNoTests")) addArguments("--passWithNoTests");
  } else if (/\/(playwright|@playwright\/[\w-]+)\/cli\.js$/.test(main) && process.argv[2] === "test") {
    announce("Playwright");
    addArguments(...require("./playwright.cjs").prepare(main));
  } else if (/\/mocha\/(bin\/_?mocha(\.c?js)?|lib\/cli\/cli\.c?js)$/.test(main)) {
    announce("Mocha");
    require("./mocha.cjs")(main);
    return false; // it may yet start itself again, with flags for Node
  } else {
    if (process.execArgv.includes("--test")) announce("Node", process.versions.node);
    require("./node-test.cjs")(main);
    return false;
  }
  emit("launch");
  return true;
}

const main = isMainThread && process.argv[1] && fs.existsSync(process.argv[1]) ? fs.realpathSync(process.argv[1]) : "";
if (!order.asIs && !process.env.COULDFAIL_INSIDE) {
  // An experiment asks the tests, and not whatever else the script runs.
  if (LINTERS.test(main) || (/\/tsc$/.test(main) && process.argv.includes("--noEmit"))) process.exit(0);
}
// Yarn puts its own `node` first on PATH, which starts this program.
if (process.env.COULDFAIL_NODE && /\/yarn[\w.-]*\.c?js$/.test(main)) process.execPath = process.env.COULDFAIL_NODE;
if (isMainThread && process.env.COULDFAIL_PLAYWRIGHT) require("./playwright.cjs").join();
if (/\/(c8|nyc)\/bin\//.test(main) || process.execArgv.some((flag) => flag.includes("coverage"))) emit("wrapper");
if (!MANAGERS.test(main) && !LINTERS.test(main)) {
  if (order.isSealed) require("./sealed.cjs");
  if (order.asIs && (process.env.NODE_V8_COVERAGE || process.env.NYC_CONFIG)) noteCovering();
  if (isMainThread && !process.env.COULDFAIL_INSIDE && hookRunner(main)) process.env.COULDFAIL_INSIDE = "1";
  const hasInspector = !process.execArgv.includes("--test") || process.env.NODE_TEST_CONTEXT;
  // Counting would slow the compilers in Vitest's own process, so its reporter decides.
  if (hasInspector && !VITEST.test(main)) require("./coverage.cjs").start();
}
