"""Tells which lines the tests showed to work, whatever a type checker says of them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from couldfail.change.files import Change
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.experiments.observed import doubted
from couldfail.engine.runners.base import Run, Site, file_of
from couldfail.engine.runners.linter import Complaint
from couldfail.engine.runners.references import ReferenceChecker
from couldfail.languages import language_of
from couldfail.languages.base import Statement

_STAND_IN = re.compile(r"(?i)mock|patch|fake|stub|dummy|\bspy|SimpleNamespace|\.fn\(")


def not_shown_to_work(context: CheckContext) -> Iterator[str]:
    """The changed files with a statement that no test ran, or that may have met only stand-ins."""
    for path, edits in context.change.edits.items():
        sites = (Site(path, statement.spot) for statement in edits.statements)
        if not context.is_green or not all(_ran_for_real(context, context.lab.suite, site) for site in sites):
            yield path


def unrefuted(context: CheckContext, checker: ReferenceChecker, found: list[Complaint]) -> list[Complaint]:
    """The complaints about lines that did not run cleanly with real objects."""
    if not context.is_green:
        return found
    lab = context.lab
    sites = {complaint: _site(context.change, complaint) for complaint in found}
    # The suite's run traced only the changed statements.
    untraced = tuple(dict.fromkeys(site for site in sites.values() if site and site not in lab.watched))
    again = lab.run(replace(lab.whole, trace=untraced)) if untraced else lab.suite
    return [
        complaint
        for complaint, site in sites.items()
        if not site
        or not _ran_for_real(
            context, again if site in untraced else lab.suite, site, checker.names(complaint)
        )
    ]


def _ran_for_real(context: CheckContext, run: Run, site: Site, names: Iterable[str] = ("",)) -> bool:
    """Whether a passing test ran a statement, from a file that has no stand-in for any of these names."""
    reach = run.reach.get(site)
    if not reach or reach.is_guess or site in doubted(context.lab):
        return False
    files = {file_of(test) for test in reach.watchers if run.passed([test])}
    texts = ((context.change.read("new", path) or b"").decode(errors="replace") for path in files)
    is_named = re.compile(rf"\b({'|'.join(map(re.escape, names))})\b").search
    return reach.at_import or any(not (_STAND_IN.search(text) and is_named(text)) for text in texts)


def changed_statement(change: Change, complaint: Complaint) -> Statement | None:
    edits = change.edits.get(complaint.path)
    return _innermost(edits.statements if edits else (), complaint.line)


def _site(change: Change, complaint: Complaint) -> Site | None:
    language = language_of(complaint.path)
    outline = language.outline(change.read("new", complaint.path) or b"") if language else None
    statement = _innermost(outline.statements if outline else (), complaint.line)
    return Site(complaint.path, statement.spot) if statement else None


def _innermost(statements: Iterable[Statement], line: int) -> Statement | None:
    around = (statement for statement in statements if statement.line <= line <= statement.end_line)
    return max(around, key=lambda statement: statement.spot, default=None)
