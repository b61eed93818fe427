"""Count the false alarms of `couldfail check --static` on human commits.

Takes each clone's latest non-merge commits that touch both source and tests, and lists every error
and warning. Exits 1 if a target is missed. The figures in the docs come from clones of Textualize/rich,
encode/httpx, fastify/fastify and gin-gonic/gin. Do not tune on those. The rules were tuned on click, attrs,
flask, marshmallow, express, commander.js, hono, cobra, urfave/cli and echo.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from couldfail.change.git import Repository
from couldfail.change.roles import Role
from couldfail.core.config import Config
from couldfail.core.model import Finding, Level
from couldfail.engine.pipeline.backtest import Commit, change_of, log, replay

TARGET_PERCENT = {Level.ERROR: 1, Level.WARNING: 4}
ROBOTS = re.compile(r"\[bot\]|dependabot|pre-commit-ci|copilot", re.IGNORECASE)


def name_of(clone: Path) -> str:
    return clone.parent.name if clone.name in ("repo", ".git") else clone.name


def open_clone(clone: Path, folder: Path) -> Repository:
    """Through a clone that borrows its objects, since the one given may be bare."""
    subprocess.run(
        ["git", "clone", "--quiet", "--shared", "--no-checkout", clone, folder / "clone"], check=True
    )
    return Repository(folder / "clone", folder / "private")


def mixed_commits(repository: Repository) -> Iterator[Commit]:
    """Human commits that edit code in both source and tests, the latest first."""
    authors = repository.git("log", "--no-merges", "--format=%H %an %ae").decode(errors="replace")
    robots = {line.split()[0] for line in authors.split("\n") if ROBOTS.search(line)}
    for commit in log(repository, "--no-merges", "HEAD"):
        if commit.parent and commit.id not in robots:
            files = change_of(repository, commit, Config()).files
            if {file.role for file in files if file.language} >= {Role.SOURCE, Role.TEST}:
                yield commit
            repository.forget()


def row(name: str, commits: list[list[Finding]]) -> str:
    fired = [sum(any(f.level is level for f in findings) for findings in commits) for level in Level]
    return f"| {name} | {len(commits)} | " + " | ".join(f"{n} ({n / len(commits):.1%})" for n in fired) + " |"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.history", description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path, metavar="CLONE")
    parser.add_argument("--commits", type=int, default=50, metavar="N", help="of each clone (default: 50)")
    parser.add_argument("--skip", type=int, default=0, metavar="N", help="leave out each clone's latest N")
    parser.add_argument("--notes", action="store_true", help="list the notes too")
    options = parser.parse_args()
    rows, everything = [], []
    for clone in options.clones:
        name = name_of(clone)
        results = []
        with tempfile.TemporaryDirectory(prefix="couldfail-history-") as folder:
            repository = open_clone(clone, Path(folder))
            head = repository.commit("HEAD") or ""
            for commit in islice(mixed_commits(repository), options.skip, options.skip + options.commits):
                results.append(findings := replay(repository, commit, Config()))
                for f in findings:
                    if options.notes or f.level is not Level.NOTE:
                        print(f"- {name} {commit.id[:10]} {f.level}[{f.rule}] {f.path}:{f.line} {f.message}")
        if not results:
            parser.error(f"{clone} has no such commits that touch both source and tests")
        rows.append(row(f"{name} at {head[:10]}", results))
        everything += results
    print("\n| Repository | Commits | With an error | With a warning | With a note |\n|---|---|---|---|---|")
    print(*rows, row("All", everything), sep="\n")
    print(f"| Target | | {TARGET_PERCENT[Level.ERROR]}% | {TARGET_PERCENT[Level.WARNING]}% | |\n")
    by_rule = Counter(pair for findings in everything for pair in {(f.level, f.rule) for f in findings})
    for (level, rule), number in sorted(by_rule.items(), key=lambda item: (item[0][0].rank, -item[1])):
        print(f"- {level}[{rule}]: {number}")
    missed = (
        100 * sum(any(f.level is level for f in findings) for findings in everything) > most * len(everything)
        for level, most in TARGET_PERCENT.items()
    )
    return int(any(missed))


if __name__ == "__main__":
    sys.exit(main())
