"""Keeps the probe in a test script that sets NODE_OPTIONS itself, as Jest's ES modules call for."""

import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from couldfail.change.files import Change, cached_on_change

# A test that starts Node with an environment of its own has neither variable, and is left alone.
_SCRIPT = """#!/bin/sh
case "$COULDFAIL_INSIDE$NODE_OPTIONS" in
  1* | *"$COULDFAIL_PROBE"*) ;;
  *) export NODE_OPTIONS="$COULDFAIL_PROBE $NODE_OPTIONS" ;;
esac
exec {} "$@"
"""


@cached_on_change
def is_needed(change: Change, command: str) -> bool:
    scripts = ("*package.json", "*.sh", "*akefile", "*.npmrc")
    return "NODE_OPTIONS" in command or bool(
        change.files_containing(["NODE_OPTIONS", "node-options"], *scripts)
    )


def install(folder: Path, env: Mapping[str, str], probe_option: str) -> dict[str, str]:
    """Put a stand-in for `node` first on PATH, and return the variables that do so."""
    if not (program := shutil.which("node", path=env["PATH"])):
        return {}
    folder.mkdir(exist_ok=True)
    script = folder / "node"
    script.write_text(_SCRIPT.format(shlex.quote(program)))
    script.chmod(0o755)
    return {"PATH": f"{folder}:{env['PATH']}", "COULDFAIL_PROBE": probe_option, "COULDFAIL_NODE": str(script)}
