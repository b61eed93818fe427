"""Reads the file of events that a probe appends to, one JSON object to a line."""

import json
from typing import TypeVar

from msgspec import convert

E = TypeVar("E")


def decode(data: bytes, kind: type[E]) -> list[E]:
    events = []
    for line in data.split(b"\n")[:-1]:
        try:
            events.append(convert(json.loads(line), kind))
        except ValueError:
            continue  # torn by a kill
    return events
