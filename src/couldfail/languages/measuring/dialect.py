"""What differs between the languages whose statements look like C's."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar

from couldfail.languages.trees import Node, Tree

PLANTED = "couldfail planted this failure"
Span = tuple[int, int]


class Dialect(ABC):
    """One language's names for its syntax. The class variables hold ast-grep node kinds, or patterns."""

    containers: ClassVar[tuple[str, ...]]  # whose children are statements
    functions: ClassVar[tuple[str, ...]]
    holders: ClassVar[tuple[str, ...]] = ()  # whose body may be one statement or expression, without braces
    passed_over: ClassVar[re.Pattern[str]]  # children of a container that do nothing by themselves
    declarations: ClassVar[re.Pattern[str]]
    compounds: ClassVar[tuple[str, ...]]  # `a += b`
    constants: ClassVar[tuple[str, ...]]
    branches: ClassVar[tuple[str, ...]]  # `if`
    cases: ClassVar[tuple[str, ...]]  # of a switch or a match
    pairs: ClassVar[tuple[str, ...]]  # of a table: a key, then a value
    raises: ClassVar[re.Pattern[str]]
    logs: ClassVar[re.Pattern[str]]
    sniffs: ClassVar[re.Pattern[str]]
    switched_off: ClassVar[str] = "if false {{ {} }}"
    test_marker: ClassVar[bytes | None] = None  # what a source file with inline tests must contain
    crash: str | None = None  # a statement that compiles in any function
    skew: str | None = None  # a function that makes any value slightly wrong
    nothing: str | None = None  # a value that fits any type

    def test_spans(self, tree: Tree) -> list[Span]:
        """The inline tests of a source file."""
        return []

    def embedded(self, tree: Tree) -> Iterable[tuple[Node, bool]]:
        """The statements and functions that stand within markup. True marks a function."""
        return ()

    def logic(self, tree: Tree) -> Tree:
        """The tree, whose plain text leaves out what needs no test, such as types."""
        return tree

    def is_bare(self, function: Node) -> bool:
        """Whether a function has no logic that a test could be expected to notice."""
        return False

    def own_variables(self, function: Node) -> list[str]:
        """The names that can be changed throughout a function with no effect, in the order of declaration."""
        return []

    def name(self, function: Node) -> str:
        """A function's name. Empty for a callback that counts as part of the function around it."""
        return function.word("name")

    def owner(self, function: Node) -> str:
        """The name of the class or type that a function belongs to."""
        return ""

    @abstractmethod
    def early_return(self, function: Node) -> str | None:
        """A statement that leaves at once, and keeps the rest compiling."""

    @abstractmethod
    def failure(self, before: str) -> str | None:
        """A statement that fails a test. `before` is the text up to the test's body."""
