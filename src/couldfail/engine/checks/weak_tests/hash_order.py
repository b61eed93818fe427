"""A new Python test that passes under one hash seed and fails under another."""

from collections.abc import Iterator

from couldfail.core.model import Finding, Level
from couldfail.core.words import clip, count
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.experiments.hash_order import VARIABLE, failing_seed


def find(context: CheckContext) -> Iterator[Finding]:
    if not (failure := failing_seed(context.lab)):
        return
    seed, (first, *others) = failure
    yield Finding(
        rule="flaky-test",
        level=Level.WARNING,
        path=first.location.path,
        line=first.location.line,
        related=list(dict.fromkeys(other.location for other in others))[:10],
        subject=first.id,
        message=f"{first.id} passed, but fails with {VARIABLE}={seed}"
        + (f" (as with {count(len(others), 'other test')})" if others else ""),
        witness=clip(first.failure, 240),
        help="the order of a set differs between runs: sort it, in the code or in the test",
        reproduce=f"{VARIABLE}={seed} {context.rerun([first.id])}",
    )
