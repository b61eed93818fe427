"""Finds out whether the hooks fire, and which layers of the freeze hold."""

import json
import os
import secrets
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from couldfail import process, sandbox
from couldfail.clients import NAMES, settings
from couldfail.clients.documents import Document
from couldfail.errors import UserError
from couldfail.live import policy as policies
from couldfail.live import wiring
from couldfail.live.hook import FAULTS
from couldfail.live.policy import Policy
from couldfail.record.places import Place
from couldfail.record.store import Store

Status = Literal["ok", "note", "problem"]


class Item(Struct):
    client: str | None
    name: str
    status: Status
    detail: str


class Diagnosis(Struct, kw_only=True):
    schema: int = 1
    mode: str
    record: str
    items: list[Item]


def diagnose(place: Place) -> Diagnosis:
    policy, store = policies.load(place.folder), Store(place.folder)
    items = [item for client in NAMES for item in _client(client, place, policy, store)]
    if not items:
        items.append(
            Item(
                None, "hooks", "problem", "none are installed here; run `couldfail install claude` or `codex`"
            )
        )
    if policy.settle:
        items += [Item(None, "settling", "ok", f"runs `{suite['command']}`") for suite in policy.suites]
        network = "with" if policy.settle_network else "without"
        how = sandbox.available()
        detail = (
            f"{how}, {network} the network"
            if how
            else "none works here, so the agent's tests run with your rights"
        )
        items.append(Item(None, "confinement", "ok" if how else "note", detail))
    for file in (Path(place.folder, FAULTS), Path(place.data, FAULTS)):
        if file.is_file() and (lines := file.read_text(errors="replace").splitlines()):
            items.append(Item(None, "faults", "note", f"{len(lines)} in {file}; the last: {lines[-1]}"))
    store.close()
    return Diagnosis(mode=policy.mode, record=store.file, items=items)


def _client(client: str, place: Place, policy: Policy, store: Store) -> Iterator[Item]:
    known, root = settings.of(client), Path(place.root)
    commands: dict[str, str] = {}
    for for_user in (True, False):
        try:
            commands |= wiring.installed_commands(Document(known.hook_file(root, for_user=for_user)))
        except UserError as error:
            yield Item(client, "settings", "note", str(error))
    receipts, seen = wiring.receipts(place, policy, client), store.entries(client=client, kind="start")
    if not commands and not receipts and not seen:
        return
    faults = wiring.faults(place, policy, client)
    yield from (
        Item(client, "settings", "problem", f"{fault}; run `couldfail install {client}`") for fault in faults
    )
    works = not faults
    if commands:
        fault = _ping(commands.get("SessionStart") or next(iter(commands.values())), place, store)
        works &= not fault
        yield Item(
            client, "hook", "problem" if fault else "ok", fault or "the installed command runs, and records"
        )
        if trust := known.distrust(root):
            works &= trust[0] is not False
            yield Item(
                client, "trust", "note" if trust[0] is None else "ok" if trust[0] else "problem", trust[1]
            )
    last = time.strftime("%Y-%m-%d %H:%M", time.localtime(seen[-1].time)) if seen else None
    detail = (
        f"{known.TITLE} last fired them at {last}"
        if last
        else f"{known.TITLE} has not fired them yet; start a session"
    )
    yield Item(client, "sessions", "ok" if last else "note", detail)
    if policy.freeze:
        files = (
            [(Path(each["file"]), each) for each in receipts]
            if not any("be read" in f for f in faults)
            else []
        )
        added = [addition for file, each in files for addition in wiring.in_place(Document(file), each)]
        at_stop = "is only logged" if policy.is_quiet else "is reported"
        for layer in (
            *known.layers(root, added),
            settings.Layer(
                "hook before each tool", works, "refuses edits to existing tests and oracle settings"
            ),
            settings.Layer("comparison at Stop", works, f"what got through {at_stop}"),
        ):
            holds = "holds" if layer.holds else "does not hold"
            yield Item(
                client, f"freeze: {layer.name}", "ok" if layer.holds else "note", f"{holds}: {layer.detail}"
            )


def _ping(command: str, place: Place, store: Store) -> str | None:
    """Run the hook as the client would, and look for its event."""
    if not wiring.is_plain(command):
        return "its command is not one that couldfail writes, so it was not run; install again"
    session = f"doctor-{secrets.token_hex(4)}"
    payload = {
        "hook_event_name": "SessionStart",
        "session_id": session,
        "cwd": place.root,
        "source": "startup",
    }
    done = process.run(
        ["/bin/sh", "-c", command],
        cwd=Path(place.root),
        env=os.environ,
        stdin=json.dumps(payload).encode(),
        timeout=30,
    )
    arrived = store.entries(session=session)
    store.forget(session)
    if arrived:
        return None
    said = done.stderr.decode(errors="replace").strip()[-200:]
    return f"the installed command recorded nothing (exit {done.status}{': ' + said if said else ''}); install again"
