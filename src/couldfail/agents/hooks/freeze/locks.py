"""Chooses the paths that the client's own layers lock: baselines, and those that the user names."""

import os
import posixpath
from collections import Counter

from couldfail.agents.clients.settings import Locks
from couldfail.agents.hooks.policy import Policy
from couldfail.change.roles import Role, matches, role_of
from couldfail.core import config as configuration
from couldfail.system import quick_git

MANY = 20  # locked files, from which a folder that holds nothing else is locked whole


def choose(root: str, policy: Policy) -> Locks:
    config = configuration.load(
        lambda path: quick_git.ask(root, "cat-file", "blob", f"HEAD:{path}"), "in HEAD"
    )
    named = [*policy.protected, *config.protected]
    files = quick_git.fields(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    files = [path for path in dict.fromkeys(files) if os.path.isfile(os.path.join(root, path))]
    locked = [
        path
        for path in files
        if (matches(named, path) or role_of(path, [], (), config) is Role.BASELINE)
        and not matches(policy.thawed, path)
    ]
    patterns = _patterns(named, policy.thawed, files)
    return Locks(_merged_into_folders(locked, files, named), patterns, policy.hidden, policy.sandbox)


def _merged_into_folders(locked: list[str], files: list[str], named: list[str]) -> list[str]:
    """Replace locked files by their folder, where it holds nothing else and is large or named by the user."""
    totals = Counter(folder for path in files for folder in _folders(path))
    held = Counter(folder for path in locked for folder in _folders(path))
    whole = {
        folder
        for folder, number in held.items()
        if number == totals[folder] and (number > MANY or matches(named, f"{folder}/"))
    }
    return sorted({next((folder for folder in _folders(path) if folder in whole), path) for path in locked})


def _patterns(named: list[str], thawed: list[str], files: list[str]) -> list[str]:
    """A client's rules cannot make exceptions. So where there is one, only the matching files are locked."""
    has_exception = any(matches(named, path) and matches(thawed, path) for path in files)
    if has_exception or any(pattern.startswith("!") for pattern in named):
        return []
    return [pattern for pattern in named if set("*?[") & set(pattern)]


def _folders(path: str) -> list[str]:
    """Outermost first."""
    folder = posixpath.dirname(path)
    return [*_folders(folder), folder] if folder else []
