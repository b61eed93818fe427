"""Looks a change up in the map, to find the tests that it can affect, or why it may affect any."""

import builtins
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath

from couldfail.change import settings
from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.core.errors import UserError
from couldfail.engine.lab.affected.store import CodeMap
from couldfail.engine.runners.base import file_of
from couldfail.languages import measurable_of, parts_of
from couldfail.languages.base import Parts
from couldfail.probe.reads import IMPORT, LISTING, PRESENCE, PROGRAM, TEXT

_SETTINGS = re.compile(r"(^|/)(settings|config|conf|migrations)(/|\.py$)")
_PROSE = (".md", ".markdown", ".rst", ".adoc", ".txt")
# Code that finds definitions without naming them.
_REFLECTS = r"\b(getattr|hasattr|globals|vars|dir|getmembers|__subclasses__)\(|\.__dict__\b"

Reads = Callable[[str, bytes | None, bytes | None], bool]


class MayAffectAnyTest(Exception):
    """The whole suite has to run. The message names the edit that is the cause."""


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
        self.edited = self.drifted | {version.path for file in change.files for version in file.versions}

    def tests(self) -> list[str]:
        """Test ids, and files that stand for all their tests. Raises MayAffectAnyTest."""
        for path in sorted({version.path for file in self.change.files for version in file.versions}):
            self._place(path, self.change.read("old", path), None)
        for path in sorted(self.drifted):
            base = self.change.paths("old").get(path)
            if not base or base.oid != self.map.files.get(path) or not self.change.file(path):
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
        self._take_readers(path, is_added_or_gone=old is None or new is None)
        is_test = path in self.test_files or (role is Role.TEST and b"def test" in (new or old or b""))
        if is_test:
            self._take_file(path)
        if role is Role.CONFIG:
            self._place_settings(path, old, new)
        elif path.endswith(".py") and (is_test or (role is Role.SOURCE and not _SETTINGS.search(path))):
            self._place_module(path, known or _parts(path, old), new, is_new=old is None)
        elif not is_test and not (role is Role.DOC and self._is_read_only_by_python(path)):
            raise MayAffectAnyTest(f"{path} changed")

    def _place_settings(self, path: str, old: bytes | None, new: bytes | None) -> None:
        needs = [settings.dependencies(path, data) for data in (old, new)]
        if old == b"" or path in self.map.imported or self.reads(path, old, new) or needs[0] != needs[1]:
            raise MayAffectAnyTest(f"{path} changed")

    def _place_module(self, path: str, before: Parts | None, new: bytes | None, *, is_new: bool) -> None:
        after, is_source = parts_of(path, new or b""), self.change.role(path) is Role.SOURCE
        if before is None or after is None or (new is None and is_source):
            raise MayAffectAnyTest(f"{path} changed")
        if is_source:
            self._place_source(path, before, after, is_new=is_new)
            self._place_functions(path, before, after)
        elif _effects(before) != _effects(after):
            raise MayAffectAnyTest(f"{path} runs other code at import")

    def _is_read_only_by_python(self, path: str) -> bool:
        """Whether the probe would have seen any read of a doc. It misses those of programs and C libraries."""
        return PurePosixPath(path).suffix in (*_PROSE, "") and PROGRAM not in self.map.everywhere

    def _take_readers(self, path: str, *, is_added_or_gone: bool) -> None:
        """Select the tests that read a file as text, ask whether it exists, or list a folder above it."""
        folders = ["" if str(folder) == "." else str(folder) for folder in PurePosixPath(path).parents]
        # A folder is listed to find what is in it, and so on down to the first one that was not there.
        known = next((n for n, folder in enumerate(folders) if self._had_folder(folder)), len(folders) - 1)
        more = [path + PRESENCE, *(folder + LISTING for folder in folders[: known + 1])]
        for name in (path + TEXT, *(more if is_added_or_gone else ())):
            self._take_runners(name, f"{path} is read at import, in shared set-up or behind a cache")

    def _had_folder(self, folder: str) -> bool:
        prefix = f"{folder}/" if folder else ""
        sides = (self.map.files, self.change.paths("new"))
        return all(any(path.startswith(prefix) for path in side) for side in sides)

    def _take_runners(self, name: str, otherwise: str) -> None:
        if name in self.map.everywhere:
            raise MayAffectAnyTest(otherwise)
        self.numbers.update(self.map.runners.get(name, ()))

    def _take_function(self, path: str, name: str) -> None:
        self._take_runners(f"{path}::{name}", f"{name}() runs at import, in shared set-up or behind a cache")

    def _take_file(self, path: str) -> None:
        """Select a test file, and those that import it."""
        self.whole_files |= {path} | (self._naming(_module(path)) & self.test_files)

    def _place_source(self, path: str, before: Parts, after: Parts, *, is_new: bool) -> None:
        if is_new and not self._is_only_for_the_change(path):
            raise MayAffectAnyTest(f"{path} is new")
        added = after.others.keys() - before.others.keys()
        gone = before.others.keys() - after.others.keys()
        kept = [
            [(key, side.others[key]) for key in side.others if key not in added | gone]
            for side in (before, after)
        ]
        # What lies inside a new plain class comes with it.
        outermost = {key for key in added if "." + key.rpartition(".")[0] not in after.free_to_add & added}
        if (
            kept[0] != kept[1]
            or not outermost - ({"__doc__"} if is_new else set()) <= after.free_to_add
            or not all(key in before.imports or self._was_unused(key, before) for key in gone)
        ):
            raise MayAffectAnyTest(f"{path} {'runs code' if is_new else 'changed'} outside its functions")
        for key in () if is_new else sorted(outermost | (gone & before.imports)):
            self._take_lookups(
                path, key, is_added=key in added, is_import=key in before.imports | after.imports
            )

    def _place_functions(self, path: str, before: Parts, after: Parts) -> None:
        is_outside_functions = before.others != after.others or before.functions == after.functions
        if is_outside_functions and path not in self.map.collected:
            # Collection does not load the module, so only these tests show that it still loads.
            self.numbers.update(self.map.runners.get(path + IMPORT, ()))
        for name, digest in before.functions.items():
            if after.functions.get(name) != digest:
                self._take_function(path, name)
            if after.signatures.get(name, before.signatures[name]) != before.signatures[name]:
                word = name.rpartition(".")[2]  # whoever is handed the function may read its signature
                self._take_users(self._naming(word), rf"(?<![\"'])\b{word}\b(?!\s*[(=])")

    def _take_lookups(self, path: str, key: str, *, is_added: bool, is_import: bool) -> None:
        """A name has come or gone, so unchanged code that looks it up finds something else: a new definition
        hides a builtin, an inherited method or the default of a `getattr`."""
        owner, _, name = key.removeprefix(".").rpartition(".") if not is_import else ("", "", key[1:])
        name, module = name.partition(".")[0], _module(path)
        if name == "*":
            raise MayAffectAnyTest(f"{path} changed outside its functions")
        near = self._naming(module) | {path}
        stars = set(self.change.files_containing([f"{module} import *"], "*.py"))
        if owner:
            self._take_users(self._naming(name), rf"[.\"']{name}\b")
        else:
            # At import, code that names what is not defined fails, and any run shows that.
            hides = is_added and (
                hasattr(builtins, name) or b"import *" in (self.change.read("new", path) or b"")
            )
            self._take_users([path], rf"(?<![.\w]){name}\b", at_import=hides)
            self._take_users(stars, rf"(?<![.\w]){name}\b")
            pattern = rf"\b{module}(\.{name}\b|, *[\"']{name}[\"'])|\b{module} import .*\b{name}\b"
            self._take_users(near - {path}, pattern, at_import=False)
        if not is_import:
            self._take_users([path], _REFLECTS)
            subject = re.escape(owner or module)
            self._take_users(near, rf"({_REFLECTS})\s*{subject}\b|\b{subject}\.__dict__|__subclasses__")

    def _take_users(self, paths: Iterable[str], pattern: str, *, at_import: bool = True) -> None:
        """Select the tests of the code that matches. With `at_import`, a match outside functions may affect any."""
        for path in sorted(path for path in paths if path.endswith(".py")):
            language, data = measurable_of(path), self.change.read("new", path) or b""
            functions = language.functions_matching(data, pattern) if language else {""}
            role = self.change.role(path)
            if functions and path in self.test_files:
                self._take_file(path)
            if not functions or (role is not Role.SOURCE and path in self.test_files | self.edited):
                continue
            if ("" in functions and at_import) or role is not Role.SOURCE:
                raise MayAffectAnyTest(f"{path} uses a name whose meaning changed")
            for name in functions - {""}:
                self._take_function(path, name)

    def _was_unused(self, key: str, before: Parts) -> bool:
        """Whether a plain definition that is gone, or the class that held it, is named nowhere."""
        top = "." + key.lstrip(".").partition(".")[0]
        return any(
            name in before.free_to_add and not self._naming(name.rpartition(".")[2]) for name in (key, top)
        )

    def _naming(self, word: str) -> set[str]:
        return set(self.change.files_containing([word], as_words=True))

    def _is_only_for_the_change(self, path: str) -> bool:
        """Whether edited files import a new module, and it takes the place of no other. One that nothing
        imports may be one that a framework discovers."""
        module = _module(path)
        imports = re.compile(rb"(?m)^\s*(from|import) .*\b%b\b" % re.escape(module).encode())
        others = self._naming(module) - {path}
        importers = {other for other in others if imports.search(self.change.read("new", other) or b"")}
        if not importers or not importers <= self.edited:
            return False
        earlier = (self._mapped(other) or self.change.read("old", other) or b"" for other in importers)
        home = PurePosixPath(path.removesuffix("/__init__.py")).parent
        is_taken = f"{home}/__init__.py" not in self.change.paths("new") and (
            module in sys.stdlib_module_names
            or any(
                file.endswith((f"/{module}.py", f"/{module}/__init__.py"))
                for file in self.map.dependence.files
            )
        )
        return not is_taken and not any(map(imports.search, earlier))


def _module(path: str) -> str:
    pure = PurePosixPath(path)
    return pure.parent.name if pure.stem == "__init__" else pure.stem


def _parts(path: str, old: bytes | None) -> Parts | None:
    """Return the parts of an earlier version. Empty data may stand for one that git never held, so it tells nothing."""
    return Parts() if old is None else parts_of(path, old) if old else None


def _effects(parts: Parts) -> dict[str, str]:
    return {key: parts.others[key] for key in parts.effects}
