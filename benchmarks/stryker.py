"""Time `couldfail check` on a clone's last commit, beside StrykerJS limited to the same source files.

The clone needs its dependencies, with @stryker-mutator/core and the plugin for its runner.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import measure
from benchmarks.projects import user_environment


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.stryker", description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("runner", choices=["jest", "vitest"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        env = user_environment() | {"COULDFAIL_HOME": home}
        command = [
            str(Path(sys.executable).with_name("couldfail")),
            "check",
            "--base",
            "HEAD^",
            "--format",
            "json",
        ]
        ours = measure(command, options.clone, env, 1200)
    report = json.loads(ours.stdout)
    files = ",".join(file["path"] for file in report["change"]["files"] if file["role"] == "source")
    command = [
        "node_modules/.bin/stryker",
        "run",
        "--testRunner",
        options.runner,
        "--mutate",
        files,
        "--reporters",
        "clear-text",
    ]
    theirs = measure(command, options.clone, env, 1200)
    if theirs.status != 0:
        sys.exit(f"Stryker failed: {theirs.stdout[-1000:]}{theirs.stderr[-1000:]}")
    ratio = theirs.wall_seconds / ours.wall_seconds
    print(
        f"couldfail: {report['verdict']} in {ours.wall_seconds:.0f} s; Stryker: "
        f"{theirs.wall_seconds:.0f} s, {ratio:.1f} times as long"
    )
    return int(ratio < 3)


if __name__ == "__main__":
    sys.exit(main())
