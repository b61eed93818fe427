"""The CPU that `couldfail mutate` spends on each mutant of a whole package, beside mutmut; and its speed-up with two jobs.

mutmut gets a copy of the project and of its environment. Both run to the end, unless --seconds stops mutmut: its
figure then counts the mutants that it had judged. The speed-up needs an idle machine.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from benchmarks.measure import Measurement, measure
from benchmarks.projects import DEFAULT_WORK, PROJECTS, Project, build, interpreter, user_environment

PEER = "mutmut==3.10.0"
OURS = Path(sys.executable).with_name("couldfail")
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


def per_mutant(run: Measurement, judged: int) -> str:
    stopped = ", stopped" if run.status is None else ""
    return f"{1000 * run.cpu_seconds / judged:.0f} ({judged}{stopped})" if judged else f"none judged{stopped}"


def mutmut(project: Project, work: Path, seconds: float) -> str:
    repo = build(project, work / "peers")
    programs = interpreter(repo).parent
    subprocess.run(
        [interpreter(repo), "-m", "pip", "install", "--quiet", PEER], check=True, capture_output=True
    )
    env = user_environment()
    env["PATH"] = f"{programs}:{env['PATH']}"
    shutil.rmtree(repo / "mutants", ignore_errors=True)
    (repo / "setup.cfg").write_text(_MUTMUT.format(source=SOURCES[project.name]))
    run = measure([str(programs / "mutmut"), "run", "--max-children", "1"], repo, env, seconds)
    codes = (
        code
        for file in repo.glob("mutants/**/*.meta")
        for code in json.loads(file.read_text())["exit_code_by_key"].values()
    )
    return per_mutant(run, sum(code not in (None, 5, 33) for code in codes))  # with those two, no test ran


def couldfail(repo: Path, home: str, *args: str, program: Path = OURS) -> tuple[Measurement, dict]:
    command = [str(program), *args, "--format", "json"]
    run = measure(command, repo, user_environment() | {"COULDFAIL_HOME": home}, 1200)
    if run.status not in (0, 1, 3):
        sys.exit(f"`couldfail {args[0]}` failed in {repo}: {run.stderr[-1000:]}")
    return run, json.loads(run.stdout)


def mutate(project: Project, repo: Path, jobs: int, program: Path = OURS) -> tuple[Measurement, dict]:
    with tempfile.TemporaryDirectory() as home:
        return couldfail(
            repo, home, "mutate", SOURCES[project.name], "--no-cache", "--jobs", str(jobs), program=program
        )


def engine(project: Project, repo: Path, program: Path) -> str:
    run, report = mutate(project, repo, 1, program)
    return per_mutant(run, sum(m["outcome"] in ("killed", "survived", "timeout") for m in report["mutants"]))


def speed_up(project: Project, repo: Path) -> list[str]:
    one, two = (mutate(project, repo, jobs)[0].wall_seconds for jobs in (1, 2))
    return [f"{one:.0f}", f"{one / two:.2f}"]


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
    parser.add_argument("--seconds", type=float, default=3600, help="mutmut's time (default: an hour)")
    parser.add_argument(
        "--beside", type=Path, metavar="PROGRAM", help="another couldfail, to measure as well"
    )
    parser.add_argument("--only", choices=["peers", "jobs"], help="print one table of the two")
    options = parser.parse_args()
    repos = {
        project: build(project, options.work)
        for project in PROJECTS
        if project.name in (options.names or SOURCES)
    }
    if options.only in (None, "peers"):
        programs = [OURS, *filter(None, [options.beside])]
        table(
            [
                "Project",
                "CPU ms a mutant (mutants): couldfail",
                *["The other"] * bool(options.beside),
                "mutmut",
            ],
            (
                [
                    p.name,
                    *(engine(p, repo, each) for each in programs),
                    mutmut(p, options.work, options.seconds),
                ]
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
