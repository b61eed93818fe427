"""What is frozen in a session: tests and their settings as it found them, with the user's later edits."""

import os
from functools import cached_property

from couldfail.agents.hooks.freeze import parts
from couldfail.agents.hooks.freeze.parts import Parts
from couldfail.agents.hooks.hook_call import HookCall
from couldfail.agents.record.fingerprints import LARGEST_HASHED, Comparer, Fingerprint
from couldfail.change.roles import matches, role_of
from couldfail.core import config as configuration
from couldfail.core.ecosystems import INLINE_TEST_SUFFIXES
from couldfail.core.errors import UserError
from couldfail.system import quick_git

_MOST_INCOMING = 20


class Baseline:
    def __init__(self, hook: HookCall) -> None:
        self.hook, self.root = hook, hook.repo.root
        self.seen = [entry for entry in hook.history() if entry.state]
        self.first = hook.store.state(self.seen[0]) if self.seen else hook.fingerprint()
        self.uncommitted: dict[str, Parts] = {}
        self._edited_by_user: list[str] = []  # since the session began
        for entry in hook.history(kind="frozen"):
            self.uncommitted |= entry.data
            self._edited_by_user += entry.data if self.seen and entry.id > self.seen[0].id else ()

    @cached_property
    def config(self) -> configuration.Config:
        try:
            return configuration.load(lambda path: self._committed(self.first.head, path), "")
        except UserError:
            return configuration.Config()

    def _committed(self, commit: str, path: str) -> bytes | None:
        return quick_git.ask(self.root, "cat-file", "blob", f"{commit}:{path}") if commit else None

    def on_disk(self, path: str) -> bytes | None:
        file = os.path.join(self.root, path)
        if not os.path.isfile(file):
            return None
        with open(file, "rb") as stream:
            return stream.read(4 * LARGEST_HASHED)

    def is_protected(self, path: str) -> bool:
        return matches([*self.hook.policy.protected, *self.config.protected], path)

    def parts(self, path: str, data: bytes | None) -> Parts:
        if self.is_protected(path):
            return {parts.CLOSED + name: digest for name, digest in parts.whole(data).items()}
        return parts.frozen_parts(path, role_of(path, [data or b""], (), self.config), data)

    def frozen(self, path: str) -> Parts:
        if path in self.uncommitted:
            return self.uncommitted[path]
        return self.parts(path, self._committed(self.first.head, path))

    def broken(self, path: str, data: bytes | None) -> list[str]:
        """Return the names of the frozen parts that would be altered if the file held `data`."""
        if matches(self.hook.policy.thawed, path):
            return []
        return parts.broken(self.frozen(path), self.parts(path, data))

    def accept_user_edits(self, now: Fingerprint) -> None:
        """What changed while the agent was stopped is the user's doing, and is frozen as it stands."""
        if self.seen and self.seen[-1].kind not in ("pause", "claim", "settled", "stop", "start", "prompt"):
            return  # the agent was interrupted, so the edits since may be its own
        last = self.hook.store.state(self.seen[-1]) if self.seen else Fingerprint.from_files(now.head, {})
        self.accept(
            [*Comparer(self.root).changed(last, now), *([] if self.seen else self._hidden_from_git())]
        )

    def accept(self, paths: list[str]) -> None:
        found = {path: self.parts(path, self.on_disk(path)) for path in paths}
        # A file with nothing frozen in it matters only if it had something before.
        if kept := {
            path: now for path, now in found.items() if now or (self._is_oracle(path) and self.frozen(path))
        }:
            self.hook.record("frozen", kept)

    def _is_oracle(self, path: str) -> bool:
        is_inline = path.endswith(INLINE_TEST_SUFFIXES)
        return (
            is_inline or self.is_protected(path) or role_of(path, [b"def test_"], (), self.config).is_oracle
        )

    def _hidden_from_git(self) -> list[str]:
        """Return the files that `git status` skips: assume-unchanged and skip-worktree ones."""
        rows = quick_git.fields(self.root, "ls-files", "-v", "-z")
        return [
            row[2:] for row in rows if row[0] in "hsS" and os.path.lexists(os.path.join(self.root, row[2:]))
        ]

    def violations(self, now: Fingerprint) -> dict[str, list[str]]:
        paths = dict.fromkeys(
            [*Comparer(self.root).changed(self.first, now), *self._edited_by_user, *self._hidden_from_git()]
        )
        found = {path: self.broken(path, self.on_disk(path)) for path in paths if self._is_oracle(path)}
        return {
            path: names for path, names in found.items() if names and not self._came_with_a_commit(path, now)
        }

    def _came_with_a_commit(self, path: str, now: Fingerprint) -> bool:
        """A pull, a merge or a switch brings others' edits, in commits that are older than the session."""
        if now.head == self.first.head or not self.seen or not self.first.head:
            return False
        older = ("rev-list", f"--before={int(self.seen[0].time) - 1}", now.head)
        incoming = quick_git.ask(
            self.root, *older, f"-n{_MOST_INCOMING}", f"^{self.first.head}"
        ) or quick_git.ask(self.root, *older, "-n1")
        current = self.parts(path, self.on_disk(path))
        committed = self._committed(self.first.head, path)
        versions = {self._committed(commit, path) for commit in (incoming or b"").decode().split()} - {
            committed
        }
        return any(not parts.broken(self.parts(path, version), current) for version in versions)
