"""The record as a person reads it: edits, runs and graded claims, session by session."""

import os
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct

from couldfail.agents.claims.facts import is_narrow
from couldfail.agents.record.fingerprints import Comparer, Fingerprint
from couldfail.agents.record.store import Store, StoredEvent

_SHOWN_AS_STORED = ("claim", "settled", "stop", "refused", "rule")
_OF_A_RUN = ("runner", "outcome", "passed", "failed", "failing", "folder", "started", "is_masked")


class SessionLog(Struct):
    id: str
    client: str
    verdict: str | None  # when the agent last stopped; None if work followed
    events: list[dict[str, Any]]


class Timeline(Struct, kw_only=True):
    schema: int = 1
    mode: str
    sessions: list[SessionLog]


def session(store: Store, name: str) -> SessionLog:
    entries = store.session(name)
    events = list(_events(store, entries))
    verdicts = [event.get("verdict") for event in events if event["kind"] in ("stop", "edit", "run")]
    return SessionLog(name, entries[0].client, verdicts[-1] if verdicts else None, events)


def _events(store: Store, entries: list[StoredEvent]) -> Iterator[dict[str, Any]]:
    states: dict[str, Fingerprint] = {}
    begun = {entry.call: entry.state for entry in entries if entry.kind == "begin"}
    ended = {entry.call for entry in entries if entry.kind == "end"}
    for entry in entries:
        at = {
            "time": datetime.fromtimestamp(entry.time).astimezone().isoformat(timespec="seconds"),
            "worktree": entry.tree,
        }
        if entry.state and entry.kind not in ("settled", "stop"):  # those may be written long after
            state, root = store.state(entry), entry.tree if os.path.isdir(entry.tree) else os.getcwd()
            if paths := Comparer(root).changed(states.get(entry.tree, state), state):
                yield {"kind": "edit", **at, "paths": paths, "fingerprint": state.id}
            states[entry.tree] = state
        if entry.kind == "prompt":
            yield {"kind": "turn", **at}
        elif entry.kind in _SHOWN_AS_STORED:
            yield {"kind": entry.kind, **at, **entry.data}
        elif entry.kind == "end" or (entry.kind == "running" and entry.call not in ended):
            for fact in (fact for fact in entry.data["facts"] if fact["fact"] == "run"):
                bound = {"status": entry.data["status"], "fingerprint": entry.state or begun.get(entry.call)}
                shown = {key: fact[key] for key in _OF_A_RUN} | {"is_narrow": is_narrow(fact["selection"])}
                yield {"kind": "run", **at, **shown, **bound}
