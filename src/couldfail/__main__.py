"""The entry point. A hook runs on every tool call of an agent, so it goes ahead of any slow import."""

import gc
import os
import sys

from couldfail import _USE_WSL
from couldfail.core import limits


def main() -> None:
    if sys.platform == "win32":
        print(f"couldfail: {_USE_WSL} [no-windows]", file=sys.stderr)
        sys.exit(0 if sys.argv[1:2] == ["hook"] else 2)  # from a hook, 2 would block the agent
    sys.setrecursionlimit(limits.RECURSION)
    gc.set_threshold(100_000)  # modules and syntax trees are many small objects that all stay alive
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"}.intersection(sys.argv):
        from couldfail.agents.hooks import hook

        hook.main(sys.argv[2:])
        _exit_quickly()
    else:
        from couldfail import cli

        cli.main()


def _exit_quickly() -> None:
    """Spare the waiting agent Python's clean-up of every object. A hook flushes its answer and closes its files."""
    if "atexit" not in sys.modules:  # else something may have to run at exit
        os._exit(0)
    gc.freeze()  # no last search for cycles


if __name__ == "__main__":
    main()
