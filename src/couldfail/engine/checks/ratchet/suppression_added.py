"""A new comment or attribute switches off a linter, a type checker or coverage."""

from collections.abc import Iterator

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.change.versions import ChangedFile
from couldfail.core.model import Finding, Side
from couldfail.core.words import clip
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.ratchet.shared import Item, findings
from couldfail.languages import suppressions


def find(context: CheckContext) -> Iterator[Finding]:
    advice = "fix what the tool reports, or have the oracle's owner accept the suppression"
    return findings(context, "suppression-added", _items(context), advice)


def total(change: Change, side: Side) -> int:
    versions = (file.at(side) for file in _files(change))
    return sum(len(suppressions.find(version.path, version.data)) for version in versions if version)


def _files(change: Change) -> list[ChangedFile]:
    return [file for file in change.files if file.language and file.role is not Role.DOC]


def _items(context: CheckContext) -> Iterator[Item]:
    files = _files(context.change)
    # One that went to another file, on the same code, was only moved.
    departed = [(gone.text, gone.code) for file in files for gone in file.removed_suppressions()]
    for file in files:
        for new in file.added_suppressions():
            if (new.text, new.code) in departed:
                departed.remove((new.text, new.code))
            elif (file.path, new.line) not in context.explained.lines:
                message = f"new {new.kind} suppression: {clip(new.text, 80)}"
                yield Item(file.path, new.line, message, f"{new.text} {new.code}")
