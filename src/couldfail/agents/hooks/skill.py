"""The Agent Skill that `install --skill` writes. A file that the user wrote or edited is never touched."""

import contextlib
import hashlib
from pathlib import Path
from typing import Any

from couldfail.agents.clients import settings
from couldfail.core.clients import CLIENTS
from couldfail.system.log import warn

Receipt = dict[str, Any]  # a client, a worktree (None for the user's own folder), a file, and its hash

_PATH = Path("skills", "couldfail", "SKILL.md")


def _text() -> bytes:
    return Path(__file__).with_name(_PATH.name).read_bytes()


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def receipt(client: str, root: Path, *, for_user: bool) -> Receipt:
    entry = next(each for each in CLIENTS if each.name == client)
    folder = (Path.home() if for_user else root) / entry.skills_folder
    if for_user and entry.skills_folder == entry.folder:  # which a variable may have moved
        folder = settings.for_client(client).hook_file(root, for_user=True).parent
    return {
        "client": client,
        "tree": None if for_user else str(root),
        "file": str(folder / _PATH),
        "hash": _hash(_text()),
    }


def edits(before: list[Receipt], after: list[Receipt]) -> dict[Path, bytes | None]:
    """Return what to write, with None for a file to remove. Several clients may share one."""
    ours = {_hash(_text()), *(each["hash"] for each in before)}
    changed = [each for each in before if each not in after] + [
        each for each in after if each["hash"] == _hash(_text())
    ]
    found = {}
    for name in dict.fromkeys(each["file"] for each in changed):
        file, wanted = Path(name), _text() if any(each["file"] == name for each in after) else None
        present = file.read_bytes() if file.is_file() else None
        if present is not None and _hash(present) not in ours:
            warn(f"{file} is not as couldfail wrote it, so it is left alone")
        elif present != wanted:
            found[file] = wanted
    return found


def write(file: Path, data: bytes | None) -> None:
    if data is not None:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        return
    file.unlink(missing_ok=True)
    with contextlib.suppress(OSError):  # until one is not empty
        for folder in file.parents[: len(_PATH.parts)]:
            folder.rmdir()
