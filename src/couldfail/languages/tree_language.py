"""Builds a `Measurable` language from an ast-grep grammar, a `Dialect` and a `Reader` of tests."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import PurePosixPath

from couldfail.core.text import decode_source
from couldfail.languages import trees
from couldfail.languages.base import Function, MeasurableDefaults, Mutation, Outline, Statement
from couldfail.languages.measuring import mutations, outline
from couldfail.languages.measuring.dialect import Dialect
from couldfail.languages.measuring.tampering import TreeTampering
from couldfail.languages.reader import Reader
from couldfail.languages.tests import TestCase
from couldfail.languages.trees import Node, Tree


class TreeLanguage(MeasurableDefaults):
    def __init__(
        self,
        grammars: tuple[str, ...],
        reader: type[Reader],
        is_test_file: Callable[[PurePosixPath, Sequence[bytes]], bool],
        comment_counts: Callable[[Node], bool],
        defined_names: Callable[[Tree], Iterable[str]],
        dialect: Dialect,
    ) -> None:
        self._dialect = dialect
        self.tampering = TreeTampering(grammars, dialect, self.tests)
        self._outlines = lru_cache(maxsize=256)(self._outline)
        self._grammars, self._reader = grammars, reader
        self._is_test_file, self._comment_counts, self._names = is_test_file, comment_counts, defined_names
        self._tests = lru_cache(maxsize=256)(self._read)

    def parse(self, data: bytes) -> Tree | None:
        return trees.parse(data, *self._grammars)

    def _read(self, data: bytes) -> list[TestCase] | None:
        tree = self.parse(data)
        return list(self._reader(tree).tests()) if tree else None

    def screen(self, data: bytes) -> None:
        trees.screen(data, *self._grammars)

    def is_test_file(self, path: PurePosixPath, versions: Sequence[bytes]) -> bool:
        return self._is_test_file(path, versions)

    def has_inline_tests(self, data: bytes) -> bool:
        return self._dialect.test_marker is not None and self._dialect.test_marker in data

    def same_meaning(self, old: bytes, new: bytes) -> bool:
        return trees.same_meaning(old, new, self._grammars, self._comment_counts)

    def tests(self, data: bytes) -> list[TestCase] | None:
        return self._tests(data)

    def defined_names(self, data: bytes) -> set[str]:
        tree = self.parse(data)
        return set(self._names(tree)) - {""} if tree else set()

    def syntax_fault(self, data: bytes) -> None:
        """Never report one: the grammar may be older than the language, so its errors may be false."""

    def _outline(self, data: bytes, disregarded: frozenset[int]) -> Outline | None:
        tree = self.parse(data)
        return outline.outline(tree, self._dialect, disregarded) if tree else None

    def outline(self, data: bytes, disregarded: frozenset[int] = frozenset()) -> Outline | None:
        return self._outlines(data, disregarded)

    def mutations(self, data: bytes, statement: Statement, was: Statement | None) -> Iterator[Mutation]:
        return mutations.mutations(data, statement, was, self._dialect)

    def empty(self, data: bytes, function: Function) -> Mutation | None:
        return mutations.empty(data, function, self._dialect)

    def without_effects(self, data: bytes, function: Function) -> Mutation | None:
        return mutations.without_effects(data, function, self._dialect)

    def _split(self, data: bytes) -> tuple[str, str] | None:
        """A source file with its inline tests blanked, and those tests."""
        if not (tree := self.parse(data)):
            return None
        code, spans = tree.text, self._dialect.test_spans(tree)
        for start, end in reversed(spans):
            code = code[:start] + "\n" * code.count("\n", start, end) + code[end:]
        return code, "\n".join(tree.text[start:end] for start, end in spans)

    def changed_inline_tests(self, old: bytes, new: bytes) -> list[str]:
        if not (self.has_inline_tests(old) or self.has_inline_tests(new)):
            return []
        before, after = (self._split(data) or ("", "") for data in (old, new))
        return ["tests"] if before[1] != after[1] else []

    def with_inline_tests(self, code: bytes, tests: bytes) -> bytes:
        if not (self.has_inline_tests(code) or self.has_inline_tests(tests)):
            return code
        own, other = self._split(code), self._split(tests)
        return f"{own[0].rstrip()}\n\n{other[1]}\n".encode() if own and other and own[1] != other[1] else code

    def planted(self, data: bytes, test: TestCase) -> bytes | None:
        text, (start, end) = decode_source(data), test.span
        if not (failure := self._dialect.failure(text[:start])) or test.skip:
            return None
        if text[start] == "{":
            return f"{text[: start + 1]} {failure} {text[start + 1 :]}".encode()
        is_an_arrow = text[:start].rstrip().endswith("=>")
        return (
            f"{text[:start]}{{ {failure} return {text[start:end]} }}{text[end:]}".encode()
            if is_an_arrow
            else None
        )
