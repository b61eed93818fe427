"""A type checker that is run on a project with no gate of its own, to find names and calls that would crash."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from couldfail.engine.runners.linter import Complaint, Linter


class Invocation(NamedTuple):
    """A command for the top of the scratch copy."""

    argv: Sequence[str]
    places: Sequence[str]  # the files to add to it
    settings: Mapping[str, bytes]  # files to put in the copy first


class ReferenceChecker(Protocol):
    linter: Linter

    def invocation(self, paths: Sequence[str]) -> Invocation:
        """Return how to check these files, whatever the project's own settings ask for."""

    def would_crash(self, complaint: Complaint) -> bool:
        """Whether a complaint about the new code is of a kind that fails when run, and that is seldom wrong."""

    def names(self, complaint: Complaint) -> list[str]:
        """Return the identifiers that a complaint is about, with what is missing or miscalled last."""
