"""A change cannot take its own code out of measurement.

A `pragma: no cover`, a comment like it, or a header that calls a file generated counts only when the base had it.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Protocol

from couldfail.change.roles import Role
from couldfail.change.versions import ChangedFile
from couldfail.core.model import Side
from couldfail.languages import language_of
from couldfail.languages.base import Outline, Pragma

_THIN_ENTRY_POINT = 4  # statements
_MOST_HOLDERS = 20


class _Trees(Protocol):
    """The part of a `Change` that looks at files which did not change."""

    def paths(self, side: Side) -> Iterable[str]: ...

    def read(self, side: Side, path: str) -> bytes | None: ...

    def role(self, path: str) -> Role: ...

    def files_containing(self, texts: Sequence[str]) -> list[str]: ...


def outlines(change: _Trees, files: Sequence[ChangedFile]) -> dict[ChangedFile, Outline]:
    """The outline of each file's new version, without the exclusions that the change added."""
    written = {file: outline for file in files if (outline := file.outline("new"))}
    before = [pragma for file in files if (old := file.outline("old")) for pragma in old.pragmas]
    added = _added([(file, pragma) for file in written for pragma in written[file].pragmas], before)
    found = {}
    for file, outline in written.items():
        if pragmas := [pragma for owner, pragma in added if owner is file]:
            plain = _without(file, pragmas)
            outline = _without(file, [pragma for pragma in pragmas if not _is_out_of_reach(pragma, plain)])
        if outline.generated and not _is_generated(change, file, outline.generated):
            outline = replace(outline, generated="")
        found[file] = outline
    return found


def _added(now: list[tuple[ChangedFile, Pragma]], before: list[Pragma]) -> list[tuple[ChangedFile, Pragma]]:
    """Each old pragma accounts for one new one: on the same code, or failing that in the same place."""
    for fields in (slice(1, 3), slice(2, 3), slice(1, 2)):
        spare: dict[object, list[Pragma]] = {}
        for pragma in before:
            spare.setdefault(pragma[fields], []).append(pragma)
        now = [item for item in now if not ((same := spare.get(item[1][fields])) and same.pop())]
        before = [pragma for same in spare.values() for pragma in same]
    return now


def _without(file: ChangedFile, pragmas: list[Pragma]) -> Outline:
    assert file.language
    outline = file.language.outline(file.data("new"), frozenset(pragma.line for pragma in pragmas))
    assert outline
    return outline


def _is_out_of_reach(pragma: Pragma, outline: Outline) -> bool:
    """Whether a pragma marks a function that is called only on another platform, or a script's short
    `main`."""
    function = next((f for f in outline.functions if pragma.place == f"def {f.name}"), None)
    if not function:
        return False
    name = re.compile(rf"\b{re.escape(function.name.rpartition('.')[2])}\b")
    callers = [statement for statement in outline.statements if name.search(statement.code)]
    is_thin = len(function.body) <= _THIN_ENTRY_POINT
    return bool(callers) and all(c.kind == "arid" and (c.function or is_thin) for c in callers)


def _is_generated(change: _Trees, file: ChangedFile, header: str) -> bool:
    """A new file's header is believed when the project shows a generator: the header names one of its files,
    the base has another file with that header, or a script holds the header's text."""
    if file.old:
        return bool((old := file.outline("old")) and old.generated)
    named = set(re.findall(r"[\w-]+\.\w+", header)) - {PurePosixPath(file.path).name}
    if named and any(PurePosixPath(path).name in named for path in change.paths("new")):
        return True
    words = max(re.split(r"\d|\n", header), key=len).strip("#/*! \t\r")  # versions and dates vary
    for path in change.files_containing([words])[:_MOST_HOLDERS]:
        language = language_of(path)
        if path == file.path or not language or change.role(path) is Role.TEST:
            continue
        old, new = (language.outline(change.read(side, path) or b"") for side in ("old", "new"))
        if (old and old.generated) or (new and not new.generated):
            return True
    return False
