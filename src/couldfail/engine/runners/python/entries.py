"""Reads which functions each test entered, from the probe's events."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from typing import TYPE_CHECKING

from couldfail.engine.runners.base import Entries, Run

if TYPE_CHECKING:
    from couldfail.engine.runners.python.events import Event


def _plain(name: str) -> str:
    """Without what the probe noted of the function's stores."""
    return name.partition("\0")[0]


def read(events: Sequence[Event], run: Run, runner_pids: Sequence[int]) -> Entries:
    entries = Entries()
    names: dict[int, list[str]] = {}
    begun = [(event.time, event.name) for event in events if event.kind == "begin"]
    first_seen: dict[int, set[str]] = {}
    set_ups = [(event.since, event.time) for event in events if event.kind == "shared"]

    def add(function: str, tests: Sequence[str] | set[str]) -> None:
        entries.tests.setdefault(_plain(function), []).extend(tests)

    for event in events:
        if event.kind in ("entered_by", "entered_for"):
            known = names.setdefault(event.pid, [])
            known += event.names
            functions = [known[number] for number in event.numbers]
            if not event.name:
                entries.everywhere.update(_plain(function) for function in functions)
                continue
            is_scope = event.kind == "entered_for"
            tests = (
                [test for test in run.tests if test.startswith(f"{event.name}::")]
                if is_scope
                else [event.name]
            )
            for function in functions:
                add(function, tests)
        elif event.kind == "entered":
            # A subprocess belongs to the tests that were running, unless it outlives them or is shared.
            end = bisect_right(begun, (event.time, ""))
            running = {name for _, name in begun[max(end - len(runner_pids), 0) : end]}
            is_shared = event.pid in runner_pids or any(
                start <= event.time <= stop for start, stop in set_ups
            )
            if is_shared or not running & first_seen.setdefault(event.pid, running):
                entries.everywhere.add(_plain(event.names[0]))
            else:
                add(event.names[0], running)
    for event in (event for event in events if event.kind == "kept"):
        if not event.path:
            entries.everywhere.add(_plain(event.name))
        elif event.path != event.name:
            add(event.name, set(entries.tests.get(_plain(event.path), ())))
    return entries
