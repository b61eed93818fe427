"""What a language tells the rest of couldfail about a file."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from typing import Literal, NamedTuple, Protocol, runtime_checkable

from couldfail.languages.tests import TestCase


class Spot(NamedTuple):
    """The line and column where a statement starts. A run reports executed statements by this position."""

    line: int
    column: int


# logic: computes or decides. declaration: imports, definitions and other scaffolding.
# error: a raise, or part of a handler. arid: logging, and code that is not meant to run under test.
Kind = Literal["logic", "declaration", "error", "arid"]


@dataclass(eq=False)
class Statement:
    """A simple statement, or the header of a compound one."""

    spot: Spot
    line: int
    end_line: int
    describe: Callable[[], str] = field(repr=False)
    kind: Kind
    function: "Function | None"
    node: object = field(repr=False)  # the language's own
    show: Callable[[], str] = field(default=str, repr=False)

    @cached_property
    def code(self) -> str:
        """The statement's text on one line, without comments or nested statements. Empty for a definition."""
        return self.show()

    @cached_property
    def key(self) -> str:
        """Equal for statements that mean the same at the same nesting."""
        return self.describe()


@dataclass(eq=False)
class Function:
    """A function or method of a source file."""

    name: str  # qualified within its file
    line: int
    end_line: int
    text: str = field(repr=False)
    signature: str
    outer: "Function | None"
    node: object = field(repr=False)
    cosmetic: bool = False  # no test is expected to notice what it does
    is_guard: bool = False  # it gives no result, and may raise
    is_bare: bool = False  # it is cosmetic only for having no logic, such as plain markup
    is_handler: bool = False  # of an event, in markup
    stands_for: str = ""  # of a handler in markup that only names a function: that name
    body: list[Statement] = field(default_factory=list, repr=False)  # without nested functions' bodies
    # Equal for two versions that differ only in the names of their own variables. Empty: that cannot be told.
    nameless: Callable[[], str] = field(default=str, repr=False)

    @property
    def entry(self) -> Spot:
        return self.body[0].spot


class Pragma(NamedTuple):
    """A comment that takes code out of coverage."""

    line: int
    place: str  # `def NAME` when it covers a whole function, or else the function that it stands in
    code: str  # what it covers


@dataclass
class Outline:
    """A source file's statements and functions, in terms that every language shares."""

    statements: list[Statement]
    functions: list[Function]
    generated: str = ""  # the comments at its top, from the line that calls the file generated
    pragmas: list[Pragma] = field(default_factory=list)


@dataclass(frozen=True)
class Swap:
    """The source of one mutated function, which a running test process can compile in place of the
    original."""

    source: str
    after_line: int  # lines after this one have moved down by `shift`
    shift: int


@dataclass(frozen=True)
class Mutation:
    """One mutant of a file.

    It is built on demand, so that many mutants of a large file take little memory.
    """

    operator: str
    description: str
    line: int
    build: Callable[[], bytes] = field(repr=False)
    build_swap: Callable[[], Swap] | None = field(default=None, repr=False)
    fallback: "Mutation | None" = (
        None  # should this one not compile: one that shows whether the code runs at all
    )
    removed: tuple[Statement, ...] = field(
        default=(), repr=False
    )  # when it removes all of a function's effects
    start: int = -1  # of the edit, in characters, when it alters one statement

    @classmethod
    def of(cls, operator: str, description: str, line: int, data: bytes, start: int = -1) -> "Mutation":
        return cls(operator, description, line, lambda: data, start=start)

    @property
    def data(self) -> bytes:
        """The whole mutated file."""
        return self.build()

    @property
    def swap(self) -> Swap | None:
        return self.build_swap() if self.build_swap else None


@dataclass
class Parts:
    """Digests of a source file's functions, and of everything else in it, by name."""

    functions: dict[str, str] = field(default_factory=dict)
    others: dict[str, str] = field(default_factory=dict)
    free_to_add: set[str] = field(default_factory=set)  # others that affect only code that names them
    imports: set[str] = field(default_factory=set)  # others that are imports
    effects: set[str] = field(default_factory=set)  # others that may change something outside the file
    signatures: dict[str, str] = field(default_factory=dict)  # by function, with their annotations


class SyntaxFault(NamedTuple):
    line: int
    message: str


class Language(Protocol):
    """What couldfail can ask about a file in any language. Each method takes the file's content."""

    def has_inline_tests(self, data: bytes) -> bool:
        """Whether `tests` may find some in this source file."""

    def screen(self, data: bytes) -> None:
        """Raises PastLimit for a file that is too large or too deep to read."""

    def is_test_file(self, path: PurePosixPath, versions: Sequence[bytes]) -> bool:
        """Whether a file outside the test folders holds tests. `versions`, its contents, may be empty."""

    def same_meaning(self, old: bytes, new: bytes) -> bool:
        """Whether two versions of a file are certain to behave alike, as when only comments differ."""

    def tests(self, data: bytes) -> list[TestCase] | None:
        """The tests in a file, inline ones included. None when it cannot be parsed."""

    def defined_names(self, data: bytes) -> set[str]:
        """The functions, classes, parameters, fields and constants that a source file defines."""

    def syntax_fault(self, data: bytes) -> SyntaxFault | None: ...

    def outline(self, data: bytes, disregarded: frozenset[int] = frozenset()) -> Outline | None:
        """The file's statements and functions; None when it cannot be parsed.

        Coverage pragmas on the `disregarded` lines have no effect.
        """


@runtime_checkable
class Measurable(Language, Protocol):
    """A language whose code can be run and mutated, as well as read."""

    def parts(self, data: bytes) -> Parts | None:
        """None when the file cannot be parsed, or the language has no map of affected tests."""

    def functions_matching(self, data: bytes, pattern: str) -> set[str]:
        """The functions with a line that matches. "" stands for code outside them, or for "cannot tell"."""

    def places_showing_set_order(self, files: Mapping[str, bytes]) -> set[tuple[str, str]]:
        """The files and functions whose results may depend on the order of a hashed set; "" for a file's top level."""

    def doctests(self, data: bytes) -> dict[str, list[str]]:
        """The lines of the `>>>` examples in each function or class. The module's own are under ""."""

    def changed_inline_tests(self, old: bytes, new: bytes) -> list[str]:
        """The names of the inline tests that differ between two versions of a source file."""

    def with_inline_tests(self, code: bytes, tests: bytes) -> bytes:
        """One version of a source file, carrying the inline tests of another."""

    def mutations(self, data: bytes, statement: Statement, was: Statement | None) -> Iterator[Mutation]:
        """The mutants of a statement, the most informative first. `was` is the statement that it replaced."""

    def empty(self, data: bytes, function: Function) -> Mutation | None: ...

    def without_effects(self, data: bytes, function: Function) -> Mutation | None:
        """The function with its writes, sends and state changes removed. None when it has none."""


@runtime_checkable
class Plantable(Protocol):
    """A language in which a failure is planted by editing the test."""

    def planted(self, data: bytes, test: TestCase) -> bytes | None: ...


class MeasurableDefaults:
    """The cautious answers to the questions of `Measurable` that a language need not support."""

    def parts(self, data: bytes) -> Parts | None:
        return None

    def functions_matching(self, data: bytes, pattern: str) -> set[str]:
        return {""}

    def places_showing_set_order(self, files: Mapping[str, bytes]) -> set[tuple[str, str]]:
        return set()

    def doctests(self, data: bytes) -> dict[str, list[str]]:
        return {}
