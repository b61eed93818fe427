"""The change edits couldfail's own configuration, which will judge every later change."""

import hashlib
from collections.abc import Iterator
from typing import Any

from couldfail.change.tooling.documents import find_line
from couldfail.core import config, screening
from couldfail.core.errors import UserError
from couldfail.core.model import Finding, Level
from couldfail.core.own_files import TEAM_RULES
from couldfail.core.text import decode_text
from couldfail.core.words import some
from couldfail.engine.checks.gates.comparison import Comparison

_HOMES = ("couldfail.toml", "pyproject.toml")
_HARMLESS = ("version", "jobs", "fork")


def findings(comparison: Comparison) -> Iterator[Finding]:
    yield from _configuration(comparison)
    if file := comparison.change.file(TEAM_RULES):
        yield from _standing_rules(file.data("old"), file.data("new"))


def _standing_rules(before: bytes, after: bytes) -> Iterator[Finding]:
    """An added instruction is in couldfail's words. Any other edit removes a rule, or gives agents new text."""
    try:
        old, new = (screening.load_toml(decode_text(data)) for data in (before, after))
        old.setdefault("version", new.setdefault("version", 1))
        if old == new:
            return
        had, has = (table.pop("instruction", []) for table in (old, new))
        only_adds = old == new and all(each in has for each in had)
    except (ValueError, TypeError):
        only_adds = False
    yield Finding(
        rule="policy-edited",
        level=Level.NOTE if only_adds else Level.WARNING,
        path=TEAM_RULES,
        line=1,
        subject=hashlib.sha256(after).hexdigest(),
        message="the team's rules for agents changed",
        help="agents are told these once they are merged; their owner should agree to the edit",
    )


def _configuration(comparison: Comparison) -> Iterator[Finding]:
    change = comparison.change
    homes = [home for home in _HOMES if (file := change.file(home)) and not file.inert]
    if not homes:
        return
    path = homes[0]
    try:
        new = config.load(lambda name: change.read("new", name), "in this change")
    except UserError as error:
        yield Finding(
            rule="policy-edited", level=Level.WARNING, path=path, subject="invalid", message=str(error)
        )
        return
    old = change.config
    edits = {key: (getattr(old, key), getattr(new, key)) for key in old.__struct_fields__}
    edits = {key: pair for key, pair in edits.items() if pair[0] != pair[1]}
    if not edits:
        return
    looser = [key for key, pair in edits.items() if not _is_safe(key, *pair)]
    keys = looser or list(edits)
    text = comparison.new.text(path).replace("-", "_")
    yield Finding(
        rule="policy-edited",
        level=Level.WARNING if looser else Level.NOTE,
        path=path,
        line=find_line(text, "tool.couldfail", keys[0]),
        subject=repr([(key, edits[key][1]) for key in keys]),
        message=f"couldfail's own configuration changed: {some([_shown(key, *edits[key]) for key in keys])}",
        help="the base's configuration judged this change; its owner should agree to the new one",
    )


def _shown(key: str, old: Any, new: Any) -> str:
    return key if isinstance(new, tuple | config.Live) else f"{key} from {old!r} to {new!r}"


def _is_safe(key: str, old: Any, new: Any) -> bool:
    """Whether the new value can only make a later verdict as strict, or stricter."""
    if key.startswith("min_") or key == "budget":
        return bool(new > old)
    if key == "protected":
        return set(new) >= set(old) and not any(glob.startswith("!") for glob in set(new) - set(old))
    if key == "accept":
        return set(new) <= set(old)
    if key == "fail_on":
        return bool(new == "unproven" or old == "never")
    return key in _HARMLESS or (key, new) == ("ratchet", "strict")
