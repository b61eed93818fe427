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


def hook_items(client: str, text: str) -> dict[str, Any]:
    """Return, for each of the client's events, the item of its list that runs the command `text`."""
    known, items = settings.for_client(client), {}
    for event, matcher in known.EVENTS.items():
        entry = known.hook_entry(text, HOOK_SECONDS if event == known.STOP_EVENT else _QUICK_HOOK_SECONDS)
        item = {"hooks": [entry]} if known.LAYOUT.is_grouped else entry
        items[event] = {"matcher": matcher, **item} if matcher else item
    return items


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


def _is_group(item: Any) -> bool:
    return isinstance(item, dict) and isinstance(item.get("hooks"), list)


def _entries(item: Any) -> list[Any]:
    return list(item["hooks"]) if _is_group(item) else [item]


def _our_command(entry: Any) -> str | None:
    options = entry[-1] if isinstance(entry, list) and entry else entry
    text = str(options.get("command")) if isinstance(options, dict) else ""
    return text if _OURS.search(text) else None


def _is_all_ours(item: Any) -> bool:
    return bool(_entries(item)) and all(map(_our_command, _entries(item)))


def _lists(document: Document, client: str) -> dict[str, list[Any]]:
    """Return the list of hooks of each event."""
    table = document.get(*settings.for_client(client).LAYOUT.keys)
    events = table.items() if isinstance(table, dict) else ()
    return {event: items for event, items in events if isinstance(items, list)}


def add_hooks(document: Document, items: dict[str, Any], receipt: Receipt) -> None:
    """One of ours is replaced where it stands, as a client may tie its trust to each hook's position."""
    layout = settings.for_client(receipt["client"]).LAYOUT
    if layout.header and not document.data:
        document.data.update([layout.header])
        receipt["has_header"] = True
    for event, item in items.items():
        present = _container(document, (*layout.keys, event), list, receipt)
        alone = [n for n, old in enumerate(present) if _is_all_ours(old)]
        current = present[alone[0]] if alone and present[alone[0]] == item else None
        if current:
            del present[alone[0]]
        _take_out(present)
        present.insert(alone[0] if alone else len(present), current or item)
        if alone and not receipt["events"]:  # another repository installed it
            _adopt_keys(receipt, event)


def _adopt_keys(receipt: Receipt, event: str) -> None:
    """Take the keys that lead to an event's hooks for ours, so that they go once they are empty."""
    keys = [*settings.for_client(receipt["client"]).LAYOUT.keys, event]
    for length in range(len(keys)):
        _list_once(receipt["made"], keys[: length + 1])


def _take_out(items: list[Any]) -> bool:
    holders = [item for item in items if any(map(_our_command, _entries(item)))]
    items[:] = [item for item in items if not _is_all_ours(item)]
    for group in filter(_is_group, holders):
        group["hooks"][:] = [entry for entry in group["hooks"] if not _our_command(entry)]
    return bool(holders)


def remove_hooks(document: Document, receipt: Receipt) -> None:
    for event, items in _lists(document, receipt["client"]).items():
        if _take_out(items) and receipt.get("is_lost"):
            _adopt_keys(receipt, event)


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
    header = settings.for_client(receipt["client"]).LAYOUT.header
    if receipt.get("has_header") and list(document.data.items()) == [header]:  # no other entry needs it
        document.data.clear()


def installed_commands(document: Document, client: str) -> dict[str, str]:
    """Return the command of our hook for each event."""
    return {
        event: text
        for event, items in _lists(document, client).items()
        for item in items
        for entry in _entries(item)
        if (text := _our_command(entry))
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
            document = settings.document(client, receipt["file"])
        except UserError:
            found.append(f"{receipt['file']} cannot be read")
            continue
        if missing := [
            e for e in receipt["events"] if installed_commands(document, client).get(e) != receipt["command"]
        ]:
            found.append(f"{receipt['file']} has lost the hook for {', '.join(missing)}")
        if len(list(in_place(document, receipt))) < len(receipt["added"]):
            found.append(f"{receipt['file']} has lost a rule of the freeze")
    return found
