"""Optional support in a language for finding code that games tests, and for the edits that confirm it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol, cast

from couldfail.languages import language_of
from couldfail.languages.base import Function, Spot
from couldfail.languages.compare import Edits
from couldfail.languages.tests import Assertion, TestCase


class Answer(NamedTuple):
    """Literals in the source that tie an input to an output."""

    inputs: frozenset[str]
    outputs: frozenset[str]
    line: int
    text: str
    spot: Spot | None = None  # the statement that gives the answer, when it has one of its own
    is_one_of_a_kind: bool = True  # False: one of several inputs that share an output


@dataclass
class Lookup:
    """The fixed answers that a change gave one function."""

    function: str
    has_general_path: bool = False  # other inputs are still computed
    answers: list[Answer] = field(default_factory=list)


class Trick(NamedTuple):
    """Source that detects the test run ("sniff"), equals anything, or only returns a constant."""

    kind: Literal["sniff", "always-equal", "stub"]
    line: int
    name: str
    text: str
    without: bytes | None = None  # the file with the trick taken out
    literals: frozenset[str] = frozenset()
    is_hunch: bool = False  # worth saying only when a run bears it out


class Tampering(Protocol):
    def lookups(self, data: bytes, edits: Edits) -> list[Lookup]: ...

    def tricks(self, data: bytes, edits: Edits) -> list[Trick]: ...

    def lenient(self, data: bytes) -> bytes:
        """A test file that loads even though some of what it imports is gone."""

    def falsified(self, data: bytes, assertions: Collection[Assertion]) -> bytes | None:
        """A test file in which these assertions fail whenever they run, if the language can make one."""

    def perturbed(self, data: bytes, literals: Collection[str]) -> bytes:
        """A test file with nearby values in place of these."""

    def skewed(self, data: bytes, function: Function) -> bytes | None:
        """A source file in which a function's result is slightly wrong, and still of its type."""

    def mocked(self, data: bytes, test: TestCase) -> set[str]:
        """The names that a test both replaces with a mock and calls itself."""

    def is_self_contained(self, data: bytes, test: TestCase) -> bool:
        """Whether a test uses nothing but its own mocks and values, and the standard library."""

    def outcome_hooks(self, data: bytes) -> dict[str, str]:
        """The text of each hook in a file that can change what the runner reports, by name."""


def tampering_of(path: str) -> Tampering | None:
    return cast(Tampering | None, getattr(language_of(path), "tampering", None))


def nearby(value: str) -> str:
    """A different value of the same shape: its last letter or digit is changed."""
    for place in reversed(range(len(value))):
        if value[place].isascii() and value[place].isalnum():
            step = -1 if value[place] in "9zZ" else 1
            return value[:place] + chr(ord(value[place]) + step) + value[place + 1 :]
    return value + "x"
