"""JavaScript and TypeScript, tested with node:test, Jest, Vitest or Mocha."""
