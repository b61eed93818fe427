#!/bin/sh
# One plugin serves both clients. Only Codex sets PLUGIN_ROOT.
command -v couldfail >/dev/null || exit 0
[ -n "$PLUGIN_ROOT" ] && exec couldfail hook codex
exec couldfail hook claude
