"""One call of a hook: the client's payload, and the repository that it is about."""

from __future__ import annotations

import os

from couldfail.agents.hooks import policy
from couldfail.system.repo_paths import RepoPaths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from couldfail.agents.clients.hooks import Hooks
    from couldfail.agents.record.fingerprints import Fingerprint
    from couldfail.agents.record.store import Store, StoredEvent

    Answer = dict[str, Any] | None


class HookCall:
    def __init__(self, client: str, payload: dict[str, Any], repo: RepoPaths) -> None:
        self.client, self.payload, self.repo = client, payload, repo
        self.event = str(payload.get("hook_event_name"))
        self.session_id = str(payload.get("session_id") or "")
        self.cwd = str(payload.get("cwd") or os.getcwd())
        self.tool = str(payload.get("tool_name") or "")
        self.call_id = str(payload.get("tool_use_id") or "") or None
        given = payload.get("tool_input")
        self.given: dict[str, Any] = given if isinstance(given, dict) else {}
        self.command = str(self.given.get("command", "")) if self.tool == "Bash" else ""
        self.policy = policy.load(repo.folder)
        self._store: Store | None = None

    @property
    def store(self) -> Store:
        if not self._store:
            from couldfail.agents.record.store import Store

            self._store = Store(self.repo.folder)
        return self._store

    @property
    def hooks(self) -> Hooks:
        from couldfail.agents.clients.hooks import of

        return of(self.client)

    def close(self) -> None:
        if self._store:
            self._store.close()
            self._store = None

    def fingerprint(self) -> Fingerprint:
        from couldfail.agents.record import fingerprints

        return fingerprints.take(self.repo)

    def record(
        self, kind: str, data: dict[str, Any], state: Fingerprint | None = None, call: str | None = None
    ) -> None:
        self.store.add(self.client, self.session_id, self.repo.root, kind, data, state, call)

    def record_refusal(self, what: str) -> None:
        """The agent is waiting, and a hook that times out lets the tool run. So do not wait long for a lock."""
        self.store.wait_at_most(1)
        self.record("refused", {"what": what})

    @property
    def trouble(self) -> Exception | None:
        """Why this call's events could not be recorded."""
        return self._store.trouble if self._store else None

    def history(self, **equal: str) -> list[StoredEvent]:
        """The session's events in this worktree."""
        return [e for e in self.store.entries(session=self.session_id, **equal) if e.tree == self.repo.root]

    def answer(self, **fields: str) -> dict[str, Any]:
        return {"hookSpecificOutput": {"hookEventName": self.event, **fields}}
