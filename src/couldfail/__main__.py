"""The entry point. A hook runs on every tool call of an agent, so it goes ahead of any slow import."""

import gc
import sys

from couldfail.core import limits


def main() -> None:
    sys.setrecursionlimit(limits.RECURSION)
    gc.set_threshold(100_000)  # modules and syntax trees are many small objects that all stay alive
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"}.intersection(sys.argv):
        from couldfail.agents.hooks import hook

        hook.main(sys.argv[2:])
        gc.freeze()  # or Python would search all objects for cycles as it exits, while the agent waits
    else:
        from couldfail import cli

        cli.main()


if __name__ == "__main__":
    main()
