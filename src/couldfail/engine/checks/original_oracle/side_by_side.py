"""Chooses the text that shows an owner how a test was edited, as its author wrote it."""

import re

from couldfail.change.files import Change
from couldfail.change.lineage import Descent, LocatedTest, lineage
from couldfail.change.renames.applying import for_new_code
from couldfail.core.model import Side
from couldfail.core.words import clip
from couldfail.engine.checks.original_oracle import edits
from couldfail.engine.checks.original_oracle.losses import Loss

_CONTEXT = 40  # characters before the first that differs
_DOCSTRING = re.compile(r"(?s)(\)(?: -> None)?:\s+)(\"{3}|'{3}).*?\2")


def old_and_new(change: Change, loss: Loss) -> tuple[str, str] | None:
    """The old and the new text. None where the test itself was not edited, and its fate has the text."""
    descent = loss.descent
    if not descent or not descent.successors or descent.is_intact:
        return None
    return _assertion(change, descent, loss) or _lines(change, descent)


def _assertion(change: Change, descent: Descent, loss: Loss) -> tuple[str, str] | None:
    """The assertion that failed, and the one that now expects something else of the same call."""
    had = {assertion.meaning for assertion in descent.old.test.assertions}
    kept = {assertion.meaning for assertion in descent.assertions}  # then it was an input that changed
    for old in (each for each in edits.failing_assertions(descent, loss.test) if each.meaning not in kept):
        # A test that was split may have left its call in a test that is not its closest successor.
        others = lineage(change).edited_like(descent.old.test) if "(" in old.subject else []
        for heir in [*descent.successors, *(new for new in others if new.path == descent.successors[0].path)]:
            for new in heir.test.assertions:
                if new.subject == old.subject and new.meaning not in had and new.text != old.text:
                    return old.text, new.text
    return None


def _lines(change: Change, descent: Descent) -> tuple[str, str] | None:
    """The first lines of the test that differ. A table may lie outside it, and then the fate has the rows."""
    old, new = descent.old, descent.successors[0]
    if old.test.rows and new.test.rows and old.test.rows != new.test.rows:
        return None
    before, after = _written(change, "old", old), _written(change, "new", new)
    if before[1:] != after[1:]:
        before, after = before[1:], after[1:]  # a new title says less than a new body
    was, now, _ = edits.differing(before, after)
    if was == now:
        return None
    same = next((n for n, pair in enumerate(zip(was, now, strict=False)) if pair[0] != pair[1]), 0)
    start = same - _CONTEXT if clip(was) == clip(now) else 0
    return clip("..." * bool(start) + was[start:]), clip("..." * bool(start) + now[start:])


def _written(change: Change, side: Side, placed: LocatedTest) -> list[str]:
    file = change.file(placed.path)
    version = file.at(side) if file else None
    version = for_new_code(change, version) if version and side == "old" else version
    lines = version.text.split("\n")[placed.test.line - 1 : placed.test.end_line] if version else []
    code = (" ".join(line.split()) for line in _DOCSTRING.sub(r"\1", "\n".join(lines), count=1).split("\n"))
    return [line for line in code if line and not line.startswith(("# ", "//"))]
