"""Repeats one experiment from a report."""

from collections.abc import Sequence
from typing import NamedTuple

from couldfail.core.model import Side
from couldfail.core.options import CheckOptions
from couldfail.engine.pipeline.checker import open_checker
from couldfail.engine.pipeline.rerun import context_of, rerun


class Rerun(NamedTuple):
    output: str  # the mutant's patch, if there is one, and what the runner printed
    status: int | None  # None: it was stopped
    passed: int
    failed: int
    refused: Sequence[str]  # what confinement did not let it do


def repeat(
    options: CheckOptions, tests: Sequence[str], *, oracle: Side, code: Side, mutant: str | None, plant: bool
) -> Rerun:
    """Run one side's tests on one side's code, perhaps with a mutant or with a planted failure."""
    with open_checker(options) as checker:
        patch, run = rerun(context_of(checker, tests, mutant), tests, oracle, code, mutant, plant)
    return Rerun(patch + run.output, run.status, len(run.having("passed")), len(run.red), run.blocked)
