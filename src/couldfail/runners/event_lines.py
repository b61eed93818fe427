"""Reads the file of events that a probe appends to, one JSON object to a line."""

import contextlib
import json
from typing import TypeVar

import msgspec

E = TypeVar("E")


def decode(data: bytes, kind: type[E]) -> list[E]:
    events = []
    for line in data.split(b"\n")[:-1]:
        try:
            events.append(msgspec.json.decode(line, type=kind))
        except (ValueError, msgspec.DecodeError):
            # Only the slower decoder takes a lone surrogate. A line that it refuses too was torn by a kill.
            with contextlib.suppress(ValueError):
                events.append(msgspec.convert(json.loads(line), kind))
    return events
