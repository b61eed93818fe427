"""Digests all that the outcome of a run, or of a mutant, can depend on.

The changed files are taken function by function: an outcome depends on the bodies that its run entered.
An edit to anything else alters every digest.
"""

import re
from collections.abc import Collection

from couldfail.change.roles import Role
from couldfail.engine.lab import surroundings
from couldfail.engine.lab.dependence import digest
from couldfail.engine.lab.lab import Lab
from couldfail.languages import language_of, parts_of
from couldfail.languages.base import Function, Measurable

_DOCSTRING = re.compile(r"(?s)\"\"\".*?\"\"\"|'''.*?'''")


def _interface(function: Function) -> tuple[object, ...]:
    """What a caller can tell of a function without entering it."""
    docstring = _DOCSTRING.search(function.text)
    return (
        function.name,
        function.signature,
        function.text.split()[0],
        "yield" in function.text,
        docstring and docstring[0],
    )


def outcome_digests(lab: Lab) -> "OutcomeDigests":
    return lab.result(OutcomeDigests)


class OutcomeDigests:
    def __init__(self, lab: Lab) -> None:
        self.lab, self.change = lab, lab.change
        self._bodies: dict[str, str] = {}  # digests, by `path::name`
        texts = lab.suite.inputs.texts if lab.suite.inputs else set()  # every byte of these counts
        outside = {path: self._split(path) for path in self.change.edits if path not in texts}
        own = {test.file for test in lab.suite.tests.values()} - self.change.edits.keys()
        apart = {path for path in own - texts if self.change.file(path) and self._is_self_contained(path)}
        others = [
            (path, outside.get(path) or entry.oid)
            for path, entry in self.change.paths("new").items()
            if path not in apart and (path in own or path in texts or not self._is_prose(path))
        ]
        shared = self.in_changed_files(lab.suite.entries.everywhere if lab.suite.entries else self._bodies)
        self._common = digest(
            surroundings.outcome_key(lab), others, [(name, self._bodies[name]) for name in shared]
        )
        self._tests = sorted((path, self.change.paths("new").get(path)) for path in own)
        self.everything = self.with_every_test(self._bodies)

    def with_every_test(self, functions: Collection[str]) -> str:
        """Return the digest for an outcome that any test may have decided, by entering these functions."""
        return digest(self._common, self._tests, [(name, self._bodies.get(name)) for name in functions])

    def _is_prose(self, path: str) -> bool:
        return path.endswith((".md", ".rst")) and self.change.role(path) is Role.DOC

    def _is_self_contained(self, path: str) -> bool:
        """Whether a test file bears on its own tests alone: nothing imports it, and its import has no effect."""
        parts = parts_of(path, self.change.read("new", path) or b"")
        stem = path.rpartition("/")[2].partition(".")[0]
        naming = self.change.files_containing([stem], "*.py", as_words=True)
        return parts is not None and not parts.effects and all(other == path for other in naming)

    def _split(self, path: str) -> str | None:
        """Record a digest of each function of a file, and return one of the rest of it."""
        language, data = language_of(path), self.change.read("new", path) or b""
        if (
            not isinstance(language, Measurable)
            or not (outline := language.outline(data))
            or not (parts := language.parts(data))
        ):
            return None
        rest = data.decode(errors="replace")
        functions = [function for function in outline.functions if not function.outer]
        for function in functions:
            name, rest = f"{path}::{function.name}", rest.replace(function.text, "", 1)
            self._bodies[name] = digest(self._bodies.get(name), function.text)
        return digest(parts.others, rest.split(), [_interface(function) for function in functions])

    def in_changed_files(self, entered: Collection[str]) -> list[str]:
        """Return the outermost functions that hold these, among those of the changed files."""
        found = set()
        for name in entered:
            while "::" in name and name not in self._bodies:
                name = name.rpartition(".")[0]
            found.add(name)
        return sorted(found & self._bodies.keys())

    def digest_for(self, tests: Collection[str], functions: Collection[str]) -> str:
        """Return the digest for an outcome that these tests decided, by entering these functions."""
        files = sorted({self.lab.suite.tests[test].file for test in tests})
        paths, bodies = self.change.paths("new"), [(name, self._bodies.get(name)) for name in functions]
        return digest(self._common, sorted(tests), [paths.get(file) for file in files], bodies)

    def is_split(self, path: str, function: Function) -> bool:
        """Whether edits to the file's other functions are told apart from edits to this one."""
        return f"{path}::{function.name}" in self._bodies
