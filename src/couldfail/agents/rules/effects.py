"""How often a promoted rule has fired, and how often its failure happens before and after promotion."""

import contextlib
import sqlite3
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from couldfail.agents.record.store import NAME, Store
from couldfail.agents.rules.history import PastRun
from couldfail.agents.rules.store import Rule


class FailureRate(Struct):
    failures: int
    runs: int


class RuleEffect(Struct):
    rule: Rule
    when: str
    file: str
    fired: int = 0
    before: FailureRate | None = None  # its promotion
    after: FailureRate | None = None
    is_the_teams: bool = False
    lacks: str | None = None  # before it can be promoted, or be in force
    is_promising: bool = False


def firings(data: str) -> Counter[str]:
    found: Counter[str] = Counter()
    for file in Path(data, "repositories").glob(f"*/{NAME}"):
        with contextlib.suppress(sqlite3.Error), contextlib.closing(Store(str(file.parent))) as store:
            found.update(entry.data["rule"] for entry in store.entries(kind="rule"))
    return found


def rates(rule: Rule, runs: Sequence[PastRun]) -> tuple[FailureRate | None, FailureRate | None]:
    if not rule.promoted_at or not runs:
        return None, None
    promoted, trigger = datetime.fromisoformat(rule.promoted_at).timestamp(), rule.trigger
    before, after = (
        [run for run in runs if run.time and (run.time >= promoted) == is_after] for is_after in (False, True)
    )
    first, second = (
        FailureRate(sum(trigger.fires_on(run.failure) for run in part), len(part)) for part in (before, after)
    )
    return first, second
