"""What a run shows besides its results, and what a toolchain makes of that."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from msgspec import Struct

from couldfail.core.model import Location

if TYPE_CHECKING:
    from couldfail.change.files import Change
    from couldfail.change.versions import Version
    from couldfail.engine.runners.base import Run

Kind = Literal[
    "warned",  # the runner showed a warning
    "raised",  # a programming error passed through the line, whether or not something caught it later
    "mocked",  # the line used a stand-in
    "patched",  # its function names something that was patched at the time
    "misfit",  # the real object would have refused that use
    "awaitable",  # the real object would have given something to await
]


class Observation(Struct, frozen=True):
    kind: Kind
    at: Location
    test: str = ""  # if the probe can tell
    column: int | None = None
    error: str = ""  # the class of the error or the warning
    message: str = ""  # for a stand-in whose real class is not loaded, the name of that class
    times: int = 1
    origin: Location | None = None  # where an error began
    callers: tuple[Location, ...] = ()  # the project's own frames, innermost first
    subject: str = ""  # a stand-in, by name
    home: str = ""  # the project's file that has the real object, or else its module

    @property
    def text(self) -> str:
        return f"{self.error}: {self.message}"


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
