"""Reads the file of events that a probe appends to, one JSON object to a line."""

import contextlib
import json
from typing import Annotated, TypeVar

import msgspec

E = TypeVar("E")
Seconds = Annotated[float, msgspec.Meta(gt=-1e9, lt=1e9)]  # which shuts out NaN
_UNREADABLE = (ValueError, RecursionError, msgspec.DecodeError)


def event_of(line: bytes | str, kind: type[E]) -> E | None:
    """Decode one event. Return None for a line that was cut short by a kill, or that a test printed."""
    try:
        return msgspec.json.decode(line, type=kind)
    except _UNREADABLE:
        with contextlib.suppress(*_UNREADABLE):  # only the slower decoder takes a lone surrogate
            return msgspec.convert(json.loads(line), kind)
    return None


def decode(data: bytes, kind: type[E]) -> list[E]:
    return [event for line in data.split(b"\n")[:-1] if (event := event_of(line, kind)) is not None]
