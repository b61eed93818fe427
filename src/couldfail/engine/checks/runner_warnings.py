"""Did the test runner itself warn about a changed line?"""

import re
from collections.abc import Iterator

from couldfail.core.errors import NotNeeded
from couldfail.core.model import Finding, Level, Location, Side
from couldfail.core.words import clip, count
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.checks.common import source_text
from couldfail.engine.experiments.observed import changed_statement
from couldfail.engine.lab.lab import only
from couldfail.engine.runners.base import Site
from couldfail.engine.runners.observations import Observation
from couldfail.languages import language_of
from couldfail.languages.base import Statement

_NEVER_AWAITED = re.compile(r"coroutine '(?:.*\.)?(\w+)' was never awaited")
# A test that patches one of these drops the coroutine itself.
_HANDS_OVER = re.compile(r"\b(\w*(task|run|spawn|schedule)\w*|gather|wait(_for)?|ensure_future|shield)\(")
_OF_A_MOCK = "_execute_mock_call"  # the name of every AsyncMock's coroutine
_WHEN_COMPILED = re.compile(r"invalid escape sequence")  # so only in the first check, which fills the cache


def check(context: CheckContext) -> CheckOutput:
    suspects = {
        (at, _identity(context, "new", seen)): (seen, statement) for seen, at, statement in _suspects(context)
    }
    if not suspects:
        raise NotNeeded("the runner warned of no changed line")
    on_base = _on_base(
        context, [Site(at.path, statement.spot) for (at, _), (_, statement) in suspects.items()]
    )
    findings = [
        _finding(context, seen, at, statement)
        for (at, identity), (seen, statement) in suspects.items()
        if identity not in on_base
    ]
    return CheckOutput(findings, f"{count(len(findings), 'new warning')} on changed lines")


def _gist(seen: Observation) -> str:
    return re.sub(r"0x\w+|\d+|'/.*?'", "", seen.message.partition("\n")[0])


def _identity(context: CheckContext, side: Side, seen: Observation) -> tuple[str, ...]:
    """What a warning says and in which function, so that it can be recognised after its line has moved."""
    path, language = seen.at.path, language_of(seen.at.path)
    data = context.change.read(side, path) if path in context.change.paths(side) else None
    outline = language.outline(data) if language and data else None
    around = (f.name for f in (outline.functions if outline else ()) if f.line <= seen.at.line <= f.end_line)
    return seen.error, _gist(seen), path, *around


def _suspects(context: CheckContext) -> Iterator[tuple[Observation, Location, Statement]]:
    change = context.change
    warnings = {seen for seen in context.lab.suite.observations if seen.kind == "warned"}
    placed = {seen: changed_statement(change, seen.at) for seen in warnings}
    customary = {(seen.error, _gist(seen)) for seen, statement in placed.items() if not statement}
    for seen in sorted(warnings, key=lambda each: (each.at.path, each.at.line, each.message)):
        statement = placed[seen]
        if unawaited := _NEVER_AWAITED.match(seen.message):
            yield from (
                (seen, *place) for place in _unawaited_calls(context, seen, statement, unawaited[1])[:1]
            )
        elif (
            statement
            and (seen.error, _gist(seen)) not in customary
            and not _is_meant(context, seen, statement)
        ):
            yield seen, seen.at, statement


def _is_meant(context: CheckContext, seen: Observation, statement: Statement) -> bool:
    if seen.error == "SyntaxWarning" or _WHEN_COMPILED.search(seen.message):
        return True
    return "warn" in statement.code.lower() or seen.message[:30] in source_text(context.change, "new")


def _unawaited_calls(
    context: CheckContext, seen: Observation, statement: Statement | None, name: str
) -> list[tuple[Location, Statement]]:
    """Python warns where the coroutine is dropped. If a variable held it, that is not where it was made."""
    if statement and (name == _OF_A_MOCK or re.search(rf"\b{name}\(", statement.code)):
        return [] if _HANDS_OVER.search(statement.code) else [(seen.at, statement)]
    return [
        (Location(path, each.line), each)
        for path, edits in context.change.edits.items()
        for each in edits.statements
        if (held := re.match(rf"(\w+)(?:: .+)? = [\w.]*\b{name}\(", each.code)) and each.function
        if not _HANDS_OVER.search(each.function.text) and f"await {held[1]}" not in each.function.text
        if context.lab.reach(Site(path, each.spot)).watchers
    ]


def _on_base(context: CheckContext, sites: list[Site]) -> set[tuple[str, ...]]:
    """The warnings that the base gives, in those tests of these statements that it has."""
    lab, old = context.lab, context.change.paths("old")
    known = (site for site in sites if site.path in old)
    files = {lab.suite.tests[test].file for site in known for test in lab.reach(site).watchers} & old.keys()
    if not files:
        return set()
    run = lab.run(only(sorted(files), tests=None, observe=True), oracle="old", code="old")
    return {_identity(context, "old", seen) for seen in run.observations if seen.kind == "warned"}


def _finding(context: CheckContext, seen: Observation, at: Location, statement: Statement) -> Finding:
    lab = context.lab
    unawaited = _NEVER_AWAITED.match(seen.message)
    # An AsyncMock makes every method a coroutine, so it takes the real one to tell.
    is_lost = unawaited and (
        unawaited[1] != _OF_A_MOCK
        or any(each.kind == "awaitable" and each.at == at for each in lab.suite.observations)
    )
    return Finding(
        rule="runner-warning",
        level=Level.WARNING if is_lost else Level.NOTE,
        path=at.path,
        line=at.line,
        subject=seen.error,
        message="this call is never awaited, so it does nothing"
        if is_lost
        else "the test runner warns about this line",
        witness=clip(seen.text.partition("\n")[0]),
        help="await it" if is_lost else None,
        reproduce=context.rerun(sorted(lab.reach(Site(at.path, statement.spot)).tests)[:3]),
    )
