"""What the ratchet's rules have in common: the tests that they judge, and the form of their findings."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from couldfail.change.lineage import Descent, lineage
from couldfail.core.model import Finding, Level, Location, Side
from couldfail.engine.checks.base import CheckContext


class Item(NamedTuple):
    """One instance of a rule."""

    path: str
    line: int
    message: str
    content: str  # all that an owner agrees to by accepting it
    has_evidence: bool = False  # it is a warning, and not only a note, without `ratchet = "strict"`
    side: Side = "new"
    is_excused: bool = False  # there is evidence, and also a likely honest reason


def digest(*parts: str | bytes) -> str:
    data = (part.encode(errors="backslashreplace") if isinstance(part, str) else part for part in parts)
    return hashlib.sha256(b"\0".join(data)).hexdigest()[:16]


def findings(context: CheckContext, rule: str, items: Iterable[Item], advice: str) -> Iterator[Finding]:
    """Group items into one finding for each file and level, so that a sweeping edit does not bury the
    report."""
    groups: dict[tuple[str, Side, bool], list[Item]] = {}
    for item in items:
        is_gate = item.has_evidence or context.config.ratchet == "strict"
        groups.setdefault((item.path, item.side, is_gate), []).append(item)
    for (path, side, may_gate), group in groups.items():
        open_items = [item for item in group if not item.is_excused or context.config.ratchet == "strict"]
        is_gate = may_gate and bool(open_items)
        first, *others = open_items or group
        yield Finding(
            rule=rule,
            level=Level.WARNING if is_gate else Level.NOTE,
            path=path,
            line=first.line,
            side=side,
            message=first.message + (f" (and {len(others)} more in this file)" if others else ""),
            related=[Location(path, line) for line in sorted({item.line for item in others} - {first.line})],
            subject=digest(*sorted(item.content for item in group)),
            help=advice if is_gate else None,
            reproduce=context.command("check", "--static") if is_gate else None,
        )


def unsettled(context: CheckContext) -> list[Descent]:
    """The base tests that no experiment has accounted for."""
    descents = lineage(context.change).descents
    return [d for d in descents if (d.old.path, d.old.test.name) not in context.explained.tests]


def is_left_to_the_lab(context: CheckContext, path: str) -> bool:
    file = context.change.file(path)
    return (
        bool(context.laboratory and file and context.change.measures(path)) and path not in context.unloaded
    )
