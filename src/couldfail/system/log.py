"""Warnings that are no findings, such as a clean-up that failed."""

import sys
from collections.abc import Callable
from contextvars import ContextVar

from couldfail.core.redaction import safe


def _print(problem: str) -> None:
    print(f"couldfail: {problem}", file=sys.stderr)


# Where warnings go. The library, which prints nothing, sets its own for each check.
destination: ContextVar[Callable[[str], None]] = ContextVar("warnings", default=_print)


def warn(problem: str) -> None:
    destination.get()(safe(problem))
