"""Run `couldfail mutate` on the code that decides couldfail's own verdicts and grades.

Only fast tests that run in one process are used, so the whole suite would notice at least as many mutants.
Exits 1 if the target is missed.
"""

import argparse
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec

from couldfail.core.model import MutantResult, Report
from couldfail.engine.mutation.scoring import score

ROOT = Path(__file__).parent.parent
TARGET_PERCENT = 85
DECIDERS = (
    "core/model.py",
    "engine/pipeline/acceptance.py",
    "engine/pipeline/verdicts.py",
    "engine/mutation/scoring.py",
    "engine/done/owners.py",
    "engine/done/statuses.py",
    "agents/claims/grades.py",
    "agents/claims/grading.py",
    "agents/claims/judgement.py",
    "agents/claims/ledger.py",
)
TESTS = (
    "tests/agents/claims/test_grader.py",
    "tests/agents/claims/test_grading.py",
    "tests/agents/claims/test_judgement.py",
    "tests/engine/done/test_lint.py",
    "tests/engine/done/test_owners.py",
    "tests/engine/done/test_statuses.py",
    "tests/engine/mutation/test_scoring.py",
    "tests/engine/pipeline",
)


def row(name: str, mutants: Sequence[MutantResult]) -> str:
    percent = score(mutants)
    return f"| {name} | {len(mutants)} | {'' if percent is None else f'{percent:.1f}%'} |"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.own_mutants", description=__doc__)
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="workers (default: 1)")
    parser.add_argument("--survivors", action="store_true", help="also list the mutants that went unnoticed")
    options = parser.parse_args()
    paths = [f"src/couldfail/{name}" for name in DECIDERS]
    tests = shlex.join([sys.executable, "-m", "pytest", "-q", *TESTS])
    flags = ["--test-command", tests, "--jobs", str(options.jobs), "--no-cache", "--format", "json"]
    done = subprocess.run(
        [sys.executable, "-m", "couldfail", "mutate", *paths, *flags], cwd=ROOT, stdout=subprocess.PIPE
    )
    if not done.stdout:
        return done.returncode
    report = msgspec.json.decode(done.stdout, type=Report)
    if unjudged := [mutant for mutant in report.mutants if mutant.outcome == "not_run"]:
        print(f"{len(unjudged)} mutants were not run: {unjudged[0].reason}", file=sys.stderr)
    for mutant in report.mutants if options.survivors else ():
        if mutant.outcome in ("survived", "uncovered"):
            print(f"{mutant.path}:{mutant.line}: {mutant.outcome}: {mutant.description}")
    print("| File | Mutants | Noticed |\n|---|---|---|")
    for name, path in zip(DECIDERS, paths, strict=True):
        print(row(name, [mutant for mutant in report.mutants if mutant.path == path]))
    print(row(f"All (target: {TARGET_PERCENT}%)", report.mutants))
    return int(bool(unjudged) or (report.score or 0) < TARGET_PERCENT)


if __name__ == "__main__":
    sys.exit(main())
