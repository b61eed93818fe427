"""OpenCode 1. It has no hook commands, so `plugin.js` reports its events to ours."""
