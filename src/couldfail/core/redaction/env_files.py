"""Finds a project's `.env` files, and reads every value that some loader could take from them."""

from __future__ import annotations

import os
import re

from couldfail.core import limits
from couldfail.core.litter import is_installed, is_litter
from couldfail.core.redaction.names import is_env_file
from couldfail.core.text import decode_leniently

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

MOST_ENTRIES = 20_000  # that are looked at in one repository, nearest its top first
_SKIPPED = (".git", ".venv", "venv", "site-packages", "target", "vendor")
# Loaders differ, so this takes more than any one does. A line that is commented out counts too.
_NAME = r"""(?m)^[ \t#]*(?:(?:export|set|declare -x)[ \t]+|\$env:)?["']?([\w.-]+)["']?[ \t]*(?:[:?]?=|:)[ \t]*(?=(.*))"""
_QUOTED = r"""(?s)("{3}|["'`])((?:\\.|.){0,20000}?)\1"""


def around(folder: str, searched: set[str], names: set[str]) -> Iterator[str]:
    """The files in a folder, above it, and anywhere in its repository.

    The folders in `searched` are skipped. `names` gains the names of the project's files and folders.
    """
    is_inside = True
    while folder not in searched:
        searched.add(folder)
        if is_inside and os.path.lexists(os.path.join(folder, ".git")):
            is_inside = False
            names.add(os.path.basename(folder))
            yield from _below(folder, names)
        else:
            yield from (entry.path for entry in _entries(folder) if is_env_file(entry.name))
        folder = os.path.dirname(folder)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return [entry for entry, _ in zip(entries, range(MOST_ENTRIES), strict=False)]
    except (OSError, ValueError):
        return []


def _below(root: str, names: set[str]) -> Iterator[str]:
    folders, seen = [root], 0
    for folder in folders:
        entries = _entries(folder)
        if any(entry.name == "pyvenv.cfg" for entry in entries):
            continue
        for entry in entries:
            name = entry.name
            names.add(name.partition(".")[0])
            if entry.is_dir(follow_symlinks=False):
                folders += [] if name in _SKIPPED or is_litter(name) or is_installed(name) else [entry.path]
            elif is_env_file(name) or "/.envs/" in entry.path:
                yield entry.path
        if (seen := seen + len(entries)) > MOST_ENTRIES:
            return


def read(file: str) -> Iterator[tuple[str, str]]:
    try:
        if not os.path.isfile(file):  # opening a named pipe would wait for its writer
            return
        with open(file, "rb") as stream:
            yield from variables(stream.read(limits.MB))
    except OSError:
        return


def variables(data: bytes) -> Iterator[tuple[str, str]]:
    text = "\n".join(decode_leniently(data).splitlines())
    for found in re.finditer(_NAME, text):
        name, rest = found.groups()
        if quoted := re.compile(_QUOTED).match(text, found.end()):
            values = [quoted[2]]
        else:
            values = [re.split(comment, rest)[0].strip("\"' \t;") for comment in (r"\s#", "#")]
        defaults = re.findall(r"\$\{\w+:?-([^}]+)\}", rest)
        yield from ((name, value) for value in dict.fromkeys([*values, *defaults]))
