"""What the search for a counterexample is given, what it finds, and what it needs of a toolchain."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from msgspec import Struct

from couldfail.change.versions import Version


class Target(NamedTuple):
    """A function whose calls are recorded. With no name, any function of the file."""

    path: str
    name: str = ""
    line: int = 0


class Seed(Struct):
    """A call that a test made, with the calls that led up to it."""

    test: str
    program: str  # in the probe's own form
    set_up: list[str]  # the lines after which its imports work
    targets: list[int]  # those that it reached
    is_inner: bool  # the source made it, and not the test
    is_private: bool


class Found(Struct):
    """An input on which two versions disagree."""

    lines: list[str]  # the last is an expression; the toolchain spells their imported names
    value: str  # what the version that is taken to be right gives
    error: str  # or what it raises
    raises: bool  # the other version does
    is_crash: bool  # with a programming error
    ran: list[tuple[str, int]]  # the changed lines that it ran


class TestDraft(NamedTuple):
    """A test to write from a counterexample."""

    found: Found
    subject: str  # the function's name
    beside: str  # the qualified name of the test that it is to resemble
    is_blank: bool  # its expected value is left out


class Counterexamples(Protocol):
    def command(self, plan: Path, answers: Path) -> str:
        """Return the shell command that carries out a plan."""

    def constants(self, versions: Iterable[tuple[bytes, range]]) -> list[int | float | str]:
        """Return the numbers and the strings on some lines of each file, and in the constants that they name."""

    def call(self, found: Found) -> str:
        """Return the input as a person would type it."""

    def script(self, found: Found, set_up: Sequence[str]) -> str:
        """Return a program that prints the outcome, when it is run from the top of the repository."""

    def test(self, file: Version, draft: TestDraft, taken: set[str]) -> tuple[str, int, bytes] | None:
        """Return a new test's qualified name, the line before which it goes, and its text. Its name is not `taken`."""
