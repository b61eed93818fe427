// Hooks Playwright Test, by giving it a configuration of ours that imports the project's and adapts it.
const fs = require("fs");
const path = require("path");
const { order, emit } = require("./order.cjs");
const coverage = require("./coverage.cjs");
const browsers = require("./playwright-browsers.cjs");
const { ownServers } = require("./playwright-servers.cjs");

const NAMES = ["ts", "js", "mts", "mjs", "cts", "cjs"].map((ending) => `playwright.config.${ending}`);
const PREFIX = ".couldfail-run-";

// Takes `--config` out of the arguments, and returns its value.
function takeConfigOption() {
  const at = process.argv.findIndex((word) => /^(-c|--config)(=|$)/.test(word));
  if (at < 0) return ".";
  const [, value] = process.argv[at].split(/=(.*)/);
  return process.argv.splice(at, value ? 1 : 2)[1] ?? value;
}

// Writes our configuration beside the project's, as paths in it are relative. Returns the arguments that select it.
function wrapConfig() {
  const given = path.resolve(takeConfigOption());
  if (!fs.existsSync(given)) return [`--config=${given}`];
  const isFolder = fs.statSync(given).isDirectory();
  const own = isFolder ? NAMES.find((name) => fs.existsSync(path.join(given, name))) : path.basename(given);
  const folder = isFolder ? given : path.dirname(given);
  const wrapper = path.join(folder, PREFIX + (own ?? "playwright.config.js"));
  const load = own ? `import config from ${JSON.stringify(`./${own}`)};` : "const config = {};";
  fs.writeFileSync(wrapper, `${load}\nexport default globalThis.couldfailAdapt(config.default ?? config, ${JSON.stringify(folder)});\n`);
  process.on("exit", () => fs.rmSync(wrapper, { force: true }));
  return [`--config=${wrapper}`];
}

// Narrows a project to the ordered files. One that sets up for others runs whole.
function narrowed(project, config) {
  const others = config.projects ?? [];
  const setsUp = others.some((other) => [other.teardown, ...(other.dependencies ?? [])].includes(project.name ?? ""));
  const skipped = setsUp ? [] : order.skip.map((file) => path.join(order.tree, file).replace(/\W/g, "\\$&"));
  const timeout = project.timeout ?? config.timeout ?? 30000;
  return {
    ...project,
    testIgnore: [project.testIgnore ?? config.testIgnore ?? [], skipped.map((file) => new RegExp(`^${file}$`))].flat(),
    timeout: order.testSeconds ? Math.min(timeout || Infinity, Math.ceil(order.testSeconds * 1000)) : timeout,
  };
}

// Leaves out the projects whose browser is not installed, unless that is all of them.
function runnable(projects, config) {
  const browserOf = (project) => {
    const use = { ...config.use, ...project.use };
    return use.browserName ?? use.defaultBrowserType ?? "chromium";
  };
  const isElsewhere = (use) => use?.connectOptions || use?.channel || use?.launchOptions?.executablePath;
  const lacking = projects.filter((each) => ![config.use, each.use].some(isElsewhere) && browsers.lacks(browserOf(each)));
  if (!lacking.length || lacking.length === projects.length) return projects;
  const names = [...new Set(lacking.map(browserOf))];
  emit("gap", { message: `Playwright's tests did not run in ${names.join(" or ")}; \`npx playwright install ${names.join(" ")}\` adds that` });
  return projects.map((project) => (lacking.includes(project) ? { ...project, testMatch: [] } : project));
}

function adapt(config, folder) {
  browsers.hook(process.env.COULDFAIL_PLAYWRIGHT, config);
  const servers = ownServers(config, folder);
  const reporters = typeof config.reporter === "string" ? [[config.reporter]] : (config.reporter ?? []);
  return {
    ...config,
    // Only a single server, and not a list of one, lends its port to `baseURL`.
    webServer: Array.isArray(config.webServer) ? servers : servers[0],
    projects: runnable(config.projects ?? [{ name: config.name }], config).map((project) => narrowed(project, config)),
    reporter: [["list"], ...reporters.filter(([name]) => !["list", "line", "dot", "html"].includes(name))],
  };
}

// Prepares the main process, and returns the arguments to add.
function prepare(main) {
  if (order.skipsPlaywright) process.exit(0); // which spares starting its servers
  globalThis.couldfailAdapt = adapt;
  process.env.COULDFAIL_PLAYWRIGHT = main;
  process.env.PW_TEST_REPORTER = path.join(__dirname, "playwright-reporter.cjs");
  process.env.PLAYWRIGHT_HTML_OPEN = "never";
  emit("playwright");
  process.on("exit", () => emit("playwright-ended"));
  const limit = `--max-failures=${order.stopAtFirst ? 1 : 0}`;
  return [...wrapConfig(), limit, ...(order.skip.length ? ["--pass-with-no-tests"] : [])];
}

// Prepares a process that Playwright started: a worker, or a server, which a signal ends.
function join() {
  globalThis.couldfailAdapt = adapt;
  if (!Object.keys(order.trace).length) return;
  for (const signal of ["SIGTERM", "SIGINT"]) {
    process.prependOnceListener(signal, () => {
      coverage.flush();
      if (!process.listenerCount(signal)) process.kill(process.pid, signal);
    });
  }
}

module.exports = { prepare, join };
