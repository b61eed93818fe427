"""Reads and prunes a repository's record of agents' sessions."""

import contextlib
import sqlite3
import time
from collections.abc import Iterator

from couldfail.agents.hooks import locks, policy
from couldfail.agents.record import timeline
from couldfail.agents.record.store import Store
from couldfail.agents.record.tally import Tally
from couldfail.core.errors import UserError
from couldfail.system import repo_paths


def recent_sessions(last: int, id_start: str | None) -> timeline.Timeline:
    repo = repo_paths.here()
    with _open(repo.folder, must_be_writable=False) as store:
        sessions = [timeline.session(store, name) for name in _names(store, id_start)[-last:]]
    return timeline.Timeline(mode=policy.load(repo.folder).mode, sessions=sessions)


def summary(last: int | None, id_start: str | None) -> Tally:
    """Count the claims of the last sessions, or of all, and what the gate made of them."""
    repo = repo_paths.here()
    tally = Tally(mode=policy.load(repo.folder).mode)
    with _open(repo.folder, must_be_writable=False) as store:
        for name in list(filter(None, _names(store, id_start)))[-(last or 0) :]:
            tally.add(store.session(name))
    return tally


def last_session_here(id_start: str | None) -> timeline.Timeline:
    """The last session that ended in this worktree, once any tests that it started have finished."""
    repo, sessions = repo_paths.here(), []
    with _open(repo.folder, must_be_writable=True) as store:  # or it may lack the last session
        for name in reversed(_names(store, id_start)):
            if name and store.session(name)[-1].tree == repo.root:
                locks.wait(repo.folder, name)
                sessions.append(timeline.session(store, name))
                break
    return timeline.Timeline(mode=policy.load(repo.folder).mode, sessions=sessions)


def prune(days: float) -> int:
    """Drop the sessions that are older than this. Returns how many events went."""
    folder, before = repo_paths.here().folder, time.time() - days * 86400
    with _open(folder, must_be_writable=True) as store:
        locks.prune(folder, before)
        return store.prune(before)


@contextlib.contextmanager
def _open(folder: str, *, must_be_writable: bool) -> Iterator[Store]:
    try:
        with contextlib.closing(Store(folder)) as store:
            if store.trouble and (must_be_writable or not store.is_readable):
                raise store.trouble
            yield store
    except sqlite3.Error as error:
        raise UserError("bad-record", f"the record in {folder} cannot be used: {error}") from None


def _names(store: Store, id_start: str | None) -> list[str]:
    names = [name for name in store.sessions() if name.startswith(id_start or "")]
    if id_start and not names:
        raise UserError("bad-session", f"no recorded session starts with {id_start!r}")
    return names
