"""Finds where the product uses a name or a module. Whatever may be a use counts as one."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.core.text import decode_leniently
from couldfail.languages.names import (
    DEFAULT_EXPORT,
    WHOLE_MODULE,
    Definition,
    Import,
    Names,
    module_path,
    reader_of,
)

MOST_FILES = 60  # a word that is in more files than this is taken to be used
_LOCK_FILE = re.compile(r"[.-]lock(\.\w+)?$")


class Use(NamedTuple):
    path: str
    is_registration: bool = False  # it is handed to something, as to a table, and not called


class Product:
    """All of the snapshot but its tests and docs."""

    def __init__(self, change: Change) -> None:
        self.change = change
        self.names, self._holding = cache(self._read), cache(self._search)
        self._changed = [file.path for file in change.files if file.new and self.has(file.path)]

    def has(self, path: str) -> bool:
        is_product = self.change.role(path) in (Role.SOURCE, Role.CONFIG)
        return is_product and not _LOCK_FILE.search(path)

    def text(self, path: str) -> str:
        return decode_leniently(self.change.read("new", path) or b"")

    def _read(self, path: str) -> Names | None:
        reader = reader_of(path)
        return reader.read(path, self.change.read("new", path) or b"") if reader else None

    def _search(self, word: str) -> list[str]:
        return self.change.files_containing([word], as_words=True)

    def elsewhere(self, word: str, role: Role) -> list[str]:
        """The tests, or the docs, that hold a word."""
        return [path for path in self._holding(word) if self.change.role(path) is role]

    def containing(self, texts: Sequence[str]) -> list[str]:
        return list(filter(self.has, self.change.files_containing(texts)))

    def _candidates(self, word: str) -> Iterator[str]:
        """The files that hold a word. The changed ones come first, as they mostly settle it with no search."""
        yield from (path for path in self._changed if word in self.text(path))
        yield from (path for path in self._holding(word) if path not in self._changed and self.has(path))

    def use_of(self, path: str, definition: Definition) -> Use | None:
        if definition.is_default:
            return self._use_in(path, path, definition) or self.use_of_module(path)
        for number, other in enumerate(self._candidates(definition.name)):
            if use := Use(other) if number > MOST_FILES else self._use_in(other, path, definition):
                return use
        return None

    def _use_in(self, user: str, path: str, definition: Definition) -> Use | None:
        name, names, reader = definition.name, self.names(user), reader_of(user)
        if not names or not reader:  # a template, a manifest, or code that cannot be read
            return Use(user) if re.search(rf"\b{re.escape(name)}\b", self.text(user)) else None
        is_home = user == path
        taken = [each for each in names.imports if each.name == name]
        is_shadowed = not is_home and any(each.name == name and not each.owner for each in names.definitions)
        mentions = [
            mention
            for local in {name, *(each.local for each in taken)}
            for mention in names.mentions_of(local)
            if not (is_home and definition.spans(mention.line))
            and (mention.is_member or not (is_shadowed or definition.owner))
            # What a file adds to its own router, as by `router.get(...)`, does not mount it.
            and not (is_home and definition.kind == "value" and mention.use == "member")
        ]
        if mentions:
            return Use(user, any(mention.use == "value" for mention in mentions))
        strings = [text for text, line in names.strings if not (is_home and definition.spans(line))]
        is_looked_up = name in strings and any(map(names.mentions_of, reader.LOOKS_UP_NAMES))
        spelled = re.compile(rf"^[\w.]+[.:]{re.escape(name)}$|\b{re.escape(name)}\(")
        is_renamed = any(each.is_passed_on and each.local != name for each in taken)
        return Use(user) if is_looked_up or is_renamed or any(map(spelled.search, strings)) else None

    def importers(self, path: str) -> Iterator[tuple[str, Names, Import]]:
        for user in self._candidates(module_path(path).name or "index"):
            if user != path and (names := self.names(user)) and (reader := reader_of(user)):
                yield from (
                    (user, names, each) for each in names.imports if reader.leads_to(user, each, path)
                )

    def use_of_module(self, path: str, *, loading_is_enough: bool = False) -> Use | None:
        """A file that imports a module and uses what it gets, or that names it in a string."""
        for user, names, imported in self.importers(path):
            if loading_is_enough or not imported.local or names.mentions_of(imported.local):
                return Use(user, is_registration=True)
            if imported.is_passed_on and self._is_used_by_name(imported.local):
                return Use(user)
        return self._string_naming(path)

    def _string_naming(self, path: str) -> Use | None:
        module = module_path(path)
        stem, folder = re.escape(module.name), re.escape(module.parent.name)
        spelled = re.compile(rf"\b{folder}[./]{stem}\b|(^|[\s\"'/]){stem}(:\w|\.\w+\b)|-m {stem}\b")
        for user in self._candidates(module.name or "index"):
            names = self.names(user)
            modules = {each.module for each in names.imports} if names else set()
            texts = [text for text, _ in names.strings if text not in modules] if names else [self.text(user)]
            if user != path and any(map(spelled.search, texts)):
                return Use(user)
        return None

    def is_used_without_import(self, path: str, definition: Definition) -> bool:
        """As by a script that shares the page's globals, or by a tag that a bundler resolves."""
        if definition.purpose == "component" and definition.is_default:
            words = re.findall(r"[A-Za-z][a-z0-9]*", definition.name)
            tags = ["<" + "".join(map(str.capitalize, words)), "<" + "-".join(words).lower()]
            return any(user != path for user in self.containing(tags))
        return (
            not definition.is_default and definition.kind != "value" and bool(self.use_of(path, definition))
        )

    def _is_used_by_name(self, name: str) -> bool:
        read = map(self.names, self._candidates(name))
        return name == DEFAULT_EXPORT or any(not names or names.mentions_of(name) for names in read)

    def is_searched(self, path: str) -> bool:
        """Whether code looks through a module's names at run time, as by `getattr(module, name)`."""
        own, reader = self.names(path), reader_of(path)
        if own and reader and any(map(own.mentions_of, reader.LOOKS_UP_NAMES - {"getattr"})):
            return True
        has_default = bool(own and any(each.is_default for each in own.definitions))
        return not has_default and any(
            not imported.local or any(each.use == "value" for each in names.mentions_of(imported.local))
            for _, names, imported in self.importers(path)
            if imported.name in (WHOLE_MODULE, module_path(path).name)
        )

    def is_in_a_loaded_folder(self, path: str) -> bool:
        """Whether code imports whatever it finds in a module's folder, or in one above it."""
        reader, folders = reader_of(path), posixpath.dirname(path).split("/")[-2:]
        named = re.compile(rf"\b({'|'.join(re.escape(each) for each in folders if each != 'src')})\b")
        return any(
            posixpath.dirname(loader) == posixpath.dirname(path) or named.search(self.text(loader))
            for loader in self.containing(reader.LOADS_A_FOLDER if reader else ())
            if reader_of(loader) is reader
        )
