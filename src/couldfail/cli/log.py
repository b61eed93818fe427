"""`couldfail log`."""

import contextlib
import sqlite3
import time

import click

from couldfail.agents.hooks import locks, policy
from couldfail.agents.record import timeline
from couldfail.agents.record.store import Store
from couldfail.cli.options import Number, output_options, wants_colour
from couldfail.core.errors import UserError
from couldfail.core.words import count
from couldfail.reports import json, live
from couldfail.system import repo_paths

_EXIT_CODES = {"proven": 0, "no_code": 0, "refuted": 1}


def _require_usable(store: Store, *, must_be_writable: bool) -> None:
    if store.trouble and (must_be_writable or not store.is_readable):
        raise store.trouble


def _sessions(store: Store, wanted: str | None, worktree: str | None) -> list[str]:
    """Those that start with `wanted`. Given a worktree, only the last one that ended there."""
    names = [name for name in store.sessions() if name.startswith(wanted or "")]
    if wanted and not names:
        raise UserError("bad-session", f"no recorded session starts with {wanted!r}")
    if not worktree:
        return names
    return next(([name] for name in reversed(names) if name and store.session(name)[-1].tree == worktree), [])


@click.command("log")
@click.option(
    "--last", type=Number(1, whole=True), default=10, metavar="N", help="How many sessions. Default: 10."
)
@click.option("--session", "wanted", metavar="ID", help="One session, by the start of its id.")
@click.option(
    "--exit-code", is_flag=True, help="Exit by how this worktree's last session ended: 1 refuted, 3 unproven."
)
@click.option("--prune", type=Number(0), metavar="DAYS", help="Drop the sessions that are older than this.")
@output_options
def command(
    last: int, wanted: str | None, exit_code: bool, prune: float | None, form: str, color: str
) -> int:
    """Show this repository's recorded edits, runs and claims."""
    place = repo_paths.here()
    try:
        with contextlib.closing(Store(place.folder)) as store:
            # A record that cannot be written may lack the last session, so it gives no exit code.
            _require_usable(store, must_be_writable=exit_code or prune is not None)
            if prune is not None:
                locks.prune(place.folder, before := time.time() - prune * 86400)
                dropped = store.prune(before)
                click.echo(
                    json.render({"schema": 1, "pruned": dropped})
                    if form == "json"
                    else f"Dropped {count(dropped, 'event')}."
                )
                return 0
            names = _sessions(store, wanted, place.root if exit_code else None)
            if exit_code and names:
                locks.wait(place.folder, names[0])  # it may be settling in the background
            sessions = [timeline.session(store, name) for name in names[-last:]]
    except sqlite3.Error as error:
        raise UserError("bad-record", f"the record in {place.folder} cannot be used: {error}") from None
    report = timeline.Timeline(mode=policy.load(place.folder).mode, sessions=sessions)
    click.echo(json.render(report) if form == "json" else live.timeline(report), color=wants_colour(color))
    return _EXIT_CODES.get(sessions[-1].verdict or "" if sessions else "", 3) if exit_code else 0
