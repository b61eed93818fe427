"""Places a change on the map: the tests that it can affect, or why it may affect any."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath

from couldfail.change import settings
from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.errors import UserError
from couldfail.lab.affected.store import CodeMap
from couldfail.languages import language_of
from couldfail.languages.base import Measurable, Parts
from couldfail.runners.base import file_of

_SETTINGS = re.compile(r"(^|/)(settings|config|conf|migrations)(/|\.py$)")

Reads = Callable[[str, bytes | None, bytes | None], bool]


class Unplaced(Exception):
    """Says which edit may affect any test."""


class Placement:
    """Counts both the change and whatever else differs from the code that the map was made on."""

    def __init__(self, change: Change, code_map: CodeMap, reads: Reads) -> None:
        self.change = change
        self.map = code_map
        self.reads = reads
        self.numbers = set(code_map.unsure)
        self.whole_files: set[str] = set()
        self.test_files = {file_of(test) for test in code_map.tests}
        now = {path: entry.oid for path, entry in change.paths("new").items()}
        self.drifted = {
            path for path in now.keys() | code_map.files.keys() if now.get(path) != code_map.files.get(path)
        }

    def tests(self) -> list[str]:
        """Test ids, and files that stand for all their tests. Raises Unplaced."""
        changed = {version.path for file in self.change.files if not file.inert for version in file.versions}
        for path in sorted(changed):
            self._place(path, self.change.read("old", path), None)
        for path in sorted(self.drifted):
            is_base = path in self.change.paths("old") and self.change.paths("old")[
                path
            ].oid == self.map.files.get(path)
            if not is_base or not self.change.file(path):
                self._place(path, self._mapped(path), self.map.uncommitted.get(path))
        chosen = (self.map.tests[number] for number in sorted(self.numbers))
        files = sorted(path for path in self.whole_files if path in self.change.paths("new"))
        return [*(test for test in chosen if file_of(test) not in self.whole_files), *files]

    def _mapped(self, path: str) -> bytes | None:
        """A file as it was when the map was made. Empty when git never held that version."""
        try:
            return self.change.repository.blob(self.map.files[path]) if path in self.map.files else None
        except UserError:
            return b""

    def _place(self, path: str, old: bytes | None, known: Parts | None) -> None:
        role, new = self.change.role(path), self.change.read("new", path)
        if path in self.test_files or (role is Role.TEST and b"def test" in (new or old or b"")):
            self._take_file(path)
            if role is not Role.SOURCE:
                return
        elif role is Role.DOC:
            return
        if role is Role.CONFIG:
            needs = [settings.dependencies(path, data) for data in (old, new)]
            if old == b"" or self.reads(path, old, new) or needs[0] != needs[1]:
                raise Unplaced(f"{path} changed")
            return
        language = language_of(path)
        if role is not Role.SOURCE or not isinstance(language, Measurable) or _SETTINGS.search(path):
            raise Unplaced(f"{path} changed")
        before = known or (Parts() if old is None else language.parts(old) if old or not new else None)
        after = language.parts(new) if new is not None else None
        if before is None or after is None or (old is None and not self._is_imported_by_the_change(path)):
            raise Unplaced(f"{path} {'changed' if old is not None else 'is new'}")
        self._place_source(path, before, after, is_new=old is None)

    def _place_source(self, path: str, before: Parts, after: Parts, *, is_new: bool) -> None:
        for key in before.others.keys() | after.others.keys():
            is_free = (
                key in after.free_to_add
                if key not in before.others
                else key not in after.others
                and (key in before.free_to_remove or self._was_unused(key, before))
            )
            is_inside_new = (
                key not in before.others
                and "." + key.rpartition(".")[0] in after.free_to_add - before.others.keys()
            )
            if before.others.get(key) != after.others.get(key) and not (is_free or is_inside_new):
                raise Unplaced(f"{path} {'runs code' if is_new else 'changed'} outside its functions")
        for name, digest in before.functions.items():
            if after.functions.get(name) != digest:
                if f"{path}::{name}" in self.map.everywhere:
                    raise Unplaced(f"{name}() runs at import, in shared set-up or behind a cache")
                self.numbers.update(self.map.runners.get(f"{path}::{name}", ()))

    def _was_unused(self, key: str, before: Parts) -> bool:
        """Whether a plain definition that is gone, or the class that held it, is named nowhere."""
        top = "." + key.lstrip(".").partition(".")[0]
        return any(
            name in before.free_to_add and not self._naming(name.rpartition(".")[2]) for name in (key, top)
        )

    def _take_file(self, path: str) -> None:
        """A test file, and those that import it."""
        self.whole_files |= {path} | (self._naming(PurePosixPath(path).stem) & self.test_files)

    def _naming(self, word: str) -> set[str]:
        return set(self.change.holding([word], as_words=True))

    def _is_imported_by_the_change(self, path: str) -> bool:
        """A new module that nothing names may be one that a framework discovers."""
        pure = PurePosixPath(path)
        name = re.escape(pure.parent.name if pure.stem == "__init__" else pure.stem).encode()
        others = (
            self.change.read("new", other)
            for other in self.drifted | {f.path for f in self.change.files}
            if other != path
        )
        return any(re.search(rb"(?m)^\s*(from|import) .*\b%b\b" % name, data or b"") for data in others)
