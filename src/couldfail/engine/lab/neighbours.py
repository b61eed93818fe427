"""What lies around the repository, which a scratch copy must see too.

The copy sits at the bottom of a mirror of the folders above the repository. Each of those holds links
to the real folder's other entries, so `../contracts` and a parent's `pytest.ini` are found as usual.
"""

import contextlib
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from couldfail.change.files import Change
from couldfail.core.litter import is_litter
from couldfail.engine.runners.registry import TOOLCHAINS

# Of a folder with more entries, the mirror has only settings, and the names that the project mentions.
# A project with more files than this raises the limit to their number, as searching them costs more than links.
MOST_ENTRIES = 500

_SETTINGS = re.compile("|".join(name for each in TOOLCHAINS.values() for name in each.parent_settings))
_FOUND_BY_TOOLS = {".env", *(name for each in TOOLCHAINS.values() for name in each.parent_folders)}
_NAME_IN_A_PATH = r"""(\.\./|["'`])[^"'`/\\,;:()=]+(/[^"'`/\\,;:()=]+)*"""


def place_of(root: Path, mirror: Path) -> Path:
    """Where the copy lies in a mirror. That stands for the topmost folder below `/`, which keeps the
    work tree's own path out of the copy's."""
    return mirror.joinpath(*(root.parts[2:] or [root.name or "project"]))


def is_settings(name: str) -> bool:
    """Whether tools find a file of this name by looking upwards.

    Such files are copied: through a link, a tool would take the real folder for the project's top, or rewrite
    the user's lock file.
    """
    return bool(_SETTINGS.fullmatch(name))


def entries(change: Change) -> Iterator[tuple[str, bool]]:
    """The entries to mirror, as `../name` and `../../name`, each with whether it is itself a link."""
    root, most = change.root, max(MOST_ENTRIES, len(change.paths("new")))
    mentioned = cache(lambda: _mentioned(change))
    tool_homes = {each.tool_home() for each in TOOLCHAINS.values()}
    for level, folder in enumerate(root.parents[:-1] or root.parents, 1):
        found = []
        with contextlib.suppress(OSError):
            found = list(os.scandir(folder))
        for entry in found:
            name = entry.name
            if name in (root.parts[-level], ".git") or is_litter(name) or entry.path in tool_homes:
                continue
            is_found_by_tools = name in _FOUND_BY_TOOLS or is_settings(name)
            if len(found) <= most or is_found_by_tools or name in mentioned():
                yield "../" * level + name, entry.is_symlink()


def _mentioned(change: Change) -> set[str]:
    """The names in the project's quoted strings and relative paths."""
    search = ("grep", "-I", "-h", "-o", "--no-line-number", "--no-column", "-E", _NAME_IN_A_PATH)
    found = change.repository.ask(*search, change.snapshot) or ""
    names = set(re.split(r"""["'`/\n]""", found))
    return names | {name.partition(" ")[0] for name in names}
