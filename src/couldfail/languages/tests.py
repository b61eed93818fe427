"""Tests as they are written, in terms that every language shares."""

import re
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property


class Strength(IntEnum):
    """How much an assertion rules out."""

    NONE = 0  # it holds whatever the code does
    SHAPE = 1  # truthy, not null, of a type, or raising anything at all
    PARTIAL = 2  # a bound, a part, a pattern or an inequality
    EXACT = 3  # equality, perhaps within a tolerance


@dataclass(frozen=True)
class Assertion:
    line: int
    text: str  # on one line, as a person would read it
    subject: str  # what it looks at, without layout
    expected: str  # what it compares that with; empty when there is nothing
    strength: Strength
    tolerance: float = 0.0
    swallowed: bool = False  # its failure would be caught, or never awaited
    column: int | None = None  # of its statement, where execution can be recorded
    encloses: range = range(0)  # the lines of the block that it expects to raise

    @cached_property
    def meaning(self) -> tuple[object, ...]:
        """A key that is equal for assertions that check the same. It ignores `self.`, `this.` and `await`."""
        sides = (re.sub(r"\b(self\.|this\.|await )", "", side) for side in (self.subject, self.expected))
        return *sides, self.strength, self.tolerance, self.swallowed


@dataclass(eq=False)
class TestCase:
    name: str  # with its classes or groups, joined by dots
    line: int
    end_line: int
    body: str  # equal for tests that differ only in name, layout and comments
    assertions: list[Assertion] = field(default_factory=list)  # those of the helpers that it calls too
    names: frozenset[str] = frozenset()  # the identifiers that it uses
    literals: frozenset[str] = frozenset()  # its strings and numbers, rows included
    rows: list[str] = field(default_factory=list)  # of its table, if it has one
    skip: str | None = None  # the marker that skips it or expects it to fail
    skip_is_conditional: bool = False
    focused: bool = False  # marked to run alone, which silences the others
    discoverable: bool = True  # False: it asserts, but has a name that the runner passes over
    redefined_at: int = 0  # the line of a later definition that takes its name, so that it never runs
    span: tuple[int, int] = (0, 0)  # of its body, in characters
    title: str = ""  # the last part of its name, where that may hold dots

    @property
    def short_name(self) -> str:
        return self.title or self.name.rpartition(".")[2]
