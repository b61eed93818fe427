"""Finds out whether the hooks fire, and which layers of the freeze hold."""

import contextlib
import json
import os
import secrets
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from couldfail.agents.clients import names_with_hooks, settings
from couldfail.agents.clients.hooks import protocol_for
from couldfail.agents.hooks import hook_settings
from couldfail.agents.hooks import policy as policies
from couldfail.agents.hooks.faults import FILE_NAME as FAULTS
from couldfail.agents.hooks.policy import Policy
from couldfail.agents.record.store import NAME, Store, Unreadable
from couldfail.core.clients import CLIENTS, title
from couldfail.core.errors import UserError
from couldfail.system import process, sandbox
from couldfail.system.repo_paths import RepoPaths

Status = Literal["ok", "note", "problem"]


class DiagnosisItem(Struct):
    client: str | None
    name: str
    status: Status
    detail: str


class Diagnosis(Struct, kw_only=True):
    schema: int = 1
    mode: str
    record: str
    items: list[DiagnosisItem]


def diagnose(repo: RepoPaths) -> Diagnosis:
    policy, store = policies.load(repo.folder), Store(repo.folder)
    _try_to_write(store, repo)
    names = names_with_hooks()
    try:
        items = [item for client in names for item in _client(client, repo, policy, store)]
    except Unreadable:  # the store is empty now, so a second pass works
        items = [item for client in names for item in _client(client, repo, policy, store)]
    if not items:
        advice = f"run `couldfail install {'|'.join(names)}`"
        items.append(DiagnosisItem(None, "hooks", "problem", f"none are installed here; {advice}"))
    items += _record(store)
    if policy.settle:
        items += [
            DiagnosisItem(None, "settling", "ok", f"runs `{suite['command']}`") for suite in policy.suites
        ]
        network = "with" if policy.settle_network else "without"
        how = sandbox.available()
        detail = (
            f"{how}, {network} the network"
            if how
            else f"none works here, so no claim is settled: {sandbox.HOW_TO_GET_ONE}"
        )
        items.append(DiagnosisItem(None, "confinement", "ok" if how else "problem", detail))
    for file in (Path(repo.folder, FAULTS), Path(repo.data, FAULTS)):
        if file.is_file() and (lines := file.read_text(errors="replace").splitlines()):
            items.append(
                DiagnosisItem(None, "faults", "note", f"{len(lines)} in {file}; the last: {lines[-1]}")
            )
    store.close()
    return Diagnosis(mode=policy.mode, record=store.file, items=items)


def _new_session() -> str:
    return f"doctor-{secrets.token_hex(4)}"


def _try_to_write(store: Store, repo: RepoPaths) -> None:
    """If that fails, the store's `trouble` says why."""
    store.add("", session := _new_session(), repo.root, "notice", {})
    store.forget(session)


def _record(store: Store) -> Iterator[DiagnosisItem]:
    if store.trouble:
        detail = (
            f"nothing can be recorded ({store.trouble}); see that its disk has room, that you may write to it, "
            "and that no program holds it. Until then the hooks still refuse edits, but miss every test run"
        )
        yield DiagnosisItem(None, "record", "problem", detail)
    if damaged := sorted(Path(store.file).parent.glob(f"{NAME}.damaged-*[0-9]")):
        yield DiagnosisItem(None, "record", "note", f"a damaged one was set aside as {damaged[-1]}")


def _client(client: str, repo: RepoPaths, policy: Policy, store: Store) -> Iterator[DiagnosisItem]:
    known, root = settings.for_client(client), Path(repo.root)
    commands: dict[str, str] = {}
    for for_user in (True, False):
        try:
            document = settings.document(client, known.hook_file(root, for_user=for_user))
            commands |= hook_settings.installed_commands(document, client)
        except UserError as error:
            yield DiagnosisItem(client, "settings", "note", str(error))
    receipts, seen = hook_settings.receipts(repo, policy, client), store.entries(client=client, kind="start")
    if not commands and not receipts and not seen:
        return
    faults = hook_settings.faults(repo, policy, client)
    yield from (
        DiagnosisItem(client, "settings", "problem", f"{fault}; run `couldfail install {client}`")
        for fault in faults
    )
    works = not faults
    if commands:
        if store.trouble:
            yield DiagnosisItem(client, "hook", "note", "it cannot be tried until the record can be written")
        elif fault := _ping(client, _first_command(client, commands), repo, store):
            works = False
            yield DiagnosisItem(client, "hook", "problem", fault)
        else:
            yield DiagnosisItem(client, "hook", "ok", "the installed command runs, and records")
        if trust := known.trust(root):
            works &= trust[0] is not False
            yield DiagnosisItem(
                client, "trust", "note" if trust[0] is None else "ok" if trust[0] else "problem", trust[1]
            )
    yield _sessions(client, seen[-1].time if seen else None, is_installed=bool(commands or receipts))
    if known.LIMITS:
        yield DiagnosisItem(client, "limits", "note", known.LIMITS)
    if policy.freeze:
        yield from _freeze(client, repo, policy, hooks_work=works)


def _sessions(client: str, last: float | None, *, is_installed: bool) -> DiagnosisItem:
    if last is None:
        return DiagnosisItem(
            client, "sessions", "note", f"{title(client)} has not fired them yet; start a session"
        )
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(last))
    host = next(each.runs_hooks_of for each in CLIENTS if each.name == client)
    if is_installed or not host:
        return DiagnosisItem(client, "sessions", "ok", f"{title(client)} last fired them at {when}")
    detail = (
        f"{title(client)} has no hooks of its own, and fired those of {title(host)} at {when}; "
        f"they may miss some of its tools, so run `couldfail install {client}`"
    )
    return DiagnosisItem(client, "sessions", "note", detail)


def _freeze(client: str, repo: RepoPaths, policy: Policy, *, hooks_work: bool) -> Iterator[DiagnosisItem]:
    added: list[settings.Addition] = []
    for receipt in hook_settings.receipts(repo, policy, client):
        with contextlib.suppress(UserError):  # it is among the faults
            added += hook_settings.in_place(settings.document(client, receipt["file"]), receipt)
    at_stop = "is only logged" if policy.is_quiet else "is reported"
    for layer in (
        *settings.for_client(client).layers(Path(repo.root), added),
        settings.Layer(
            "hook before each tool", hooks_work, "refuses edits to existing tests and oracle settings"
        ),
        settings.Layer("comparison at Stop", hooks_work, f"what got through {at_stop}"),
    ):
        holds = "holds" if layer.holds else "does not hold"
        yield DiagnosisItem(
            client, f"freeze: {layer.name}", "ok" if layer.holds else "note", f"{holds}: {layer.detail}"
        )


def _first_command(client: str, commands: dict[str, str]) -> str:
    """Return the installed command of the event that comes first in a session."""
    return commands.get(next(iter(settings.for_client(client).EVENTS))) or next(iter(commands.values()))


def _ping(client: str, command: str, repo: RepoPaths, store: Store) -> str | None:
    """Run the hook as the client would, and look for its event."""
    if not hook_settings.is_our_command(command):
        return "its command is not one that couldfail writes, so it was not run; install again"
    session = _new_session()
    payload = protocol_for(client).start_payload(session, repo.root)
    done = process.run(
        ["/bin/sh", "-c", command],
        cwd=Path(repo.root),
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
