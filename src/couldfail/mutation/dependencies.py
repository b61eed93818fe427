"""Digests all that a mutant's outcome can depend on.

The files under work are taken function by function. An edit to any other file alters every digest.
"""

import re
from collections.abc import Collection
from functools import cache, cached_property

from couldfail.change.roles import Role
from couldfail.lab.experiments import Lab
from couldfail.lab.surroundings import digest
from couldfail.languages import language_of
from couldfail.languages.base import Function, Measurable
from couldfail.mutation.plan import Mutant

_WORD = re.compile(r"\w+")
_DYNAMIC = {
    "getattr",
    "globals",
    "vars",
    "eval",
    "exec",
    "attrgetter",
    "methodcaller",
    "__dict__",
    "inspect",
    "dir",
}
_NAMES_ALONE = re.compile(r"(?ms)^(?:from \S+ import \(.*?\)|__all__ = [\[(].*?[\])]|(?:from|import) [^\n]*)")


def _words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text))


class Dependencies:
    def __init__(self, lab: Lab, stamp: str) -> None:
        self.lab, self.change = lab, lab.change
        self.functions: dict[str, Function] = {}  # by `path::name`
        self._calls: dict[str, frozenset[str]] = {}
        self._texts: dict[str, str] = {}
        self._always: set[str] = set()  # those that can be entered without being named
        self._file_words = cache(lambda path: _words(_NAMES_ALONE.sub("", self._text(path))))
        self._written = cache(self._read_tests)
        self._of_tests = cache(self._digest)
        outside = {path: self._split(path) for path in self.change.edits}
        own = {test.file for test in lab.suite.tests.values()} - outside.keys()
        apart = {path for path in own if self.change.file(path) and not self._is_imported(path, own)}
        others = [
            (path, outside.get(path) or entry.oid)
            for path, entry in self.change.paths("new").items()
            if path not in apart
            and not (
                path.endswith((".md", ".rst")) and path not in own and self.change.role(path) is Role.DOC
            )
        ]
        self._common = digest(stamp, others)

    def _text(self, path: str) -> str:
        return (self.change.read("new", path) or b"").decode(errors="replace")

    def _is_imported(self, path: str, test_files: Collection[str]) -> bool:
        stem = path.rpartition("/")[2].partition(".")[0]
        found = self.change.repository.ask(
            "grep", "-l", "-z", "-w", "-F", "-e", stem, self.change.snapshot, "--", "*.py"
        )
        return any(row.partition(":")[2] not in ("", path) for row in (found or "").split("\0"))

    def _split(self, path: str) -> str | None:
        """Take in a file's functions, and give a digest of the rest of it."""
        language, data = language_of(path), self.change.read("new", path) or b""
        if (
            not isinstance(language, Measurable)
            or not (outline := language.outline(data))
            or not (parts := language.parts(data))
        ):
            return None
        rest = self._text(path)
        for function in (function for function in outline.functions if not function.outer):
            name = f"{path}::{function.name}"
            self.functions[name], rest = function, rest.replace(function.text, "", 1)
            self._texts[name] = self._texts.get(name, "") + function.text
            self._calls[name] = _words(self._texts[name])
            is_decorated = re.search(r"(?m)^\s*@(?!(static|class)method)", function.text)
            if function.name.endswith("__") or is_decorated:
                self._always.add(name)
        named = _words(_NAMES_ALONE.sub("", rest))  # as in a table of handlers
        self._always |= {name for name, f in self.functions.items() if f.name.rpartition(".")[2] in named}
        return digest(parts.others, rest.split())

    def _read_tests(self, path: str) -> dict[str, frozenset[str]]:
        language = language_of(path)
        return (
            {test.name: test.names for test in language.tests(self.change.read("new", path) or b"") or ()}
            if language
            else {}
        )

    @cached_property
    def _entered(self) -> dict[str, set[str]]:
        by_test: dict[str, set[str]] = {}
        for name, tests in self.lab.suite.entries.tests.items() if self.lab.suite.entries else ():
            for test in tests:
                by_test.setdefault(test, set()).add(name)
        return by_test

    def _reachable(self, tests: tuple[str, ...]) -> Collection[str]:
        """What the tests entered, and whatever that names, since a mutant can take a branch that they did not."""
        entries = self.lab.suite.entries
        if not entries or not tests:
            return self.functions
        entered = entries.everywhere.union(*(self._entered.get(test, ()) for test in tests))
        found = {name for name in self.functions if name in entered} | self._always
        files = {name.partition("::")[0] for name in entered} - self.change.edits.keys()
        results = [self.lab.suite.tests[test] for test in tests]
        words = set[str]().union(*map(self._file_words, files - {result.location.path for result in results}))
        for result in results:
            words |= self._written(result.location.path).get(result.function) or _words(
                self._text(result.file)
            )
        while True:
            words = words.union(*(self._calls[name] for name in found))
            more = {name for name, f in self.functions.items() if f.name.rpartition(".")[2] in words} - found
            if words & _DYNAMIC or not more:
                return self.functions if words & _DYNAMIC else found
            found |= more

    def _digest(self, tests: tuple[str, ...]) -> str:
        paths, results = self.change.paths("new"), self.lab.suite.tests
        files = sorted({results[test].file for test in tests or results})
        code = [(name, self._texts[name]) for name in sorted(self._reachable(tests))]
        return digest(self._common, tests, [paths.get(file) for file in files], code)

    def of(self, tests: Collection[str]) -> str:
        """For an outcome that these tests decide. With none, any test may."""
        return self._of_tests(tuple(sorted(tests)))

    def identity(self, mutant: Mutant) -> str:
        """The same when other functions are edited."""
        function = mutant.function
        while function and function.outer:
            function = function.outer
        if not function or f"{mutant.path}::{function.name}" not in self.functions:
            return mutant.id
        lines = mutant.mutation.data.splitlines()[function.line - 1 : function.end_line + 1]
        return digest(mutant.path, function.name, function.text, mutant.mutation.line - function.line, lines)
