"""A check's context whose facts are stated, and not found by experiment."""

from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.duplicates import Explained


def context_with(change, config, laboratory=None, explained=None, **facts):
    facts = {"is_green": False, "unloaded": frozenset()} | facts
    assert all(hasattr(CheckContext, name) for name in facts)
    return type("Stated", (CheckContext,), facts)(
        change, config, laboratory, explained=explained or Explained()
    )
