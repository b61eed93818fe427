"""Run `couldfail check` on real releases, side by side with each project's plain suite.

A cost is CPU time in suite runs, where a suite under a second counts as one second: of a cold check, and of one
after an edit to one function. A repeat with no edit is in seconds. Prints a Markdown table, then one line per
miss. Exits 1 if there is a miss: a wrong verdict, a cost above its target or, with --replay, a mutant whose
outcome differs when it is applied on disk.
"""

import argparse
import json
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.measure import Measurement, measure
from benchmarks.projects import DEFAULT_WORK, PROJECTS, BuildError, Project, build, user_environment
from benchmarks.replay import Replayed, ReplayError, replay

MEDIAN_COLD, WORST_COLD, MEDIAN_EDITED, REPEAT_SECONDS = 4, 10, 2.5, 0.5
MAX_EXTRA_MB = 300
TIMEOUT_SECONDS = 600
OURS = Path(sys.executable).with_name("couldfail")
Report = dict[str, Any]


class RunError(Exception):
    """The suite is not green, or the check gave no report."""


@dataclass(frozen=True)
class Costs:
    """Of one couldfail on one project."""

    report: Report
    cold: Measurement
    repeat: float | None  # seconds; None where the suite cannot be cached
    edited: Measurement


@dataclass(frozen=True)
class Result:
    project: Project
    suite: Measurement
    ours: Costs
    other: Costs | None
    thorough: str | None  # the verdict with --all-mutants
    replayed: list[Replayed] | None

    def in_runs(self, run: Measurement) -> float:
        return run.cpu_seconds / max(self.suite.cpu_seconds, 1)

    @property
    def extra_megabytes(self) -> float:
        return (self.ours.cold.peak_bytes - self.suite.peak_bytes) / 1e6


def run_suite(project: Project, repo: Path) -> Measurement:
    run = measure(project.suite_command(repo), repo, user_environment(), TIMEOUT_SECONDS)
    if run.status != 0:
        raise RunError(f"the plain suite {_ending(run)}")
    return run


def run_check(
    project: Project, repo: Path, home: str, program: Path, *flags: str
) -> tuple[Measurement, Report]:
    command = [str(program), "check", "--base", "base", "--format", "json", *flags]
    command += ["--test-command", project.test_command] if project.test_command else []
    run = measure(command, repo, user_environment() | {"COULDFAIL_HOME": home}, TIMEOUT_SECONDS)
    if run.status not in (0, 1, 3):
        raise RunError(f"the check {_ending(run)}")
    try:
        return run, json.loads(run.stdout)
    except json.JSONDecodeError:
        raise RunError(f"the check printed no JSON and {_ending(run)}") from None


def _ending(run: Measurement) -> str:
    how = "timed out" if run.status is None else f"exited {run.status}"
    return f"{how}:\n{run.stdout[-2000:]}{run.stderr[-2000:]}"


