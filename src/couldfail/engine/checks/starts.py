"""Does it start? Loads what the change touched, cold and alone, and starts the project's entry points."""

import time
from collections.abc import Iterator, Sequence

from couldfail.change.files import Change
from couldfail.change.importers import cycle_members, importers
from couldfail.change.interfaces import altered_names, outside_functions
from couldfail.change.roles import Role
from couldfail.change.versions import ChangedFile
from couldfail.core.errors import NotMeasured, NotNeeded
from couldfail.core.model import Finding, Level, Location, Side
from couldfail.core.words import clip
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.experiments import oracles
from couldfail.engine.lab.lab import Lab
from couldfail.engine.runners import registry
from couldfail.engine.runners.base import Site
from couldfail.engine.runners.starts import Failure, Occasion, Start, Starter

SHARE_OF_BUDGET = 0.25  # for the first try of all the starts
MOST_FINDINGS = 3


def check(context: CheckContext) -> CheckOutput:
    if not context.is_green and context.failing:
        raise NotNeeded("the suite is not green")
    lab = context.lab
    toolchain = registry.TOOLCHAINS[lab.runner.environment().ecosystem]
    if not (starters := list(toolchain.starters(lab.change, lab.runner, _occasion(context)))):
        raise NotNeeded("nothing loads or starts differently")
    deadline = time.monotonic() + lab.config.budget * SHARE_OF_BUDGET
    endings: dict[Start, Failure | None] = {}
    findings: dict[Location, Finding] = {}
    for starter in starters:
        endings |= _run(lab, starter, starter.starts, "new", deadline - time.monotonic())
        for start in starter.starts:
            failure = endings.get(start)
            if not (failure and failure.is_fault) or _cause(start, failure) in findings:
                continue
            if len(findings) < MOST_FINDINGS and (finding := _judge(context, starter, start, failure)):
                findings[_cause(start, failure)] = finding
    starts = [start for starter in starters for start in starter.starts]
    started = sum(not failure for failure in endings.values())
    if not findings:
        _require_an_answer(starts, endings)
    return CheckOutput(list(findings.values()), f"{started} of {len(starts)} started", {"started": started})


def _require_an_answer(starts: Sequence[Start], endings: dict[Start, Failure | None]) -> None:
    if unfinished := [start for start in starts if start not in endings]:
        raise NotMeasured(f"{unfinished[0].what} did not finish")
    if all(endings.values()) and (failure := endings[starts[0]]):
        raise NotMeasured(
            f"{starts[0].what} fails, but perhaps not through this change: {clip(failure.text)}"
        )


def _occasion(context: CheckContext) -> Occasion:
    change = context.change
    sources = [file for file in change.with_role(Role.SOURCE) if file.language and change.measures(file.path)]
    files = [
        file for file in sources if (file.old and altered_names(change)) or _loads_differently(context, file)
    ]
    own = [file.path for file in files if file.new]
    modules = list(dict.fromkeys([*own, *cycle_members(change, files), *importers(change, files)]))
    new_tests = oracles.new_test_ids(context.lab) if context.is_green else set()
    return Occasion(modules, sorted(test for test in new_tests if context.lab.suite.passed([test])))


def _loads_differently(context: CheckContext, file: ChangedFile) -> bool:
    """A definition that the suite has loaded needs no second look. An import may depend on what came before it."""
    return any(
        statement.code or not context.is_green or not _has_run(context.lab, Site(file.path, statement.spot))
        for statement in outside_functions(context.change, file)
    )


def _has_run(lab: Lab, site: Site) -> bool:
    return lab.reach(site).at_import or bool(lab.reach(site).watchers)


def _run(
    lab: Lab, starter: Starter, starts: Sequence[Start], code: Side, seconds: float
) -> dict[Start, Failure | None]:
    """Start with no service and nothing outside the copy to write to, as the code may do real work."""
    lab.check_budget()
    if (seconds := min(seconds, lab.seconds_left)) <= 0:
        return {}
    with lab.scratch_copy(lab.overlay(code, code)) as worker:
        with worker.executor.offline_command(starter.command(starts, seconds)) as started:
            status = started.child.wait(seconds + 1)
        endings = {} if status is None else starter.read(starts, status, worker.executor.output())
    if started.refused and len(starts) == 1:  # the failure may be ours
        return {start: failure and failure._replace(is_fault=False) for start, failure in endings.items()}
    return endings


def _cause(start: Start, failure: Failure) -> Location:
    return failure.frames[-1] if failure.frames else Location(start.path)


def _judge(context: CheckContext, starter: Starter, start: Start, failure: Failure) -> Finding | None:
    """A finding, if the start fails again by itself and the change is why."""
    lab, change = context.lab, context.change

    def ends(by: Starter, code: Side) -> Iterator[Failure | None]:
        return iter(_run(lab, by, [start], code, lab.config.budget * SHARE_OF_BUDGET).values())

    is_new = start.path not in change.paths("old") or change.role(start.path) is Role.TEST
    if not (_is_changed(change, _cause(start, failure)) if is_new else None in ends(starter, "old")):
        return None
    if not any(again and again.is_fault for again in ends(starter, "new")):
        return None
    if starter.control and None not in ends(starter.control, "new"):
        return None
    changed = [frame for frame in failure.frames if _is_changed(change, frame)]
    place = changed[-1] if changed else _cause(start, failure)
    return Finding(
        rule="does-not-start",
        # A new module may not be meant to load alone.
        level=Level.WARNING if (is_new and not starter.control) or not failure.is_fatal else Level.ERROR,
        path=place.path,
        line=place.line,
        related=[frame for frame in dict.fromkeys(failure.frames) if frame != place][:10],
        subject=start.what,
        message=f"{start.what} {'fails' if failure.is_fatal else 'leaves an import undefined'}"
        + ("" if is_new else ", and did not on the base"),
        witness=clip(failure.text, 400),
        help="make it work outside the tests; for a circular import, move one import into the function that uses it"
        if "circular" in failure.text
        else "make it work outside the tests",
        reproduce=start.command,
    )


def _is_changed(change: Change, place: Location) -> bool:
    file, edits = change.file(place.path), change.edits.get(place.path)
    if not file or not edits:
        return False
    return not file.old or any(each.line <= place.line <= each.end_line for each in edits.statements)
