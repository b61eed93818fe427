"""Makes a `Language` of a grammar and a reader of tests."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import PurePosixPath

from couldfail.languages import trees
from couldfail.languages.reader import Reader
from couldfail.languages.tests import TestCase
from couldfail.languages.trees import Node, Tree


class TreeLanguage:
    """A language that is read, and not yet run or mutated."""

    def __init__(
        self,
        grammars: tuple[str, ...],
        reader: type[Reader],
        is_test_file: Callable[[PurePosixPath, Sequence[bytes]], bool],
        comment_counts: Callable[[Node], bool],
        defined_names: Callable[[Tree], Iterable[str]],
    ) -> None:
        self._grammars, self._reader = grammars, reader
        self._is_test_file, self._comment_counts, self._names = is_test_file, comment_counts, defined_names
        self._tests = lru_cache(maxsize=256)(self._read)

    def _read(self, data: bytes) -> list[TestCase] | None:
        tree = trees.parse(data, *self._grammars)
        try:
            return list(self._reader(tree).tests()) if tree else None
        except RecursionError:
            return None

    def is_test_file(self, path: PurePosixPath, versions: Sequence[bytes]) -> bool:
        return self._is_test_file(path, versions)

    def same_meaning(self, old: bytes, new: bytes) -> bool:
        return trees.same_meaning(old, new, self._grammars, self._comment_counts)

    def tests(self, data: bytes) -> list[TestCase] | None:
        return self._tests(data)

    def defined_names(self, data: bytes) -> set[str]:
        tree = trees.parse(data, *self._grammars)
        return set(self._names(tree)) - {""} if tree else set()

    def syntax_fault(self, data: bytes) -> None:
        """The grammar may lag the language, so its errors accuse nobody."""

    def outline(self, data: bytes) -> None:
        return None