def costs(project: Project, repo: Path, program: Path, like: Report | None = None) -> Costs:
    """The edit is a `pass` at the top of the middle changed function that tests run, by the report `like`."""
    with tempfile.TemporaryDirectory(prefix="couldfail-home-") as home:
        cold, report = run_check(project, repo, home, program)
        is_kept = any(Path(home).rglob("reports/*"))
        repeat, again = run_check(project, repo, home, program) if is_kept else (cold, report)
        emptied = [
            m for m in (like or report)["mutants"] if m["operator"] == "empty" and m["outcome"] != "uncovered"
        ]
        mutant = emptied[len(emptied) // 2]
        file, at = repo / mutant["path"], mutant["line"] - 1
        lines = file.read_bytes().splitlines(keepends=True)
        try:
            file.write_bytes(
                b"".join([*lines[:at], re.match(rb"\s*", lines[at])[0] + b"pass\n", *lines[at:]])
            )
            edited, _ = run_check(project, repo, home, program)
        finally:
            file.write_bytes(b"".join(lines))
    return Costs(report, cold, repeat.wall_seconds if again.get("cached") else None, edited)


def benchmark(project: Project, repo: Path, options: argparse.Namespace) -> Result:
    print(project.name, file=sys.stderr)
    suite = min((run_suite(project, repo) for _ in range(2)), key=lambda run: run.cpu_seconds)
    ours = costs(project, repo, OURS)
    other = costs(project, repo, options.beside, ours.report) if options.beside else None
    thorough = ours.report["verdict"] if options.all_mutants else None
    if thorough and any("left_out" in check["counts"] for check in ours.report["checks"]):
        with tempfile.TemporaryDirectory(prefix="couldfail-home-") as home:
            thorough = run_check(project, repo, home, OURS, "--all-mutants")[1]["verdict"]
    replayed = replay(project, repo, ours.report["mutants"]) if options.replay else None
    return Result(project, suite, ours, other, thorough, replayed)


def cells(result: Result) -> dict[str, str]:
    """Another couldfail's figures are in brackets."""
    both, replayed = [result.ours, *filter(None, [result.other])], result.replayed
    mutants = result.ours.report["mutants"]

    def pair(values: Sequence[float | None], digits: int = 1) -> str:
        first, *other = ("-" if value is None else f"{value:.{digits}f}" for value in values)
        return first + "".join(f" ({each})" for each in other)

    return {
        "Release": f"{result.project.name} {result.project.release}",
        "Verdict": result.ours.report["verdict"],
        "Mutants judged": f"{sum(each['outcome'] != 'not_run' for each in mutants)} of {len(mutants)}",
        "Suite, CPU s": f"{result.suite.cpu_seconds:.1f}",
        "Cold": pair([result.in_runs(each.cold) for each in both]),
        "After an edit": pair([result.in_runs(each.edited) for each in both]),
        "Repeat, s": pair([each.repeat for each in both], 2),
        "MB above the suite": f"{result.extra_megabytes:.0f}",
    } | (
        {}
        if replayed is None
        else {"Replay agrees": f"{sum(each.agrees for each in replayed)} of {len(replayed)}"}
    )


def misses(result: Result) -> Iterator[str]:
    report = result.ours.report
    if report["verdict"] != result.project.expected:
        yield f"{report['verdict']}, expected {result.project.expected}: {result.project.reason}"
    if result.thorough not in (None, report["verdict"]):
        yield f"{report['verdict']}, but {result.thorough} with --all-mutants"
    for check in report["checks"]:
        if check["status"] == "failed_to_run":
            yield f"check {check['id']} failed to run: {check['reason']}"
    if (cost := result.in_runs(result.ours.cold)) > WORST_COLD:
        yield f"a cold check costs {cost:.1f} suite runs"
    if (result.ours.repeat or 0) > REPEAT_SECONDS:
        yield f"a repeat takes {result.ours.repeat:.2f} s"
    if result.extra_megabytes >= MAX_EXTRA_MB:
        yield f"{result.extra_megabytes:.0f} MB above the suite's memory"
    for each in result.replayed or ():
        if not each.agrees:
            mutant = each.mutant
            yield (
                f"{mutant['path']}:{mutant['line']} reported as {mutant['outcome']}, on disk {each.outcome}"
                f"\n```diff\n{mutant['diff'].rstrip()}\n```"
            )


def medians(results: Sequence[Result]) -> Iterator[str]:
    """Print them, and yield the misses."""
    for kind, target in (("cold", MEDIAN_COLD), ("edited", MEDIAN_EDITED)):
        ours = median(each.in_runs(getattr(each.ours, kind)) for each in results)
        others = [each.in_runs(getattr(each.other, kind)) for each in results if each.other]
        print(f"\nMedian, {kind}: {ours:.1f}" + (f" ({median(others):.1f})" if others else ""))
        yield from (
            [f"the median {kind} check costs {ours:.1f} suite runs, and not {target}"]
            if ours > target
            else []
        )


def main() -> int:
    known = {project.name: project for project in PROJECTS}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.releases", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(known)}")
    parser.add_argument(
        "--work", type=Path, default=DEFAULT_WORK, metavar="DIR", help="where builds are kept"
    )
    parser.add_argument(
        "--beside", type=Path, metavar="PROGRAM", help="another couldfail, to measure as well"
    )
    parser.add_argument("--all-mutants", action="store_true", help="compare each verdict with that flag's")
    parser.add_argument("--replay", action="store_true", help="check each mutant's outcome on disk")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"unknown project {unknown[0]!r}; choose from {', '.join(known)}")

    results, problems = [], []
    for name in options.names or known:
        try:
            result = benchmark(known[name], build(known[name], options.work), options)
        except (BuildError, RunError, ReplayError, OSError) as error:
            problems.append(f"{name}: not measured: {error}")
            continue
        row = cells(result)
        for line in [row.values()] if results else [row, ["---"] * len(row), row.values()]:
            print(f"| {' | '.join(line)} |", flush=True)
        results.append(result)
        problems.extend(f"{name}: {miss}" for miss in misses(result))
    for problem in [*problems, *(missed := list(medians(results)) if results else [])]:
        print(f"\n- {problem}")
    return 1 if problems or missed else 0


if __name__ == "__main__":
    sys.exit(main())
