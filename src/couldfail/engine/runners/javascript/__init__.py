"""JavaScript and TypeScript, tested with node:test, Jest, Vitest, Mocha, Playwright Test or Bun."""
