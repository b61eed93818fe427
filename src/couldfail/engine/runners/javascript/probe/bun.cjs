// Preloaded into `bun test`. It reports progress, and empties the test files that the order skips.
const path = require("path");
const { afterEach } = require("bun:test");
const { order, emit } = require("./order.cjs");

afterEach(() => emit("progress"));
if (order.skip.length) {
  const files = order.skip.map((file) => path.join(order.tree, file).replace(/[^\w/\x80-\uffff]/g, "\\$&"));
  const filter = new RegExp(`^(${files.join("|")})$`);
  Bun.plugin({ name: "couldfail", setup: (build) => build.onLoad({ filter }, () => ({ contents: "", loader: "js" })) });
}
