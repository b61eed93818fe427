"""Puts our entries into a client's settings, takes exactly those out again, and checks that they are still there."""

import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from couldfail.agents.clients import NAMES, settings
from couldfail.agents.clients.documents import Document
from couldfail.agents.clients.settings import Addition
from couldfail.agents.hooks.policy import HOOK_SECONDS, Policy
from couldfail.core.errors import UserError
from couldfail.system.repo_paths import RepoPaths

_QUICK_HOOK_SECONDS = 30
Receipt = dict[
    str, Any
]  # what `install` did to one file: `added` values, and the keys that were `made` for them
_OURS = re.compile(rf"couldfail'? hook ({'|'.join(NAMES)})\b")


def command(client: str, data: str) -> str:
    """Return the hook's command line. It names the data folder, so no variable can swap the policy."""
    return shlex.join([sys.executable, "-P", "-m", "couldfail", "hook", client, "--data", data])


def is_our_command(text: str) -> bool:
    """Whether a hook's command has the shape of ours. A repository's settings could hold any."""
    try:
        words = shlex.split(text)
    except ValueError:
        return False
    is_ours = words[1:5] == ["-P", "-m", "couldfail", "hook"] and len(words) == 8
    return is_ours and shlex.join(words) == text and Path(words[0]).is_absolute()


def hook_groups(client: str, text: str) -> dict[str, dict[str, Any]]:
    """Return, for each of the client's events, the group of hooks that runs the command `text`."""
    known, groups = settings.for_client(client), {}
    for event, matcher in known.EVENTS.items():
        entry = known.hook_entry(text, HOOK_SECONDS if event == known.STOP_EVENT else _QUICK_HOOK_SECONDS)
        groups[event] = {"matcher": matcher, "hooks": [entry]} if matcher else {"hooks": [entry]}
    return groups


def _list_once(listed: list[Any], entry: Any) -> None:
    if entry not in listed:
        listed.append(entry)


def _container(document: Document, keys: Sequence[str], kind: type, receipt: Receipt) -> Any:
    value = document.data
    for number, key in enumerate(keys, 1):
        wanted = kind if number == len(keys) else dict
        if key not in value:
            value[key] = wanted()
            _list_once(receipt["made"], list(keys[:number]))
        value = value[key]
        if not isinstance(value, wanted):
            shape = "a list" if wanted is list else "an object"
            raise UserError(
                "bad-settings", f"{document.file} was left alone: {'.'.join(keys[:number])} is not {shape}"
            )
    return value


def _handlers(group: Any) -> list[Any]:
    handlers = group.get("hooks") if isinstance(group, dict) else None
    return handlers if isinstance(handlers, list) else []


def _is_ours(handler: Any) -> bool:
    return isinstance(handler, dict) and bool(_OURS.search(str(handler.get("command"))))


def add_hooks(document: Document, groups: dict[str, dict[str, Any]], receipt: Receipt) -> None:
    """One of ours is replaced where it stands, as a client may tie its trust to each hook's position."""
    for event, group in groups.items():
        present = _container(document, ("hooks", event), list, receipt)
        alone = [n for n, old in enumerate(present) if _handlers(old) and all(map(_is_ours, _handlers(old)))]
        current = present[alone[0]] if alone and present[alone[0]] == group else None
        if current:
            del present[alone[0]]
        _take_out(present)
        present.insert(alone[0] if alone else len(present), current or group)
        if alone and not receipt["events"]:  # another repository installed it, and made its keys
            _list_once(receipt["made"], ["hooks"])
            _list_once(receipt["made"], ["hooks", event])


def _take_out(groups: list[Any]) -> bool:
    holders = [group for group in groups if any(map(_is_ours, _handlers(group)))]
    for group in holders:
        group["hooks"][:] = [handler for handler in group["hooks"] if not _is_ours(handler)]
    groups[:] = [group for group in groups if _handlers(group) or not any(group is each for each in holders)]
    return bool(holders)


def remove_hooks(document: Document, receipt: Receipt) -> None:
    table = document.get("hooks")
    for event, groups in table.items() if isinstance(table, dict) else ():
        if isinstance(groups, list) and _take_out(groups) and receipt.get("is_lost"):
            receipt["made"] += [["hooks"], ["hooks", event]]


def add(document: Document, addition: Addition, receipt: Receipt) -> None:
    """Add a setting. One that is there already is the user's, so it is not listed for removal."""
    keys, value = addition.keys, addition.value
    if addition.is_item:
        if value not in (items := _container(document, keys, list, receipt)):
            items.append(value)
            _list_once(receipt["added"], [list(keys), value, True])
    elif keys[-1] not in (table := _container(document, keys[:-1], dict, receipt)):
        table[keys[-1]] = value
        _list_once(receipt["added"], [list(keys), value, False])


def unwanted(receipt: Receipt, wanted: Sequence[Addition]) -> list[Any]:
    """Return the receipt's additions that are not among `wanted`."""
    kept = {(each.keys, each.value) for each in wanted if str(each.file) == receipt["file"]}
    return [each for each in receipt["added"] if (tuple(each[0]), each[1]) not in kept]


def in_place(document: Document, receipt: Receipt) -> Iterator[Addition]:
    for keys, value, is_item in receipt["added"]:
        found = document.get(*keys)
        if (isinstance(found, list) and value in found) if is_item else found == value:
            yield Addition(document.file, tuple(keys), value, is_item)


def remove_additions(document: Document, receipt: Receipt) -> None:
    for each in list(in_place(document, receipt)):
        if each.is_item:
            document.get(*each.keys).remove(each.value)
        else:
            del document.get(*each.keys[:-1])[each.keys[-1]]


def remove_empty(document: Document, receipt: Receipt) -> None:
    for keys in sorted(receipt["made"], key=len, reverse=True):
        if document.get(*keys) in ([], {}):
            del document.get(*keys[:-1])[keys[-1]]


def installed_commands(document: Document) -> dict[str, str]:
    """Return the command of our hook for each event."""
    table = document.get("hooks")
    return {
        event: handler["command"]
        for event, groups in (table.items() if isinstance(table, dict) else ())
        for group in (groups if isinstance(groups, list) else ())
        for handler in _handlers(group)
        if _is_ours(handler)
    }


def receipts(repo: RepoPaths, policy: Policy, client: str) -> list[Receipt]:
    """Return the client's install records for this worktree or the user."""
    return [
        each for each in policy.installs if each["client"] == client and each["tree"] in (repo.root, None)
    ]


def faults(repo: RepoPaths, policy: Policy, client: str) -> list[str]:
    """Describe each way in which the settings differ from what was installed."""
    known = settings.for_client(client)
    found = [off] if (off := known.switched_off(Path(repo.root))) else []
    for receipt in receipts(repo, policy, client):
        try:
            document = Document(Path(receipt["file"]))
        except UserError:
            found.append(f"{receipt['file']} cannot be read")
            continue
        if missing := [
            e for e in receipt["events"] if installed_commands(document).get(e) != receipt["command"]
        ]:
            found.append(f"{receipt['file']} has lost the hook for {', '.join(missing)}")
        if len(list(in_place(document, receipt))) < len(receipt["added"]):
            found.append(f"{receipt['file']} has lost a rule of the freeze")
    return found
