"""What a promoted rule has done since."""

import contextlib
import sqlite3
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from couldfail.agents.record.store import NAME, Store
from couldfail.agents.rules.history import Run
from couldfail.agents.rules.store import Rule


class Rate(Struct):
    failures: int
    runs: int


class Standing(Struct):
    rule: Rule
    when: str
    file: str
    fired: int = 0
    before: Rate | None = None  # its promotion
    after: Rate | None = None


def firings(data: str) -> Counter[str]:
    found: Counter[str] = Counter()
    for file in Path(data, "repositories").glob(f"*/{NAME}"):
        with contextlib.suppress(sqlite3.Error), contextlib.closing(Store(str(file.parent))) as store:
            found.update(entry.data["rule"] for entry in store.entries(kind="rule"))
    return found


def rates(rule: Rule, runs: Sequence[Run]) -> tuple[Rate | None, Rate | None]:
    if not rule.promoted_at or not runs:
        return None, None
    moment, trigger = datetime.fromisoformat(rule.promoted_at).timestamp(), rule.trigger
    before, after = (
        [run for run in runs if run.time and (run.time >= moment) == is_after] for is_after in (False, True)
    )
    first, second = (
        Rate(sum(trigger.fires_on(run.failure) for run in part), len(part)) for part in (before, after)
    )
    return first, second
