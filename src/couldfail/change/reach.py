"""Reads how far each test of a file can reach: to the source, only to its text, or nowhere beyond the file."""

import posixpath
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from couldfail.change.files import Change
from couldfail.change.lineage import lineage
from couldfail.change.roles import Role
from couldfail.languages import language_of
from couldfail.languages.names import EVERY_NAME, Definition, Mention, NameReader, Names, reader_of
from couldfail.languages.tests import TestCase


class Detached(NamedTuple):
    """A test that has no way to run the source."""

    path: str
    test: TestCase
    reads: str | None = None  # the changed source file whose text it looks at
    own_code: Sequence[Definition] = ()  # what it runs of its own file's functions and classes
    serves_others: bool = False  # tests that can run the source use that code too, as a helper or an oracle


def detached_tests(change: Change) -> Iterator[Detached]:
    """Those among the new and edited tests."""
    edited: dict[str, set[str]] = {}
    for path, test in lineage(change).edited if change.with_role(Role.SOURCE) else ():
        if test.discoverable and change.role(path) is Role.TEST:
            edited.setdefault(path, set()).add(test.name)
    for path, wanted in edited.items():
        reader, language, data = reader_of(path), language_of(path), change.read("new", path) or b""
        if reader and language and (names := reader.read(path, data)):
            file = _TestFile(change, path, reader, names, language.tests(data) or [])
            yield from file.detached(wanted)


class _TestFile:
    def __init__(
        self, change: Change, path: str, reader: NameReader, names: Names, tests: list[TestCase]
    ) -> None:
        self.path, self.reader, self.names, self.tests = path, reader, names, tests
        self.sources = [
            file.path for file in change.with_role(Role.SOURCE) if file.new and reader_of(file.path)
        ]
        self.imports = [each for each in names.imports if not reader.is_sealed(each)]
        own = {each.name for each in names.definitions}
        changed = {f.name.rpartition(".")[2] for edits in change.edits.values() for f in edits.functions}
        self.changed_functions = changed - own  # which a runner's set-up may provide with no import
        # What is decorated may be set-up for every test.
        self.helpers = {
            each.name: each
            for each in names.definitions
            if not each.owner and not each.is_decorated and not any(each.spans(test.line) for test in tests)
        }
        parts: list[TestCase | Definition] = [*tests, *self.helpers.values()]
        claimed = {line for part in parts for line in range(part.line, part.end_line + 1)}
        self.by_line: dict[int, list[Mention]] = {}
        for mention in names.mentions:
            self.by_line.setdefault(mention.line, []).append(mention)
        self.shared_lines = ({*self.by_line} | {line for _, line in names.strings}) - claimed

    def detached(self, wanted: set[str]) -> Iterator[Detached]:
        if any(not each.local or each.name == EVERY_NAME for each in self.imports):
            return  # there is no telling which test such an import serves
        reaches = {test: self._reach(test) for test in self.tests}
        outward = {test for test, (lines, _) in reaches.items() if self._leads_out(test, lines)}
        serving = {helper for test in outward for helper in reaches[test][1]}
        for test, (lines, helpers) in reaches.items():
            if test.name not in wanted or test in outward:
                continue
            code = [each for each in helpers if each.kind != "value"]
            if source := self._source_read(lines):
                yield Detached(self.path, test, source)
            elif not self._reads_anything(lines):
                yield Detached(self.path, test, None, code, not serving.isdisjoint(code))

    def _mentions(self, lines: set[int]) -> list[Mention]:
        return [mention for line in lines for mention in self.by_line.get(line, ())]

    def _reach(self, test: TestCase) -> tuple[set[int], list[Definition]]:
        """The lines that a test may run: its own, the set-up, and the helpers that those name."""
        lines, helpers = self.shared_lines | set(range(test.line, test.end_line + 1)), []
        pending = [mention.name for mention in self._mentions(lines) if not mention.is_member]
        for name in pending:
            if (helper := self.helpers.get(name)) and helper not in helpers:
                helpers.append(helper)
                lines |= (own := set(range(helper.line, helper.end_line + 1)))
                pending += (mention.name for mention in self._mentions(own) if not mention.is_member)
        return lines, helpers

    def _leads_out(self, test: TestCase, lines: set[int]) -> bool:
        mentions = self._mentions(lines)
        showing = {each.line for each in mentions if each.name in self.reader.SHOWS_SOURCE}
        imported = {each.local for each in self.imports if not each.is_text}
        return any(
            each.name in self.reader.REACHES_OUT
            or (each.use == "call" and each.name in self.changed_functions)
            or (
                each.name in imported
                and not each.is_member
                and (each.use == "call" or each.line not in showing)
            )
            for each in mentions
        )

    def _imports_used(self, lines: set[int]) -> list[str]:
        """The changed source files that a test's imports lead to."""
        used = {mention.name for mention in self._mentions(lines) if not mention.is_member}
        taken = [each for each in self.imports if each.local in used]
        modules = (path for path in self.sources if reader_of(path) is self.reader)
        return [
            path for path in modules if any(self.reader.leads_to(self.path, each, path) for each in taken)
        ]

    def _reads_anything(self, lines: set[int]) -> bool:
        if any(each.line in lines for each in self.imports):
            return True  # the import itself may be what it tests
        outside = self.reader.READS_A_FILE | {each.local for each in self.imports}
        return any(mention.name in outside for mention in self._mentions(lines))

    def _source_read(self, lines: set[int]) -> str | None:
        if imported := self._imports_used(lines):
            return imported[0]
        named = {posixpath.basename(text) for text, line in self.names.strings if line in lines}
        found = (path for path in self.sources if posixpath.basename(path) in named)
        return next(found, None) if self._reads_anything(lines) else None
