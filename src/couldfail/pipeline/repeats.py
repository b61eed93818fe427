"""Gives the last report again when nothing that it depends on has changed."""

import contextlib
from collections.abc import Sequence

import msgspec

from couldfail import state
from couldfail.config import Acceptance
from couldfail.model import Report, redacted
from couldfail.pipeline.check import examine
from couldfail.pipeline.opening import Case

_BY_CHANCE = {"suite-hangs", "flaky-test", "not-measured", "budget-spent", "suite-red", "already-red"}


def examine_once(case: Case, accepted: Sequence[Acceptance]) -> Report:
    if (
        case.options.static
        or all(file.inert for file in case.change.files)
        or case.definition
        or case.held_out
    ):
        return examine(case, accepted)
    from couldfail.lab import surroundings  # which `--static` has no time to import

    labs = [inquiry.lab for inquiry in case.inquiries]
    if not all(stamps := [surroundings.stamp(lab) for lab in labs]):
        return examine(case, accepted)
    file = surroundings.shelf("reports", labs[0])
    given = case.options.start, accepted, case.options.approved_by
    key = surroundings.digest(stamps, case.change.snapshot, case.change.base, *given)
    with contextlib.suppress(OSError, msgspec.DecodeError):
        stored, report = msgspec.msgpack.decode(file.read_bytes(), type=tuple[str, Report])
        if stored == key:
            report.cached = True
            return report
    report = examine(case, accepted)
    is_settled = not report.partial and _BY_CHANCE.isdisjoint(finding.rule for finding in report.findings)
    if is_settled and all(map(surroundings.is_repeatable, labs)):
        with contextlib.suppress(OSError, UnicodeEncodeError):
            state.write_atomically(file, msgspec.msgpack.encode((key, redacted(report))))
    return report
