"""Time `couldfail mutate` beside mutmut and irradiate, and `check` cold, repeated and after an edit.

Each peer gets a copy of the project and of its environment, and is stopped at --seconds; its figure counts
the mutants that it judged by then. Prints two Markdown tables.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import Measurement, measure
from benchmarks.projects import DEFAULT_WORK, PROJECTS, Project, build, interpreter, user_environment

PEERS = ("mutmut==3.10.0", "irradiate==0.4.3")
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
    return f"{1000 * run.cpu_seconds / judged:.0f} ({judged})" if judged else "none judged"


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
    second = measure([str(programs / "irradiate"), "run", source, "--workers", "1"], repo, env, seconds)
    cached = sum(file.is_file() for file in repo.glob(".irradiate/cache/**/*"))
    told = re.search(r"(\d+) mutants in", second.stdout + second.stderr)
    return [per_mutant(first, judged), per_mutant(second, int(told[1]) if told else cached)]


def engine(project: Project, repo: Path) -> list[str]:
    with tempfile.TemporaryDirectory() as home:
        runs = [
            couldfail(repo, home, "mutate", SOURCES[project.name], "--no-cache", "--jobs", jobs)
            for jobs in "12"
        ]
    (one, report), (two, _) = runs
    judged = sum(mutant["outcome"] in ("killed", "survived", "timeout") for mutant in report["mutants"])
    return [f"{one.wall_seconds / two.wall_seconds:.2f}", per_mutant(one, judged)]


def checks(project: Project, repo: Path) -> list[str]:
    suite = min(
        measure(project.suite_command(repo), repo, user_environment(), 600).cpu_seconds for _ in range(2)
    )
    with tempfile.TemporaryDirectory() as home:
        cold, report = couldfail(repo, home, "check", "--base", "base")
        repeat, _ = couldfail(repo, home, "check", "--base", "base")
        mutant = next(m for m in report["mutants"] if m["operator"] == "empty")
        file, original = repo / mutant["path"], (repo / mutant["path"]).read_bytes()
        lines = original.splitlines(keepends=True)
        indent = re.match(rb"\s*", lines[mutant["line"] - 1])[0]
        try:
            file.write_bytes(
                b"".join([*lines[: mutant["line"] - 1], indent + b"pass\n", *lines[mutant["line"] - 1 :]])
            )
            edited, _ = couldfail(repo, home, "check", "--base", "base")
        finally:
            file.write_bytes(original)
    return [f"{suite:.2f}", *(f"{run.cpu_seconds / suite:.2f}" for run in (cold, repeat, edited))]


def table(header: list[str], rows: list[list[str]]) -> None:
    print(
        *(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)),
        "",
        sep="\n",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.mutation", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(SOURCES)}")
    parser.add_argument(
        "--work", type=Path, default=DEFAULT_WORK, metavar="DIR", help="where builds are kept"
    )
    parser.add_argument("--seconds", type=float, default=60, help="each peer's time (default: 60)")
    options = parser.parse_args()
    repos = {
        project: build(project, options.work)
        for project in PROJECTS
        if project.name in (options.names or SOURCES)
    }
    table(
        ["Project", "Suite, CPU s", "Cold check, in suite runs", "Repeat", "After an edit"],
        [[project.name, *checks(project, repo)] for project, repo in repos.items()],
    )
    table(
        ["Project", "Speed-up with 2 jobs", "CPU ms a mutant (mutants): couldfail", "mutmut", "irradiate"],
        [
            [project.name, *engine(project, repo), *peers(project, options.work, options.seconds)]
            for project, repo in repos.items()
        ],
    )


if __name__ == "__main__":
    main()
