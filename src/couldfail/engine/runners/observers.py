"""What a toolchain makes of a run's observations: the errors that were caught, and the mocks that were used."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from couldfail.change.files import Change
from couldfail.change.versions import Version
from couldfail.core.model import Location
from couldfail.engine.runners.base import Run
from couldfail.engine.runners.observations import Observation


class Handler(NamedTuple):
    """Code that catches an error."""

    at: Location
    is_deliberate: bool = False  # it names that class of error


class Errors(Protocol):
    """Reads the programming errors that a toolchain's probe observes."""

    def handler(self, change: Change, raised: Observation, tests: set[str]) -> Handler | None:
        """The handler in the source that caught it. None if it reached one of the tests that ran the line."""

    def is_certain(self, raised: Observation) -> bool:
        """Whether it tells of a wrong name or a wrong call, and not of a wrong input."""

    def is_about_set_up(self, raised: Observation) -> bool:
        """Whether it may come from what the tests lack: a null value, an incomplete fake, a browser."""


class MockUse(NamedTuple):
    """A changed line, and a stand-in with which some tests run it."""

    at: Location
    target: str
    tests: frozenset[str]
    home: str = ""  # the project's file that has the real object, if one does
    is_service: bool = False  # the real object reaches something outside the program
    is_direct: bool = True  # the line itself uses it, and not only its function
    can_undo: bool = False


class Undoing(NamedTuple):
    """How to run tests with real objects in place of some stand-ins."""

    names: tuple[str, ...]  # for `Request.undo`
    edits: Sequence[Version] = ()


class Mocks(Protocol):
    """Finds a toolchain's mocks, and takes them away."""

    def uses(self, change: Change, suite: Run) -> list[MockUse]: ...

    def misfits(self, change: Change, run: Run, uses: Sequence[MockUse]) -> Iterable[Observation]:
        """The uses of mocks in a run that the real objects would refuse."""

    def undoing(self, change: Change, uses: Sequence[MockUse]) -> Undoing: ...

    def is_drift(self, change: Change, raised: Observation, uses: Sequence[MockUse], run: Run) -> bool:
        """Whether an error without the mocks shows that they differ from the real objects. It does not if the
        real ones only lacked their network, their settings or real data."""
