"""Run `couldfail check` on real releases, side by side with each project's plain suite.

Prints a Markdown table, then one line per miss. Exits 1 if there is a miss: a wrong verdict, a cost
above its target or, with --replay, a mutant whose outcome differs when it is applied on disk.
"""

import argparse
import json
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.measure import Measurement, measure
from benchmarks.projects import DEFAULT_WORK, PROJECTS, BuildError, Project, build, user_environment
from benchmarks.replay import Replayed, ReplayError, replay

MAX_CPU_RATIO = 8
MAX_EXTRA_MB = 300
TIMEOUT_SECONDS = 600
COLUMNS = (
    "Release",
    "Verdict",
    "Expected",
    "Mutants",
    "Suite wall/CPU s",
    "Check wall/CPU s",
    f"CPU ratio (at most {MAX_CPU_RATIO})",
    "Suite MB",
    f"MB above the suite (under {MAX_EXTRA_MB})",
    "Replay agrees",
)


class RunError(Exception):
    """The suite is not green, or the check gave no report."""


@dataclass(frozen=True)
class Cost:
    wall_seconds: float
    cpu_seconds: float
    megabytes: float


@dataclass(frozen=True)
class Result:
    project: Project
    reports: list[dict[str, Any]]
    suite: Cost
    check: Cost
    replayed: list[Replayed] | None

    @property
    def verdict(self) -> str:
        """Runs that differ give several verdicts, which never equal the expected one."""
        return " / ".join(sorted({report["verdict"] for report in self.reports}))

    @property
    def cpu_ratio(self) -> float:
        return self.check.cpu_seconds / self.suite.cpu_seconds

    @property
    def extra_megabytes(self) -> float:
        return self.check.megabytes - self.suite.megabytes


def run_suite(project: Project, repo: Path) -> Measurement:
    run = measure(project.suite_command(repo), repo, user_environment(), TIMEOUT_SECONDS)
    if run.status != 0:
        raise RunError(f"the plain suite {_ending(run)}")
    return run


def run_check(project: Project, repo: Path) -> tuple[Measurement, dict[str, Any]]:
    couldfail = Path(sys.executable).with_name("couldfail")
    command = [str(couldfail), "check", "--base", "base", "--format", "json"]
    command += ["--test-command", project.test_command] if project.test_command else []
    with tempfile.TemporaryDirectory(prefix="couldfail-home-") as home:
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


def median_cost(runs: Sequence[Measurement]) -> Cost:
    return Cost(
        median(run.wall_seconds for run in runs),
        median(run.cpu_seconds for run in runs),
        median(run.peak_bytes for run in runs) / 1e6,
    )


def benchmark(project: Project, repo: Path, repeat: int, with_replay: bool) -> Result:
    print(f"{project.name}: warming up", file=sys.stderr)
    run_suite(project, repo)
    run_check(project, repo)
    suites, checks, reports = [], [], []
    # The two alternate, so that a busy spell on the machine slows both.
    for number in range(1, repeat + 1):
        print(f"{project.name}: run {number} of {repeat}", file=sys.stderr)
        suites.append(run_suite(project, repo))
        check, report = run_check(project, repo)
        checks.append(check)
        reports.append(report)
    replayed = replay(project, repo, reports[-1]["mutants"]) if with_replay else None
    return Result(project, reports, median_cost(suites), median_cost(checks), replayed)


def cells(result: Result) -> list[str]:
    project, suite, check, replayed = result.project, result.suite, result.check, result.replayed
    outcomes = Counter(mutant["outcome"] for mutant in result.reports[-1]["mutants"])
    return [
        f"{project.name} {project.release}",
        result.verdict,
        project.expected,
        ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()) or "none",
        f"{suite.wall_seconds:.2f}/{suite.cpu_seconds:.2f}",
        f"{check.wall_seconds:.2f}/{check.cpu_seconds:.2f}",
        f"{result.cpu_ratio:.1f}",
        f"{suite.megabytes:.0f}",
        f"{result.extra_megabytes:.0f}",
        "-" if replayed is None else f"{sum(each.agrees for each in replayed)} of {len(replayed)}",
    ]


def misses(result: Result) -> Iterator[str]:
    if result.verdict != result.project.expected:
        yield f"{result.verdict}, expected {result.project.expected}: {result.project.reason}"
    for check in result.reports[-1]["checks"]:
        if check["status"] == "failed_to_run":
            yield f"check {check['id']} failed to run: {check['reason']}"
    if result.cpu_ratio > MAX_CPU_RATIO:
        yield f"{result.cpu_ratio:.1f} times the suite's CPU"
    if result.extra_megabytes >= MAX_EXTRA_MB:
        yield f"{result.extra_megabytes:.0f} MB above the suite's memory"
    for each in result.replayed or ():
        if not each.agrees:
            mutant = each.mutant
            yield (
                f"{mutant['path']}:{mutant['line']} reported as {mutant['outcome']}, on disk {each.outcome}"
                f"\n```diff\n{mutant['diff'].rstrip()}\n```"
            )


def print_table(results: Sequence[Result]) -> None:
    for row in (COLUMNS, ["---"] * len(COLUMNS), *map(cells, results)):
        print(f"| {' | '.join(row)} |")


def main() -> int:
    known = {project.name: project for project in PROJECTS}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.releases", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(known)}")
    parser.add_argument(
        "--work", type=Path, default=DEFAULT_WORK, metavar="DIR", help="where builds are kept"
    )
    parser.add_argument("--replay", action="store_true", help="check each mutant's outcome on disk")
    parser.add_argument("--repeat", type=int, default=3, metavar="N", help="runs per median (default: 3)")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"unknown project {unknown[0]!r}; choose from {', '.join(known)}")
    if options.repeat < 1:
        parser.error(f"--repeat must be at least 1, not {options.repeat}")

    results, problems = [], []
    for name in options.names or known:
        try:
            result = benchmark(known[name], build(known[name], options.work), options.repeat, options.replay)
        except (BuildError, RunError, ReplayError, OSError) as error:
            problems.append(f"{name}: not measured: {error}")
        else:
            results.append(result)
            problems.extend(f"{name}: {miss}" for miss in misses(result))
    print_table(results)
    for problem in problems:
        print(f"\n- {problem}")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
