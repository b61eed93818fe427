"""Joins the reports of shards."""

import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from couldfail.core import stored
from couldfail.core.errors import UserError
from couldfail.core.model import SCHEMA, Report
from couldfail.core.text import decode_text
from couldfail.core.words import some
from couldfail.engine.pipeline.mutate import scored

_FROM_MUTANTS = ("score-low", "function-unguarded", "mutant-survived", "code-unexecuted")


def read(file: Path) -> Report:
    try:
        return stored.decode_json(
            file, decode_text(file.read_bytes()), Report, SCHEMA, "bad-shard", key="schema"
        )
    except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
        raise UserError(
            "bad-shard", f"{file} is no report of `couldfail mutate --format json`: {error}"
        ) from None


def _require_complete(reports: Sequence[Report]) -> None:
    """Raise UserError unless these are all the shards of one run, each once."""
    shards = [report.shard for report in reports if report.shard]
    if len(shards) < len(reports):
        raise UserError("bad-shard", "a report was made without --shard")
    snapshots = sorted({report.change.snapshot[:12] for report in reports if report.change})
    if len(snapshots) > 1:
        raise UserError("bad-shard", f"the shards are of different snapshots: {some(snapshots)}")
    if len({(shard.count, shard.plan) for shard in shards}) > 1:
        raise UserError(
            "bad-shard", "the shards are of different sets of mutants; give each the same paths, base and N"
        )
    seen, count = Counter(shard.index for shard in shards), shards[0].count
    if missing := [f"{index}/{count}" for index in range(1, count + 1) if not seen[index]]:
        raise UserError("bad-shard", f"shard {some(missing, 10)} is missing")
    if len(shards) > count:
        raise UserError("bad-shard", f"shard {seen.most_common(1)[0][0]}/{count} is there twice")


def merge(reports: Sequence[Report], floor: float | None) -> Report:
    """Join the reports of all the shards of one run, and score their mutants together."""
    _require_complete(reports)
    findings = [finding for report in reports for finding in report.findings]
    suites = {f.fingerprint: f for f in findings if f.rule not in _FROM_MUTANTS and f.subject != "mutants"}
    again = next(
        (shlex.split(f.reproduce)[2:-2] for f in findings if f.rule in _FROM_MUTANTS and f.reproduce), []
    )
    fullest = max(reports, key=lambda report: len(report.checks))
    joined = replace(
        fullest,
        shard=None,
        partial=any(report.partial for report in reports),
        checks=[check for check in fullest.checks if check.id != "mutants"],
        findings=list(suites.values()),
        mutants=[mutant for report in reports for mutant in report.mutants],
    )
    return scored(joined, floor, again, sum(report.checks[-1].seconds for report in reports))
