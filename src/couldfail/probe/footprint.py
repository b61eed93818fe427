"""Reports what the unmutated tests do outside their worker's folder."""

from __future__ import annotations

from . import effects, targets
from .order import emit

_seen: set[tuple[str, str]] = set()
_made: set[str] = set()


def _record(kind: str, target: str) -> None:
    if (kind, target) in _seen or (kind == "write" and _is_in_made_folder(target)):
        return
    _seen.add((kind, target))
    if kind == "write" and not targets.exists(target):
        _made.add(target)
    emit("effect", name=kind, path=target)


def _is_in_made_folder(path: str) -> bool:
    while path := path.rpartition("/")[0]:
        if path in _made:
            return True
    return False


def record() -> None:
    effects.watch(_record)
