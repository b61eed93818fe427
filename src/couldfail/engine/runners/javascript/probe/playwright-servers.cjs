// Sees to it that Playwright's tests reach servers that run the scratch copy's code, and no others.
const fs = require("fs");
const path = require("path");
const { order, emit } = require("./order.cjs");

const SERVES_A_BUILD = /\b(vite|astro|nux[it]|rsbuild) preview|\bnext start|\b(serve|http-server|sirv|node) [^&;]*(?<![\w-])(dist|build|out|\.output)\b/;
const BUILDS = /\b(run|pnpm|yarn|vite|next|astro|nux[it]|rsbuild|ng) build\b|\btsc\b/;
const BUILD_MILLISECONDS = 300000;

function localPort(address) {
  const url = URL.canParse(address) ? new URL(address) : {};
  const isLocal = /^((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/.test(url.hostname);
  return isLocal ? Number(url.port || (url.protocol === "https:" ? 443 : 80)) : undefined;
}

// Whether a server had this port before the run began. If so, the run is no evidence.
function refuseIfTaken(port) {
  const isTaken = order.takenPorts.includes(port);
  if (isTaken) emit("taken", { ports: [port] });
  return isTaken;
}

// A server that only serves what was built earlier gets the package's build in front of it.
function rebuilding(server, folder) {
  const manifest = path.resolve(folder, server.cwd ?? "", "package.json");
  const { scripts = {} } = fs.existsSync(manifest) ? JSON.parse(fs.readFileSync(manifest, "utf8").trim()) : {};
  const called = [...(server.command ?? "").matchAll(/\b(?:npm|pnpm|yarn|bun)(?: run)? ([\w:-]+)/g)].map(([, name]) => name);
  const text = [server.command, ...called.flatMap((name) => [scripts[`pre${name}`], scripts[name]])].join("; ");
  if (!scripts.build || !SERVES_A_BUILD.test(text) || BUILDS.test(`${text}; ${process.env.npm_lifecycle_script}`)) return server;
  const timeout = (server.timeout ?? 60000) + BUILD_MILLISECONDS;
  return { ...server, command: `${order.manager} run build && ${server.command}`, timeout };
}

// Returns the configuration's servers, each to be started afresh. `folder` holds the configuration.
function ownServers(config, folder) {
  const servers = [config.webServer ?? []].flat();
  if (process.env.TEST_WORKER_INDEX) return servers;
  const ports = servers.map((server) => Number(server.port ?? localPort(server.url))).filter(Boolean);
  const bases = [config, ...(config.projects ?? [])].map((each) => localPort(each.use?.baseURL));
  if ([...ports, ...bases].some(refuseIfTaken)) process.exit(1);
  if (servers.length) emit("servers", { ports });
  const gracefulShutdown = { signal: "SIGTERM", timeout: 3000 }; // which gives them time to report their coverage
  return servers.map((server) => ({
    ...(Object.keys(order.trace).length ? { gracefulShutdown } : {}),
    ...rebuilding(server, folder),
    ...(order.asIs ? {} : { stdout: "pipe" }), // where a compiler says that a mutant does not build
    reuseExistingServer: false,
  }));
}

module.exports = { localPort, refuseIfTaken, ownServers };
