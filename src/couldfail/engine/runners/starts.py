"""Ways to start a project's code outside its tests, such as a cold import, a command's `--help` or a build."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from couldfail.change.files import Change
from couldfail.core.model import Location


class Occasion(NamedTuple):
    """What a change gives reason to start."""

    modules: Sequence[str]  # the changed files that load differently now, and then their importers
    new_tests: Sequence[str]  # the ids of those that pass


class Start(NamedTuple):
    path: str  # the file that is started
    what: str  # as the subject of a sentence: "importing shop.orders"
    command: str  # shows it again, from the top of the repository
    order: tuple[str, ...] = ()  # the starter's own


class Failure(NamedTuple):
    text: str
    frames: Sequence[Location]  # the project's own, outermost first
    is_fault: bool  # of the code. False: it may only lack a setting, a package or a service
    is_fatal: bool = True  # False: it started, with a warning that foretells a failure


class Starter(Protocol):
    """Some starts that one shell command makes, each in a fresh process."""

    starts: Sequence[Start]

    def command(self, starts: Sequence[Start], seconds: float) -> str: ...

    def read(self, starts: Sequence[Start], status: int, output: str) -> dict[Start, Failure | None]:
        """Return how each start ended. One that gave no answer is left out."""

    @property
    def control(self) -> "Starter | None":
        """For starts on another version of the toolchain: the same on the usual one, where they must succeed."""


def is_script(change: Change, path: str) -> bool:
    """Whether a file lies where chores and samples are kept, which are run and never imported."""
    return path.startswith(("script/", "scripts/", "bin/")) or change.is_auxiliary(path)
