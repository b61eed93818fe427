"""What each kind of event holds. A stored row that does not fit is damaged.

A shape is a type, a plain value, a tuple of choices, a list with the shape of its items, or a dict with the
shapes of the keys that must be there. A key that ends in `?` is absent from the events of earlier releases.
"""

_TEXT, _COUNT = (str, None), (int, None)
_OUTCOME = ("pass", "fail", "unknown")
_RUN = {
    "fact": "run",
    "runner": str,
    "outcome": _OUTCOME,
    "passed": _COUNT,
    "failed": _COUNT,
    "failing": [str],
    "folder": str,
    "selection": [str],
    "excluded?": [str],
    "is_scope_known?": bool,
    **dict.fromkeys(("started", "is_pending", "is_partial", "is_masked", "on_other_code"), bool),
}
_FACTS = [(_RUN, {"fact": "evidence", "kind": str, "outcome": _OUTCOME}, {"fact": "delivery", "kind": str})]

EVENTS: dict[str, object] = {
    **dict.fromkeys(("start", "prompt", "pause", "notice", "frozen"), dict),
    "begin": {"transcript": object, "may_test": bool},
    "running": {"facts": _FACTS, "status": _COUNT, "output": object},
    "end": {"facts": _FACTS, "status": _COUNT},
    "claim": {"claim": str, "grade": str, "flag": bool, "reason": str},
    "settled": {
        "outcome": ("green", "red", "excused", "unknown"),
        "cause": _TEXT,
        "passed": _COUNT,
        "failing": [str],
        "faults": [{"rule": str, "place": str}],
        "gaps?": [{"rule": str, "place": str}],
    },
    "stop": {
        "verdict": str,
        "action": ("observe", "warn", "block", None),
        "objections": [str],
        "would_block?": bool,
        "told?": [str],
    },
    "refused": {"what": str},
    "rule": {"rule": str},
}
ROW = {
    "time": float,
    "client": str,
    "session": str,
    "tree": bytes,
    "kind": str,
    "call": _TEXT,
    "state": _TEXT,
}


def _has(table: dict[str, object], key: str, shape: object) -> bool:
    name = key.removesuffix("?")
    return fits(table[name], shape) if name in table else name != key


def fits(value: object, shape: object) -> bool:
    if isinstance(shape, type):
        return isinstance(value, shape)
    if isinstance(shape, tuple):
        return any(fits(value, choice) for choice in shape)
    if isinstance(shape, list):
        return isinstance(value, list) and all(fits(item, shape[0]) for item in value)
    if isinstance(shape, dict):
        return isinstance(value, dict) and all(_has(value, key, shape[key]) for key in shape)
    return value == shape
