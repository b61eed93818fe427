"""The releases of each runner that the probe is tested with."""

import re
from collections.abc import Sequence

from couldfail.core.errors import NotMeasured
from couldfail.engine.runners.base import Run
from couldfail.engine.runners.javascript.events import NodeEvent

# The oldest and the newest. `docs/runners.md` and `.ci/setup/languages.sh` name the same.
SUPPORTED = {
    "Node": ("20", "26"),
    "Jest": ("27", "30"),
    "Vitest": ("1", "5"),
    "Mocha": ("9", "12"),
    "Playwright": ("1.50", "1.66"),
    "Bun": ("1.2.23", "1.5"),
}


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def is_supported(runner: str, version: str) -> bool:
    oldest, newest = map(_numbers, SUPPORTED[runner])
    own = _numbers(version)
    return oldest <= own and own[: len(newest)] <= newest


def require_readable(events: Sequence[NodeEvent], run: Run) -> None:
    """Any other release is tried too. If it gives no results, that says nothing of the project's tests."""
    if run.timed_out or (run.finished and run.having("passed", "failed", "error")):
        return
    for event in (event for event in events if event.runner in SUPPORTED and event.version):
        if not is_supported(event.runner, event.version):
            oldest, newest = SUPPORTED[event.runner]
            raise NotMeasured(
                f"no results could be read from {event.runner} {event.version}; "
                f"couldfail supports {oldest} to {newest}"
            )
