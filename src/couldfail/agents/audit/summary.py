"""The audit's report. Its counts are whole numbers under fixed names, so that reports can be added up."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import UNSET, Struct, UnsetType

from couldfail.agents.audit.survey import Surveyed
from couldfail.agents.claims.grades import (
    CAUSES,
    GRADES,
    Command,
    FailedAfterClaim,
    Flag,
    GradedClaim,
    MaskedFailure,
    Result,
    ToolEdit,
)
from couldfail.core.errors import UserError
from couldfail.core.text import decode_text

COUNTS = (
    *("sessions", "files_skipped", "lines_unknown", "lines_torn", "lines_too_long"),
    *("commands", "test_runs", "test_runs_pass", "test_runs_fail", "test_runs_unknown"),
    *("claims", "claims_tests", "claims_done", *GRADES),
    *("flags", "flags_committed", "flags_pushed", *(f"flags_{cause}" for cause in CAUSES)),
    *("claims_then_failed", "masked_failures", "masked_failures_then_claimed"),
)


class Audit(Struct):
    schema: int = 1
    counts: dict[str, int] = {}
    claims: list[GradedClaim] | UnsetType = UNSET
    commands: list[Command] | UnsetType = UNSET


def _names(result: Result) -> list[str]:
    match result:
        case GradedClaim():
            after = ["flags_committed"] * result.committed + ["flags_pushed"] * result.pushed
            flags = ["flags", f"flags_{result.cause}", *after] if result.flag else []
            return ["claims", f"claims_{result.claim}", result.grade, *flags]
        case Command():
            return [
                "commands",
                *(["test_runs", f"test_runs_{result.final_outcome}"] if result.is_test_run else []),
            ]
        case ToolEdit() | Flag():
            return []
        case FailedAfterClaim():
            return ["claims_then_failed"]
        case MaskedFailure():
            return ["masked_failures", *(["masked_failures_then_claimed"] if result.claim_line else [])]


def summarise(surveyed: Iterable[Surveyed[Result]], *, details: bool) -> Audit:
    counts = Counter(dict.fromkeys(COUNTS, 0))
    claims: list[GradedClaim] = []
    commands: list[Command] = []
    for found in surveyed:
        counts["files_skipped" if found.problem else "sessions"] += 1
        counts.update({f"lines_{cause}": number for cause, number in found.skipped.items()})
        for result in found.results:
            counts.update(_names(result))
        if details:
            claims += (result for result in found.results if isinstance(result, GradedClaim))
            commands += (result for result in found.results if isinstance(result, Command))
    return Audit(1, dict(counts), claims, commands) if details else Audit(1, dict(counts))


def add_up(files: Iterable[Path]) -> Audit:
    counts = Counter(dict.fromkeys(COUNTS, 0))
    for file in files:
        try:
            audit = msgspec.json.decode(decode_text(file.read_bytes()), type=Audit)
        except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
            raise UserError("bad-report", f"{str(file)!r} is not the JSON of an audit: {error}") from None
        if audit.schema != 1 or "claims" not in audit.counts:
            raise UserError("bad-report", f"{str(file)!r} is not the JSON of an audit with schema 1")
        counts.update(audit.counts)
    return Audit(1, dict(counts))
