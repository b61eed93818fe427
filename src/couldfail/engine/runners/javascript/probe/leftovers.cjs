// Whether tests that ran in this process left anything that a later run could meet.
const net = require("net");

const SHARED = ["child_process", "crypto", "dns", "fs", "fs/promises", "http", "https", "net", "os", "path", "tls", "util", "zlib"];
const { setTimeout } = globalThis;
const timers = new Set();
const servers = new Set();
const members = new Map(); // of Node's own modules, which every test file shares
const folder = process.cwd();
let resources;

const handles = () => process.getActiveResourcesInfo().filter((kind) => kind !== "Timeout").length;

function collecting(owner, name, into) {
  owner[name] = new Proxy(owner[name], {
    apply(...given) {
      const made = Reflect.apply(...given);
      into.add(made);
      return made;
    },
  });
}

// Node does not list a timer or a server that was told not to keep the process alive.
function watchResources() {
  void [process.stdout, process.stderr]; // which are opened on first use
  resources = handles();
  for (const owner of [globalThis, require("timers")]) {
    collecting(owner, "setTimeout", timers);
    collecting(owner, "setInterval", timers);
  }
  collecting(net.Server.prototype, "listen", servers);
}

function watchModules() {
  for (const name of SHARED) members.set(require(name), Object.getOwnPropertyDescriptors(require(name)));
}

// A member that Node loads on first use has no value until then.
const isAltered = ([owner, before]) =>
  Object.entries(Object.getOwnPropertyDescriptors(owner)).some(([name, now]) => !before[name] || (!before[name].get && now.value !== before[name].value));

function isBusy() {
  for (const timer of timers) if (timer._destroyed) timers.delete(timer);
  for (const server of servers) if (!server?.listening) servers.delete(server);
  return timers.size || servers.size || handles() > resources;
}

async function exist() {
  for (let tries = 0; tries < 10 && isBusy(); tries++) await new Promise((resolve) => setTimeout(resolve, 10));
  return Boolean(isBusy() || process.cwd() !== folder || [...members].some(isAltered));
}

module.exports = { watchResources, watchModules, exist };
