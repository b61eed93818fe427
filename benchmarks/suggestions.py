"""Run `couldfail suggest --apply` on real releases, then each project's suite, and ruff with its settings.

Prints a Markdown table. Exits 1 if under half of the survivors get a test, a suite turns red, or ruff has more to say.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.projects import DEFAULT_WORK, PROJECTS, Project, build, user_environment

TOOLS = Path(sys.executable).parent


def run(repo: Path, *command: str | Path) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as home:
        env = user_environment() | {"COULDFAIL_HOME": home}
        return subprocess.run(command, cwd=repo, env=env, capture_output=True, text=True)


def complaints(repo: Path) -> int:
    return len(
        json.loads(
            run(repo, TOOLS / "ruff", "check", "--no-cache", "--no-fix", "--output-format=json").stdout
            or "[]"
        )
    )


def measure(project: Project, repo: Path, budget: str) -> tuple[int, int, int, bool, int]:
    """The survivors, how many of them get a test, how many look equivalent, whether the suite passes, and new complaints."""
    flags = ["--test-command", project.test_command] if project.test_command else []
    before = complaints(repo)
    try:
        done = run(
            repo,
            TOOLS / "couldfail",
            "suggest",
            "--base=base",
            "--apply",
            "--format=json",
            f"--budget={budget}",
            *flags,
        )
        report = json.loads(done.stdout)
        (repo.parent / f"{project.name}-suggestions.json").write_text(done.stdout)
        is_green, added = run(repo, *project.suite_command(repo)).returncode == 0, complaints(repo) - before
    finally:
        run(repo, "git", "checkout", "--", ".")
    survivors = {each["id"]: each for each in report["mutants"] if each["outcome"] == "survived"}
    tested = sum(each["mutant"] in survivors for each in report["suggestions"])
    return (
        len(survivors),
        tested,
        sum(each["likely_equivalent"] for each in survivors.values()),
        is_green,
        added,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="default: all the releases")
    parser.add_argument("--work", type=Path, default=DEFAULT_WORK)
    parser.add_argument("--budget", default="300", help="seconds for each release")
    args = parser.parse_args()
    print(
        "| Release | Survivors | With a test | Likely equivalent | Suite green | New complaints |\n"
        + "|---" * 6
        + "|"
    )
    rows = []
    for project in (each for each in PROJECTS if each.name in args.names or not args.names):
        rows.append(measure(project, build(project, args.work), args.budget))
        print(f"| {project.name} | {' | '.join(map(str, rows[-1]))} |", flush=True)
    survivors, tested, _, green, added = map(sum, zip(*rows, strict=True))
    return 0 if 2 * tested >= survivors and green == len(rows) and not added else 1


if __name__ == "__main__":
    sys.exit(main())
