"""Gives the last report again when nothing that it depends on has changed."""

import contextlib
import datetime
from collections.abc import Sequence

import msgspec

from couldfail.core.config import Acceptance
from couldfail.core.errors import UserError
from couldfail.core.model import Report, redacted
from couldfail.engine.pipeline.check import examine
from couldfail.engine.pipeline.opening import Case
from couldfail.system import state

_BY_CHANCE = {"suite-hangs", "flaky-test", "not-measured", "budget-spent", "suite-red", "already-red"}


def _is_settled(report: Report) -> bool:
    return not report.partial and _BY_CHANCE.isdisjoint(finding.rule for finding in report.findings)


def examine_once(case: Case, accepted: Sequence[Acceptance]) -> Report:
    if case.options.static or case.definition or case.held_out:
        return examine(case, accepted)
    from couldfail.engine.lab import surroundings  # which `--static` has no time to import
    from couldfail.engine.lab.dependence import Dependence, digest

    inquiries = [*case.inquiries, *case.bystanders]
    labs = [inquiry.lab for inquiry in inquiries]
    try:
        stamps = [surroundings.stamp(lab) for lab in labs]
    except UserError:  # the check reports it, if it needs that package's suite
        stamps = [None]
    if not all(stamps):
        return examine(case, accepted)
    file = surroundings.shelf("reports", labs[0])
    given = case.options.start, accepted, case.options.approved_by
    key = digest(stamps, case.change.snapshot, case.change.base, datetime.date.today(), *given)
    with contextlib.suppress(OSError, msgspec.DecodeError):
        stored, read, report = msgspec.msgpack.decode(
            file.read_bytes(), type=tuple[str, list[Dependence], Report]
        )
        if stored == key and not any(each.what_changed() for each in read):
            report.cached = True
            return report
    report = examine(case, accepted)
    ran = [each for each in inquiries if each.is_changed or each.is_green or not case.has_run(each)]
    if _is_settled(report) and all(
        seen := [each.is_green and surroundings.dependence(each.lab) for each in ran]
    ):
        with contextlib.suppress(OSError, UnicodeEncodeError):
            state.write_atomically(file, msgspec.msgpack.encode((key, seen, redacted(report))))
    return report
