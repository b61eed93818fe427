"""Changes held in memory, for tests of the checks that only read."""

import textwrap
from functools import cached_property

from couldfail.change.base import Base
from couldfail.change.files import Change
from couldfail.change.roles import role_of
from couldfail.change.versions import ChangedFile, Version
from couldfail.core.config import Config
from couldfail.languages import language_of


def encode(text):
    return textwrap.dedent(text).lstrip("\n").encode()


def read_tests(path, text):
    return {test.name: test for test in language_of(path).tests(encode(text))}


class MemoryChange(Change):
    """`after` holds only what differs from `before`; None deletes a file."""

    def __init__(self, before, after):
        self.base = Base("0" * 40, "a test")
        self.config = Config()
        self.sides = before, before | after
        self.measures = lambda path: path.endswith(".py")

    def paths(self, side):
        return {path: text for path, text in self.sides[side == "new"].items() if text is not None}

    def read(self, side, path):
        return encode(self.paths(side)[path]) if path in self.paths(side) else None

    def files_containing(self, texts, *places, as_words=False):
        return [path for path, text in self.paths("new").items() if any(part in text for part in texts)]

    @cached_property
    def files(self):
        files = []
        for path in self.sides[1]:
            texts = [side.get(path) for side in self.sides]
            old, new = (None if text is None else Version(path, "100644", encode(text)) for text in texts)
            if old != new:
                role = role_of(path, [version.data for version in (old, new) if version], (), Config())
                files.append(ChangedFile(old, new, role))
        return files
