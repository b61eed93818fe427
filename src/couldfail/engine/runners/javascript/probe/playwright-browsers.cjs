// Hooks the browsers that Playwright starts: which program runs, and which servers its pages may test.
const fs = require("fs");
const os = require("os");
const { createRequire } = require("module");
const { order } = require("./order.cjs");
const pages = require("./page-coverage.cjs");
const { localPort, refuseIfTaken } = require("./playwright-servers.cjs");

let playwright;
let hasServers; // without its own, any server that a page visits may be the app

// Chromium may be installed as its headless shell alone, which only starting it shows.
const lacks = (name) => name !== "chromium" && !fs.existsSync(playwright[name].executablePath());

function testFile() {
  try {
    return playwright.test.info().file;
  } catch {
    return undefined; // between tests
  }
}

function watch(context, isChromium) {
  if (!hasServers) context.on("request", (request) => request.isNavigationRequest() && refuseIfTaken(localPort(request.url())));
  if (Object.keys(order.trace).length) pages.watch(context, isChromium, testFile);
  return context;
}

// Starts a browser. Where Playwright has not downloaded its own Chromium, the one on PATH stands in.
async function launch(start, given, isChromium) {
  // Chromium would keep crash reports and settings in the home folder, where confinement stops it.
  const own = { CHROME_CONFIG_HOME: os.tmpdir(), GSETTINGS_BACKEND: "memory" };
  const options = { ...given, env: { ...own, ...(given?.env ?? process.env) } };
  try {
    return await start(options);
  } catch (error) {
    if (!isChromium || !order.chromium || !/Executable doesn't exist/.test(error.message)) throw error;
    return start({ ...options, channel: undefined, executablePath: order.chromium });
  }
}

function hook(main, config) {
  if (playwright) return;
  hasServers = Boolean(config.webServer);
  playwright = createRequire(main)("playwright/test");
  hookBrowsers(playwright, watch);
}

// `watch` gets each new browser context, and whether its browser is Chromium. It returns the context.
function hookBrowsers({ chromium, firefox, webkit }, watch) {
  for (const type of [chromium, firefox, webkit]) {
    const [plain, persistent] = [type.launch.bind(type), type.launchPersistentContext.bind(type)];
    const isChromium = type === chromium;
    type.launchPersistentContext = async (folder, options) =>
      watch(await launch((own) => persistent(folder, own), options, isChromium), isChromium);
    type.launch = async (options) => {
      const browser = await launch(plain, options, isChromium);
      const newContext = browser.newContext.bind(browser);
      browser.newContext = async (...given) => watch(await newContext(...given), isChromium);
      return browser;
    };
  }
}

module.exports = { hook, hookBrowsers, lacks };
