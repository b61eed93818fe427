"""Checks a change. The `check` and `gate` commands and the library all come through here."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from couldfail.agents.rules import sightings
from couldfail.api.outcome import Outcome
from couldfail.core.config import Acceptance
from couldfail.core.errors import BadOption
from couldfail.core.options import CheckOptions
from couldfail.core.progress import Progress
from couldfail.engine.pipeline.checker import open_checker
from couldfail.engine.pipeline.report_cache import check_cached
from couldfail.system.log import warn


def check_change(
    options: CheckOptions, accepted: Sequence[Acceptance] = (), progress: Progress | None = None
) -> Outcome:
    if options.full is None and os.environ.get("CI", "").lower() not in ("", "0", "false"):
        options = replace(options, full=True)
    if lists := [name for name in options.approved_by if re.search(r"[,;]|\S\s+\S", name)]:
        warn(f"{lists[0]!r} matches no owner: give one --approved-by for each")
    if options.static and options.held_out:
        raise BadOption("--static runs nothing, so it cannot run --held-out")
    if options.static and options.tickets:
        raise BadOption("--static runs nothing, so it cannot verify a --ticket")
    if options.static and options.refactor:
        raise BadOption("--static runs nothing, so it cannot check a --refactor")
    with open_checker(options, progress) as checker:
        report = check_cached(checker, accepted)
        sightings.note_report(checker.repo, report)
        return Outcome(report, checker.config.fail_on, checker.change.files)


def acceptances(ids: Sequence[str], reason: str | None) -> list[Acceptance]:
    """Pair each finding to accept with the reason, which must be given."""
    if bool(ids) != bool(reason and reason.strip()):
        raise BadOption("--accept and --reason go together")
    return [Acceptance(fingerprint, reason or "") for fingerprint in ids]
