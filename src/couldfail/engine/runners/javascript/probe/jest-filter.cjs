// Leaves out the test files that the order skips. Jest 30 changed the shape of the answer.
const { isSkipped } = require("./order.cjs");

module.exports = (files) => ({
  filtered: files.filter((file) => !isSkipped(file)).map((test) => (process.env.COULDFAIL_JEST >= 30 ? test : { test })),
});
