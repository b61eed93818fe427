"""How a long job tells its caller what it is doing."""

from typing import Protocol

from couldfail.core.model import Finding


class Progress(Protocol):
    def stage(self, activity: str) -> None:
        """A new step has begun, such as "running mutants"."""

    def advance(self, done: int, total: int) -> None:
        """So many of the current step's items are done."""

    def estimate(self, what: str, seconds: float) -> None:
        """A test run is about to start, and is expected to take this long."""

    def failed(self, test: str) -> None:
        """A test has just failed."""

    def found(self, finding: Finding) -> None:
        """A check has just made a finding."""
