"""The change edits couldfail's own configuration, which will judge every later change."""

from collections.abc import Iterator
from typing import Any

from couldfail.change.tooling.documents import find_line
from couldfail.core import config
from couldfail.core.errors import UserError
from couldfail.core.model import Finding, Level
from couldfail.core.words import some
from couldfail.engine.checks.gates.comparison import Comparison

_HOMES = ("couldfail.toml", "pyproject.toml")
_HARMLESS = ("version", "jobs", "fork")


def findings(comparison: Comparison) -> Iterator[Finding]:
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
