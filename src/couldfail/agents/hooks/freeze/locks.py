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
    totals, held = (
        Counter(folder for path in paths for folder in _folders(path)) for paths in (files, locked)
    )
    whole = {
        f for f, number in held.items() if number == totals[f] and (number > MANY or matches(named, f"{f}/"))
    }
    paths = sorted({next((folder for folder in _folders(path) if folder in whole), path) for path in locked})
    # No rule of the client's can make an exception, so a pattern gives way to the files that it matches.
    has_exception = any(matches(named, path) and matches(policy.thawed, path) for path in files)
    patterns = (
        []
        if has_exception or any(p.startswith("!") for p in named)
        else [p for p in named if set("*?[") & set(p)]
    )
    return Locks(paths, patterns, policy.hidden, policy.sandbox)


def _folders(path: str) -> list[str]:
    """Outermost first."""
    folder = posixpath.dirname(path)
    return [*_folders(folder), folder] if folder else []
