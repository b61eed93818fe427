"""Reads the file of events that a probe appends to, one JSON object to a line."""

import json
from typing import Annotated, TypeVar

from msgspec import Meta, ValidationError, convert

E = TypeVar("E")
Seconds = Annotated[float, Meta(gt=-1e9, lt=1e9)]  # which shuts out NaN


def event_of(line: bytes | str, kind: type[E]) -> E | None:
    """None for a line that a kill tore, or that a test printed."""
    try:
        return convert(json.loads(line), kind)
    except (ValueError, RecursionError, ValidationError):
        return None


def decode(data: bytes, kind: type[E]) -> list[E]:
    return [event for line in data.split(b"\n")[:-1] if (event := event_of(line, kind)) is not None]
