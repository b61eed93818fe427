"""Reports the edited expectations that follow one change to the source as one finding.

Each keeps its own id for acceptances and its own owners for approvals, so they are folded only after both.
"""

import hashlib
import posixpath
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from couldfail.core.model import Finding, Level, Location
from couldfail.core.words import count

RULE = "expectation-changed"
_MOST_SHOWN = 10


def joint_fingerprint(findings: Iterable[Finding]) -> str | None:
    """One fingerprint for exactly the edited expectations among some findings."""
    own = sorted(finding.fingerprint for finding in findings if finding.rule == RULE)
    return hashlib.sha256(" ".join(own).encode()).hexdigest()[:16] if own else None


def fingerprints_by_cause(findings: Sequence[Finding]) -> dict[str | None, str | None]:
    groups: dict[str | None, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.cause, []).append(finding)
    return {cause: joint_fingerprint(group) for cause, group in groups.items()}


def folded(findings: Sequence[Finding]) -> list[Finding]:
    """Fold and sort the findings: the worst first, and at each level edited expectations last."""
    ids = fingerprints_by_cause(findings)
    groups: dict[tuple[str | None, Level, str | None], list[Finding]] = {}
    for finding in (finding for finding in findings if finding.rule == RULE):
        groups.setdefault((finding.cause, finding.level, finding.accepted), []).append(finding)
    together = [
        _fold(group, ids[cause] or "") if group[1:] else group[0] for (cause, _, _), group in groups.items()
    ]
    return sorted([*(f for f in findings if f.rule != RULE), *together], key=lambda f: f.level.rank)


def _fold(group: list[Finding], fingerprint: str) -> Finding:
    first = group[0]
    places = [place for f in group for place in (Location(f.path or "", f.line or 1), *f.related)]
    edits: dict[tuple[str, str], str] = {}  # each different edit, and where it is first made
    for finding in (finding for finding in group if finding.old or finding.new):
        place = f"{posixpath.basename(finding.path or '')}:{finding.line}"
        edits.setdefault((finding.old or "", finding.new or ""), place)
    more = [f"and {count(len(edits) - _MOST_SHOWN, 'other edit')}"] if len(edits) > _MOST_SHOWN else []
    old, new = (
        "\n".join([*[f"{place}  {edit[side]}" for edit, place in edits.items()][:_MOST_SHOWN], *more])
        for side in (0, 1)
    )
    return replace(
        first,
        message=f"{len(group)} tests were edited to follow the change to {first.cause or 'the source'}, "
        "and fail on the new code as the base had them",
        related=list(dict.fromkeys(places))[1:],
        old=old or None,
        new=new or None,
        subject=" ".join(finding.subject for finding in group),
        fingerprint=fingerprint,
    )
