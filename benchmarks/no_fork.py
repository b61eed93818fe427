"""Measure what `fork = false` costs, which is the default outside Linux, on real releases.

Runs `check` and `mutate` with forks and without. Prints a Markdown table, then one line per miss. Exits 1
if there is a miss: a cost above the target, or a verdict or a mutant's outcome that differs.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.measure import measure
from benchmarks.projects import DEFAULT_WORK, PROJECTS, BuildError, Project, build, user_environment
from benchmarks.replay import copy_project

MAX_CPU_RATIO = 2
TIMEOUT_SECONDS = 600
DEFAULT_NAMES = ("python-slugify", "semver", "pathspec", "iniconfig")
COLUMNS = (
    "couldfail",
    "Release",
    "Command",
    "Mutants",
    "CPU s, forks",
    "CPU s, none",
    "Ratio",
    "Outcomes agree",
)


class RunError(Exception):
    """couldfail gave no report."""


@dataclass(frozen=True)
class Report:
    cpu_seconds: float
    verdict: str
    mutants: dict[str, dict[str, Any]]

    def outcome(self, mutant: str) -> str:
        """A mutant that fails one test and hangs another gets either outcome, by which came first."""
        return str(self.mutants.get(mutant, {}).get("outcome", "absent")).replace("timeout", "killed")


def configured_copy(repo: Path, copy: Path, *, fork: bool) -> None:
    """Copy a release, and put the setting into both its commits, as it is read from the base."""
    copy_project(repo, copy)

    def git(*arguments: str) -> str:
        identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")
        command = ["git", *identity, *arguments]
        return subprocess.check_output(command, cwd=copy, env=user_environment(), text=True).strip()

    (copy / "couldfail.toml").write_text(f"fork = {str(fork).lower()}\n")
    commits: list[str] = []
    for revision in ("base", "HEAD"):
        git("read-tree", revision)
        git("add", "--force", "couldfail.toml")
        commits.append(git("commit-tree", git("write-tree"), "-m", revision, *(f"-p{c}" for c in commits)))
    git("update-ref", "refs/tags/base", commits[0])
    git("reset", "--quiet", commits[1])


def run(couldfail: Path, command: str, project: Project, repo: Path) -> Report:
    words = [str(couldfail), command, "--base", "base", "--format", "json", "--budget", str(TIMEOUT_SECONDS)]
    words += ["--test-command", project.test_command] if project.test_command else []
    with tempfile.TemporaryDirectory(prefix="couldfail-home-") as home:
        done = measure(words, repo, user_environment() | {"COULDFAIL_HOME": home}, TIMEOUT_SECONDS)
    try:
        report = json.loads(done.stdout)
        return Report(done.cpu_seconds, report["verdict"], {each["id"]: each for each in report["mutants"]})
    except (json.JSONDecodeError, KeyError):
        raise RunError(f"`{command}` gave no report:\n{done.stdout[-2000:]}{done.stderr[-2000:]}") from None


def compare(label: str, couldfail: Path, command: str, project: Project, copies: list[Path]) -> Iterator[str]:
    """Print a row, and give its misses."""
    on, off = (run(couldfail, command, project, copy) for copy in copies)
    mutants = on.mutants | off.mutants
    differing = [mutant for mutant in mutants if on.outcome(mutant) != off.outcome(mutant)]
    ratio = off.cpu_seconds / on.cpu_seconds
    print(
        f"| {label} | {project.name} {project.release} | {command} | {len(mutants)} | {on.cpu_seconds:.1f} "
        f"| {off.cpu_seconds:.1f} | {ratio:.1f} | {len(mutants) - len(differing)} |",
        flush=True,
    )
    if ratio > MAX_CPU_RATIO:
        yield f"{ratio:.1f} times the CPU of forking"
    if on.verdict != off.verdict:
        yield f"{on.verdict} with forks, {off.verdict} without"
    for mutant in differing:
        place = f"{mutants[mutant]['path']}:{mutants[mutant]['line']}"
        yield f"mutant {mutant} at {place} is {on.outcome(mutant)} with forks, {off.outcome(mutant)} without"


def benchmark(project: Project, repo: Path, commands: list[str], other: Path | None) -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="couldfail-no-fork-") as folder:
        copies = [Path(folder).resolve() / side / repo.name for side in ("on", "off")]
        for copy in copies:
            configured_copy(repo, copy, fork=copy is copies[0])
            measure(project.suite_command(copy), copy, user_environment(), TIMEOUT_SECONDS)  # writes bytecode
        for command in commands:
            own = compare("this", Path(sys.executable).with_name("couldfail"), command, project, copies)
            yield from (f"{command}: {miss}" for miss in own)
            if other and command == "check":
                list(compare("other", other, command, project, copies))


def main() -> int:
    known = {project.name: project for project in PROJECTS}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.no_fork", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {', '.join(DEFAULT_NAMES)}")
    parser.add_argument(
        "--work", type=Path, default=DEFAULT_WORK, metavar="DIR", help="where builds are kept"
    )
    parser.add_argument("--only", choices=("check", "mutate"), help="run one command, and not both")
    parser.add_argument(
        "--other",
        type=Path,
        metavar="PATH",
        help="also measure this executable's `check`; its misses do not count",
    )
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"unknown project {unknown[0]!r}; choose from {', '.join(known)}")
    if options.other and not options.other.is_file():
        parser.error(f"--other names no file: {options.other}")

    for row in (COLUMNS, ["---"] * len(COLUMNS)):
        print(f"| {' | '.join(row)} |")
    commands = [options.only] if options.only else ["check", "mutate"]
    other = options.other and options.other.absolute()
    problems = []
    for name in options.names or DEFAULT_NAMES:
        try:
            misses = benchmark(known[name], build(known[name], options.work), commands, other)
            problems += [f"{name}: {miss}" for miss in misses]
        except (BuildError, RunError, OSError) as error:
            problems.append(f"{name}: not measured: {error}")
    for problem in problems:
        print(f"\n- {problem}")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
