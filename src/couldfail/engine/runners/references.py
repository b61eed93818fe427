"""A type checker that is run on a project with no gate of its own, to find names and calls that would crash."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from couldfail.core.model import Location
from couldfail.engine.runners.linter import Complaint, Linter


class Invocation(NamedTuple):
    """A command for the top of the scratch copy."""

    argv: Sequence[str]
    places: Sequence[str]  # the files to add to it
    settings: Mapping[str, bytes]  # files to put in the copy first


class Misfit(NamedTuple):
    """A call that reading shows not to fit, where a type checker sees nothing wrong."""

    at: Location
    fault: str
    callee: Location | None = None  # if it is in another file


class ReferenceChecker(Protocol):
    linter: Linter

    def invocation(self, paths: Sequence[str]) -> Invocation:
        """Return how to check these files, whatever the project's own settings ask for."""

    def would_crash(self, complaint: Complaint) -> bool:
        """Whether a complaint about the new code is of a kind that fails when run, and that is seldom wrong."""

    def names(self, complaint: Complaint) -> list[str]:
        """Return the identifiers that a complaint is about, with what is missing or miscalled last."""
