"""A base test went with the feature that it tested, or followed a renamed interface."""

import re
from collections import Counter
from collections.abc import Iterator

from couldfail.change.files import Change
from couldfail.change.lineage import Descent, lineage
from couldfail.change.renames.applying import adapted_tests
from couldfail.change.renames.finding import renames
from couldfail.change.roles import Role
from couldfail.change.versions import ChangedFile
from couldfail.core.model import Finding, Level, Side
from couldfail.core.words import some
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.common import removed_subject
from couldfail.engine.checks.original_oracle import report
from couldfail.engine.checks.original_oracle.losses import Loss, grouped
from couldfail.engine.checks.original_oracle.test_silenced import announcement, removed_literals
from couldfail.languages.tests import Assertion

_VALUES = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\b(?:\d[\d.]*|True|False|None)\b""")
_IS_WORDED = re.compile(r"[^\W\d]{4}")


def findings(context: CheckContext, losses: list[Loss]) -> Iterator[Finding]:
    for group in grouped(losses, lambda loss: loss.fate.is_silencing):
        name = (
            _missing(context.change, group[0]) or _dropped_option(context.change, group[0]) or "its interface"
        )
        message = f"went with `{name}`" if group[0].fate.is_silencing else f"follows the change to `{name}`"
        yield report.finding(context, group, "test-retired", Level.NOTE, message, None)


def followed_renames(context: CheckContext) -> Iterator[Finding]:
    """Says that the base's tests were not run quite as they were written."""
    names, paths = renames(context.change), list(adapted_tests(context.change, "old"))
    if names and paths:
        pairs = [f"`{old}` to `{new}`" for old, new in names.items()]
        yield Finding(
            rule="test-retired",
            level=Level.NOTE,
            path=paths[0],
            side="old",
            subject=" ".join(pairs),
            message=f"the base's tests were run with the change's renames: {some(pairs)}",
        )


def applies(context: CheckContext, loss: Loss) -> bool:
    """Whether a test was removed or edited only because what it tested was removed or renamed."""
    change = context.change
    if loss.test.is_file and loss.is_unbuilt:
        return _only_follows(context, loss.test.file)
    if loss.descent and any(
        _unawaited(new.test.body) == _unawaited(loss.descent.old.test.body) != new.test.body
        for new in loss.descent.successors
    ):
        return not loss.fate.is_silencing and not loss.descent.is_intact
    name = _missing(change, loss)
    if name and not loss.fate.is_silencing:
        return not loss.descent or _expects_the_same(loss.descent, name)
    if name:
        # Where a function has only a new name or signature, its tests should have followed.
        return name in lineage(change).removed_names and name not in _renamed(change)
    return loss.fate.is_removal and bool(_dropped_option(change, loss))


def _unawaited(body: str) -> str:
    return re.sub(r"\b(await|async)\b ?", "", body)


def _only_follows(context: CheckContext, path: str) -> bool:
    """For a file that no longer compiles: whether each of its tests went with its subject, or expects what it did."""
    descents = [descent for descent in lineage(context.change).descents if descent.old.path == path]
    for descent in descents:
        heirs = [
            new.test
            for new in descent.successors
            if new.test.discoverable and new.test.skip == descent.old.test.skip
        ]
        kept = {value for heir in heirs for value in heir.literals}
        expected = {value for value in descent.old.test.literals if "%" not in value}
        if not (
            not descent.is_weaker and expected <= kept if heirs else removed_subject(context, descent.old)
        ):
            return False
    return bool(descents)


def _missing(change: Change, loss: Loss) -> str | None:
    """The name in the source that the test uses and no longer finds, or now calls wrongly."""
    test = loss.test
    if not (test.missing or test.miscalled) or (test.frames and not _fails_in_the_oracle(change, loss)):
        return None
    removed = lineage(change).removed_names
    if gone := [name for name in test.missing if name in removed]:
        return gone[-1]
    if test.kind == "missing_name":  # its import failed, so the name has left that module
        return test.missing[0]
    return test.miscalled or None


def _fails_in_the_oracle(change: Change, loss: Loss) -> bool:
    """Whether the test itself raised. If the source uses a name that the change removed, that is a bug."""
    return loss.test.is_doctest or change.role(loss.test.frames[-1].path).is_oracle


def _renamed(change: Change) -> set[str]:
    pairs = (pair for edits in change.edits.values() for pair in edits.predecessors.items())
    return {old.name.rpartition(".")[2] for new, old in pairs if new.name != old.name}


def _expects_the_same(descent: Descent, missing: str) -> bool:
    def values(assertions: list[Assertion]) -> Counter[str]:
        kept = (a for a in assertions if missing not in a.text or a in descent.assertions or "(" in a.subject)
        return Counter(value for assertion in kept for value in set(_VALUES.findall(assertion.expected)))

    old = descent.old.test
    rows = {value for row in old.rows for value in _VALUES.findall(row)}
    new_rows = {
        value for new in descent.successors for row in new.test.rows for value in _VALUES.findall(row)
    }
    return values(old.assertions).keys() | rows <= values(descent.assertions).keys() | new_rows


def _dropped_option(change: Change, loss: Loss) -> str | None:
    """An option that the test uses and that the change removed on purpose. A mere lost entry may be an accident."""
    is_refused = loss.test.kind == "rejected"
    for word in removed_literals(change, loss):
        if word.startswith("-") or is_refused or loss.ran_removed or announcement(change, loss):
            return word
    return _withdrawn_text(change, loss)


def _withdrawn_text(change: Change, loss: Loss) -> str | None:
    """Text that the test fails to find, and that the change takes out of both the source and the docs."""
    places = [change.with_role(Role.SOURCE), [file for file in change.files if file.role is Role.DOC]]
    literals = loss.descent.old.test.literals if loss.descent else ()
    for text in sorted(text for text in literals if _IS_WORDED.search(text) and text in loss.test.message):
        if all(_holds(files, "old", text) and not _holds(files, "new", text) for files in places):
            return text
    return None


def _holds(files: list[ChangedFile], side: Side, text: str) -> bool:
    return any(text in version.text for file in files if (version := file.at(side)))
