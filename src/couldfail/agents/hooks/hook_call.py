"""One call of a hook: the event, the repository that it is about, and that repository's policy and record."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from couldfail.agents.clients.hooks import HookEvent
    from couldfail.agents.clients.tool_calls import ToolCallReader
    from couldfail.agents.hooks.policy import Policy
    from couldfail.agents.record.fingerprints import Fingerprint
    from couldfail.agents.record.store import Store, StoredEvent
    from couldfail.system.repo_paths import RepoPaths


class HookCall:
    def __init__(self, client: str, event: HookEvent, repo: RepoPaths, policy: Policy) -> None:
        self.client, self.event, self.repo, self.policy = client, event, repo, policy
        self._store: Store | None = None

    @property
    def store(self) -> Store:
        if not self._store:
            from couldfail.agents.record.store import Store

            self._store = Store(self.repo.folder)
        return self._store

    @property
    def tool_calls(self) -> ToolCallReader:
        from couldfail.agents.clients.tool_calls import reader_for

        return reader_for(self.client)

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
        self.store.add(self.client, self.event.session_id, self.repo.root, kind, data, state, call)

    def record_refusal(self, what: str) -> None:
        """The agent is waiting, and a hook that times out lets the tool run. So do not wait long for a lock."""
        self.store.wait_at_most(1)
        self.record("refused", {"what": what}, call=self.event.call_id)

    @property
    def record_error(self) -> Exception | None:
        """Why this call's events could not be recorded."""
        return self._store.trouble if self._store else None

    def history(self, **equal: str) -> list[StoredEvent]:
        """Return the session's recorded events in this worktree."""
        return [
            e for e in self.store.entries(session=self.event.session_id, **equal) if e.tree == self.repo.root
        ]
