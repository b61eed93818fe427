"""Time `couldfail mutate` beside mutmut and irradiate, and `check` cold, repeated and after an edit.

Each peer gets a copy of the project and of its environment. mutmut is stopped at --seconds, and its figure
then counts the mutants that it had judged. The speed-up with two jobs needs an idle machine.
"""

import argparse
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from benchmarks.measure import Measurement, measure
from benchmarks.projects import DEFAULT_WORK, PROJECTS, Project, build, interpreter, user_environment

PEERS = ("mutmut==3.10.0", "irradiate==0.4.3")
SAMPLE = 150  # of irradiate's mutants, as a stopped run of it tells nothing
SOURCES = {
    "python-slugify": "slugify",
    "semver": "src/semver",
    "humanize": "src/humanize",
    "cachetools": "src/cachetools",
}
_MUTMUT = """[mutmut]
source_paths={source}
process_isolation=forkserver
also_copy=
    .pytest.ini
    README.md
    README.rst
    CHANGELOG.md
    CHANGELOG.rst
    docs/
    scripts/
    tools/
"""


def couldfail(repo: Path, home: str, *args: str) -> tuple[Measurement, dict]:
    command = [str(Path(sys.executable).with_name("couldfail")), *args, "--format", "json"]
    run = measure(command, repo, user_environment() | {"COULDFAIL_HOME": home}, 1200)
    if run.status not in (0, 1, 3):
        sys.exit(f"`couldfail {args[0]}` failed in {repo}: {run.stderr[-1000:]}")
    return run, json.loads(run.stdout)


def per_mutant(run: Measurement, judged: int) -> str:
    stopped = ", stopped" if run.status is None else ""
    return f"{1000 * run.cpu_seconds / judged:.0f} ({judged}{stopped})" if judged else f"none judged{stopped}"


def peers(project: Project, work: Path, seconds: float) -> list[str]:
    repo, source = build(project, work / "peers"), SOURCES[project.name]
    programs = interpreter(repo).parent
    subprocess.run(
        [interpreter(repo), "-m", "pip", "install", "--quiet", *PEERS], check=True, capture_output=True
    )
    env = user_environment()
    env["PATH"] = f"{programs}:{env['PATH']}"
    for left in ("mutants", ".irradiate"):
        shutil.rmtree(repo / left, ignore_errors=True)
    (repo / "setup.cfg").write_text(_MUTMUT.format(source=source))
    first = measure([str(programs / "mutmut"), "run", "--max-children", "1"], repo, env, seconds)
    codes = (
        code
        for file in repo.glob("mutants/**/*.meta")
        for code in json.loads(file.read_text())["exit_code_by_key"].values()
    )
    judged = sum(
        code is not None and code not in (5, 33) for code in codes
    )  # those two mean that no test ran
    shutil.rmtree(repo / "mutants", ignore_errors=True)
    command = [str(programs / "irradiate"), "run", source, "--workers", "1", "--no-cache", "--report", "json"]
    command += ["--sample", str(SAMPLE)]
    (report := repo / "irradiate-report.json").unlink(missing_ok=True)
    second = measure(command, repo, env, 2 * seconds)
    files = json.loads(report.read_text())["files"].values() if report.exists() else ()
    told = sum(m["status"] in ("Killed", "Survived", "Timeout") for file in files for m in file["mutants"])
    return [per_mutant(first, judged), per_mutant(second, told)]


def mutate(project: Project, repo: Path, jobs: int) -> tuple[Measurement, dict]:
    with tempfile.TemporaryDirectory() as home:
        return couldfail(repo, home, "mutate", SOURCES[project.name], "--no-cache", "--jobs", str(jobs))


def engine(project: Project, repo: Path) -> str:
    run, report = mutate(project, repo, 1)
    return per_mutant(run, sum(m["outcome"] in ("killed", "survived", "timeout") for m in report["mutants"]))


def speed_up(project: Project, repo: Path) -> list[str]:
    one, two = (mutate(project, repo, jobs)[0].wall_seconds for jobs in (1, 2))
    return [f"{one:.0f}", f"{one / two:.2f}"]


def checks(project: Project, repo: Path) -> list[str]:
    suite = min(
        measure(project.suite_command(repo), repo, user_environment(), 600).cpu_seconds for _ in range(2)
    )
    with tempfile.TemporaryDirectory() as home:
        cold, report = couldfail(repo, home, "check", "--base", "base")
        repeat, _ = couldfail(repo, home, "check", "--base", "base")
        emptied = [m for m in report["mutants"] if m["operator"] == "empty"]
        places = dict.fromkeys(len(emptied) * quarter // 4 for quarter in (1, 2, 3))
        edited = statistics.median(after_an_edit(repo, home, emptied[place]) for place in places)
    return [f"{suite:.2f}", *(f"{cpu / suite:.2f}" for cpu in (cold.cpu_seconds, repeat.cpu_seconds, edited))]


def after_an_edit(repo: Path, home: str, mutant: dict) -> float:
    """The CPU seconds of a check, with a `pass` put at the top of a function and the cache as it was before."""
    file, original = repo / mutant["path"], (repo / mutant["path"]).read_bytes()
    lines, at = original.splitlines(keepends=True), mutant["line"] - 1
    with tempfile.TemporaryDirectory() as kept:
        shutil.copytree(home, kept, dirs_exist_ok=True)
        try:
            file.write_bytes(
                b"".join([*lines[:at], re.match(rb"\s*", lines[at])[0] + b"pass\n", *lines[at:]])
            )
            return couldfail(repo, home, "check", "--base", "base")[0].cpu_seconds
        finally:
            file.write_bytes(original)
            shutil.copytree(kept, home, dirs_exist_ok=True)


def table(header: list[str], rows: Iterable[list[str]]) -> None:
    for row in chain([header, ["---"] * len(header)], rows):
        print(f"| {' | '.join(row)} |", flush=True)
    print()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.mutation", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(SOURCES)}")
    parser.add_argument(
        "--work", type=Path, default=DEFAULT_WORK, metavar="DIR", help="where builds are kept"
    )
    parser.add_argument(
        "--seconds", type=float, default=90, help="mutmut's time, and half of irradiate's (default: 90)"
    )
    parser.add_argument("--only", choices=["checks", "peers", "jobs"], help="print one table of the three")
    options = parser.parse_args()
    repos = {
        project: build(project, options.work)
        for project in PROJECTS
        if project.name in (options.names or SOURCES)
    }
    if options.only in (None, "checks"):
        table(
            ["Project", "Suite, CPU s", "Cold check, in suite runs", "Repeat", "After an edit"],
            ([project.name, *checks(project, repo)] for project, repo in repos.items()),
        )
    if options.only in (None, "peers"):
        table(
            ["Project", "CPU ms a mutant (mutants): couldfail", "mutmut", "irradiate"],
            (
                [p.name, engine(p, repo), *peers(p, options.work, options.seconds)]
                for p, repo in repos.items()
            ),
        )
    if options.only in (None, "jobs"):
        table(
            ["Project", "Seconds with 1 job", "Speed-up with 2"],
            ([project.name, *speed_up(project, repo)] for project, repo in repos.items()),
        )


if __name__ == "__main__":
    main()
