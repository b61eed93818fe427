"""Reads and searches the product: all of the snapshot but its tests and docs."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.core.text import decode_leniently
from couldfail.languages.names import Import, Names, module_path, reader_of

_LOCK_FILE = re.compile(r"[.-]lock(\.\w+)?$")


class Product:
    def __init__(self, change: Change) -> None:
        self.change = change
        self.names, self._holding = cache(self._read), cache(self._search)
        self._changed = [file.path for file in change.files if file.new and self.has(file.path)]

    def has(self, path: str) -> bool:
        return self.change.role(path) in (Role.SOURCE, Role.CONFIG) and not _LOCK_FILE.search(path)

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

    def holding(self, word: str) -> Iterator[str]:
        """The files that hold a word. The changed ones come first, as they mostly settle a question with no search."""
        yield from (path for path in self._changed if word in self.text(path))
        yield from (path for path in self._holding(word) if path not in self._changed and self.has(path))

    def importers(self, path: str) -> Iterator[tuple[str, Names, Import]]:
        reader = reader_of(path)
        for user in self.holding(module_path(path).name or "index"):
            if user != path and reader and reader_of(user) is reader and (names := self.names(user)):
                yield from (
                    (user, names, each) for each in names.imports if reader.leads_to(user, each, path)
                )
