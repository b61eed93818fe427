"""Does a handler hide a programming error that a changed statement raises every time it runs?"""

import re
from collections import Counter
from collections.abc import Iterator

from couldfail.change.roles import Role
from couldfail.core.errors import NotNeeded
from couldfail.core.model import Finding, Level
from couldfail.core.words import clip, count
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.experiments.observed import changed_statement, on_changed_statements, toolchain_of
from couldfail.engine.runners.base import Site
from couldfail.engine.runners.observations import Observation
from couldfail.engine.runners.observers import Errors
from couldfail.languages.base import Statement

_ON_PURPOSE = re.compile(r"\s*(raise|throw)\b")


def check(context: CheckContext) -> CheckOutput:
    lab = context.lab
    raised: dict[Statement, list[Observation]] = {}
    for statement, seen in on_changed_statements(context.change, lab.suite, "raised"):
        raised.setdefault(statement, []).append(seen)
    if not raised or not (errors := toolchain_of(lab).errors()):
        raise NotNeeded("no changed statement raised a programming error")
    findings = [
        each for statement, seen in raised.items() for each in _judge(context, errors, statement, seen)
    ]
    return CheckOutput(findings, f"{count(len(raised), 'changed statement')} raised a programming error")


def _times(raised: list[Observation]) -> int:
    """Within a test, one error may be seen at several points on its way up."""
    most: Counter[str] = Counter()
    for seen in raised:
        most[seen.test] = max(most[seen.test], seen.times) if seen.test else most[""] + seen.times
    return most.total()


def _is_own(context: CheckContext, statement: Statement, seen: Observation) -> bool:
    """Whether the error is this statement's doing: no test, mock or `raise` meant it, and no other change made it."""
    origin, change = seen.origin, context.change
    if not origin or origin.path.endswith("/mock.py"):
        return False
    if origin.path not in change.paths("new"):
        return True  # a library refused what it was given
    line = (change.read("new", origin.path) or b"").splitlines()[origin.line - 1 : origin.line]
    is_meant = change.role(origin.path) is not Role.SOURCE or _ON_PURPOSE.match(
        b"".join(line).decode(errors="replace")
    )
    return not is_meant and (origin == seen.at or changed_statement(change, origin) in (None, statement))


def _judge(
    context: CheckContext, errors: Errors, statement: Statement, raised: list[Observation]
) -> Iterator[Finding]:
    first = raised[0]
    reach = context.lab.reach(Site(first.at.path, statement.spot))
    tests = reach.watchers
    if not 0 < reach.times <= _times(raised) or not context.lab.suite.passed(list(tests)):
        return
    if _ON_PURPOSE.match(statement.code) or not all(_is_own(context, statement, seen) for seen in raised):
        return
    handler = errors.handler(context.change, first, tests)
    if not handler or handler.is_deliberate:
        return
    # A single run may be the one test of the fallback, with bad input on purpose.
    is_fault = (errors.is_certain(first) and first.origin == first.at) or reach.times > 1
    yield Finding(
        rule="error-swallowed",
        level=Level.WARNING if is_fault and not errors.is_about_set_up(first) else Level.NOTE,
        path=first.at.path,
        line=first.at.line,
        related=[handler.at] if handler.at != first.at else [],
        subject=first.error,
        message="this line fails every time a test runs it, and a handler hides that",
        witness=f"{clip(first.text)} ({count(reach.times, 'time')} of {reach.times}, in tests that pass)",
        help="fix the line, or the mock that feeds it, and add a test whose result differs from the fallback",
        reproduce=context.command("check"),
    )
