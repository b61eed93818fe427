"""Reads which functions each test entered, from the probe's events."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

from couldfail.engine.runners.base import Entries, Run
from couldfail.engine.runners.python.events import ProbeEvent


def read(events: Sequence[ProbeEvent], run: Run, runner_pids: Sequence[int]) -> Entries:
    entries = Entries()
    _add_reported_by_tests(entries, events, run)
    _add_entered_outside_tests(entries, events, runner_pids)
    _add_cached_calls(entries, events)
    return entries


def _plain(name: str) -> str:
    """Return a function's name without the probe's notes on where it stores results."""
    return name.partition("\0")[0]


def _add(entries: Entries, function: str, tests: Iterable[str]) -> None:
    entries.tests.setdefault(_plain(function), []).extend(tests)


def _add_reported_by_tests(entries: Entries, events: Sequence[ProbeEvent], run: Run) -> None:
    """Add what a test entered, or set-up that the tests of a scope share."""
    names: dict[int, list[str]] = {}  # each process sends a name once, and then only its number
    for event in (event for event in events if event.kind in ("entered_by", "entered_for")):
        known = names.setdefault(event.pid, [])
        known += event.names
        functions = [known[number] for number in event.numbers]
        if not event.name:
            entries.everywhere.update(map(_plain, functions))
            continue
        tests = [event.name]
        if event.kind == "entered_for":
            tests = [test for test in run.tests if test.startswith(f"{event.name}::")]
        for function in functions:
            _add(entries, function, tests)


def _add_entered_outside_tests(
    entries: Entries, events: Sequence[ProbeEvent], runner_pids: Sequence[int]
) -> None:
    """Add what ran at import, or in a subprocess.

    A subprocess belongs to the tests that were running, unless it outlives them or is shared.
    """
    begun = [(event.time, event.name) for event in events if event.kind == "begin"]
    set_ups = [(event.since, event.time) for event in events if event.kind == "shared"]
    first_seen: dict[int, set[str]] = {}
    for event in (event for event in events if event.kind == "entered"):
        end = bisect_right(begun, (event.time, ""))
        running = {name for _, name in begun[max(end - len(runner_pids), 0) : end]}
        is_shared = event.pid in runner_pids or any(start <= event.time <= stop for start, stop in set_ups)
        if is_shared or not running & first_seen.setdefault(event.pid, running):
            entries.everywhere.add(_plain(event.names[0]))
        else:
            _add(entries, event.names[0], running)


def _add_cached_calls(entries: Entries, events: Sequence[ProbeEvent]) -> None:
    """Give a function whose result a caller may keep all the tests of that caller."""
    for event in (event for event in events if event.kind == "kept"):
        if not event.path:
            entries.everywhere.add(_plain(event.name))
        elif event.path != event.name:
            _add(entries, event.name, set(entries.tests.get(_plain(event.path), ())))
