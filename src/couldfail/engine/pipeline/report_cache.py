"""Gives the last report again when nothing that it depends on has changed."""

import contextlib
import datetime
from collections.abc import Sequence

import msgspec

from couldfail.core.config import Acceptance
from couldfail.core.errors import UserError
from couldfail.core.model import Report, redacted
from couldfail.engine.pipeline.check import examine
from couldfail.engine.pipeline.checker import Checker
from couldfail.system import state

_BY_CHANCE = {"suite-hangs", "flaky-test", "not-measured", "budget-spent", "suite-red", "already-red"}


def _is_settled(report: Report) -> bool:
    return not report.partial and _BY_CHANCE.isdisjoint(finding.rule for finding in report.findings)


def check_cached(checker: Checker, accepted: Sequence[Acceptance]) -> Report:
    if checker.options.static or checker.task or checker.held_out:
        return examine(checker, accepted)
    from couldfail.engine.lab import surroundings  # which `--static` has no time to import
    from couldfail.engine.lab.dependence import Dependence, digest

    contexts = [*checker.contexts, *checker.bystanders]
    labs = [context.lab for context in contexts]
    try:
        stamps = [surroundings.environment_key(lab) for lab in labs]
    except UserError:  # the check reports it, if it needs that package's suite
        stamps = [None]
    if not all(stamps):
        return examine(checker, accepted)
    file = surroundings.cache_file("reports", labs[0])
    options = checker.options
    given = (
        options.start,
        accepted,
        options.approved_by,
        options.accepted_by,
        options.refactor,
        options.all_mutants,
    )
    key = digest(stamps, checker.change.snapshot, checker.change.base, datetime.date.today(), *given)
    with contextlib.suppress(OSError, msgspec.DecodeError):
        stored, read, report = msgspec.msgpack.decode(
            file.read_bytes(), type=tuple[str, list[Dependence], Report]
        )
        if stored == key and not any(each.what_changed() for each in read):
            report.cached = True
            return report
    report = examine(checker, accepted)
    ran = [each for each in contexts if each.is_changed or each.has_run_green or not checker.has_run(each)]
    if _is_settled(report) and all(
        seen := [each.has_run_green and surroundings.dependence(each.lab) for each in ran]
    ):
        with contextlib.suppress(OSError, UnicodeEncodeError):
            state.write_atomically(file, msgspec.msgpack.encode((key, seen, redacted(report))))
    return report
