"""Time `couldfail check` on each clone's last commit, beside StrykerJS on the same changed lines.

A clone needs its dependencies, with @stryker-mutator/core and the plugin for its runner. Stryker starts the runner
itself and none of the project's scripts, so couldfail is given the bare runner too.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import Measurement, measure
from benchmarks.projects import user_environment

TARGET = 10  # times as fast
SECONDS = 1200
COMMANDS = {"vitest": "vitest run", "jest": "jest"}


def runner_of(clone: Path) -> str:
    for runner in COMMANDS:
        if (clone / "node_modules" / "@stryker-mutator" / f"{runner}-runner").is_dir():
            return runner
    sys.exit(f"{clone} has neither @stryker-mutator/vitest-runner nor @stryker-mutator/jest-runner")


def run_cold(command: list[str], clone: Path) -> Measurement:
    """Run with a home and a temporary folder of its own, so that no cache is shared."""
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as temporary:
        own = {"HOME": home, "COULDFAIL_HOME": home, "TMPDIR": temporary}
        return measure(command, clone, user_environment() | own, SECONDS)


def check(program: Path, clone: Path) -> tuple[Measurement, dict]:
    command = [str(program), "check", "--base", "HEAD^", "--format", "json"]
    done = run_cold([*command, "--test-command", COMMANDS[runner_of(clone)]], clone)
    if not done.stdout:
        sys.exit(f"{program} failed in {clone}: {done.stderr[-1000:]}")
    return done, json.loads(done.stdout)


def changed_lines(clone: Path, path: str) -> list[str]:
    """The lines that the last commit added to a file, as Stryker's `--mutate` takes them."""
    diff = subprocess.check_output(["git", "diff", "-U0", "HEAD^", "HEAD", "--", path], cwd=clone, text=True)
    hunks = (
        (int(first), int(count or 1)) for first, count in re.findall(r"(?m)^@@ \S+ \+(\d+),?(\d*)", diff)
    )
    return [f"{path}:{first}-{first + count - 1}" for first, count in hunks if count]


def stryker(clone: Path, paths: list[str]) -> tuple[Measurement, str]:
    runner, lines = runner_of(clone), [each for path in paths for each in changed_lines(clone, path)]
    command = ["node_modules/.bin/stryker", "run", "--testRunner", runner, "--mutate", ",".join(lines)]
    done = run_cold(
        [*command, "--plugins", f"@stryker-mutator/{runner}-runner", "--reporters", "clear-text"], clone
    )
    if done.status != 0 or not (mutants := re.search(r"with (\d+) mutant", done.stdout)):
        sys.exit(f"Stryker failed in {clone}: {done.stdout[-1000:]}{done.stderr[-1000:]}")
    return done, f"{mutants[1]} mutants"


def summary(report: dict) -> str:
    judged = sum(mutant["outcome"] != "not_run" for mutant in report["mutants"])
    partial = ", out of budget" if report["partial"] else ""
    return f"{report['verdict']}, {judged} of {len(report['mutants'])} mutants{partial}"


def show(name: str, done: Measurement, note: str) -> None:
    cost = f"{done.wall_seconds:6.1f} s {done.cpu_seconds:6.1f} s of CPU {done.peak_bytes / 2**20:5.0f} MB"
    print(f"  {name:10} {cost}  {note}", flush=True)


def compare(clone: Path, other: Path | None) -> float:
    print(f"{clone.name} ({runner_of(clone)})", flush=True)
    ours, report = check(Path(sys.executable).with_name("couldfail"), clone)
    show("couldfail", ours, summary(report))
    if other:
        before, its_report = check(other, clone)
        show("the other", before, summary(its_report))
    sources = [file["path"] for file in report["change"]["files"] if file["role"] == "source"]
    theirs, note = stryker(clone, [path for path in sources if re.search(r"\.[cm]?[jt]sx?$", path)])
    show("Stryker", theirs, note)
    ratio = theirs.wall_seconds / ours.wall_seconds
    print(
        f"  Stryker takes {ratio:.1f} times as long, and {theirs.cpu_seconds / ours.cpu_seconds:.1f} times the CPU"
    )
    return ratio


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.stryker", description=__doc__)
    parser.add_argument("clones", type=Path, nargs="+", metavar="clone")
    parser.add_argument("--other", type=Path, metavar="PROGRAM", help="a second couldfail to time")
    options = parser.parse_args()
    other = options.other and options.other.absolute()
    median = statistics.median(compare(clone.resolve(), other) for clone in options.clones)
    print(f"median: {median:.1f} times as fast as Stryker; the target is {TARGET}")
    return int(median < TARGET)


if __name__ == "__main__":
    sys.exit(main())
