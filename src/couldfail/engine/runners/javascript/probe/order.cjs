// The order that couldfail left beside this file, and the way to report back.
const fs = require("fs");
const path = require("path");

// Tests may replace any of these with a mock.
const { appendFileSync, existsSync, readFileSync, writeFileSync } = fs;
const order = {};
let skipped;

function reload() {
  Object.assign(order, JSON.parse(readFileSync(path.join(__dirname, "order.json"), "utf8")));
  skipped = new Set(order.skip);
}

reload();
const { pid } = process;
const covering = path.join(__dirname, "covering");

const relative = (file) => path.relative(order.tree, file);

module.exports = {
  order,
  reload,
  relative,
  isSkipped: (file) => skipped.has(relative(file)),
  emit: (kind, fields) => appendFileSync(order.events, JSON.stringify({ kind, pid, ...fields }) + "\n"),
  noteCovering: () => writeFileSync(covering, ""),
  isCovering: () => existsSync(covering),
  described: (error) => ({
    error: String(error?.matcherResult ? "AssertionError" : (error?.name ?? "Error")),
    message: String(error?.message ?? error ?? "").slice(0, 2000),
    stack: String(error?.stack ?? "").slice(0, 8000),
  }),
};
