"""Finds the worktree around a path, and the folder outside it that holds its repository's record."""

import hashlib
import os
import sys

from couldfail.system import private


class RepoPaths:
    def __init__(self, root: str, common: str, data: str) -> None:
        self.root = root  # of the worktree
        self.common = common  # the git folder that all its worktrees share
        self.data = data
        private.close_to_others(data)
        name = os.path.basename(os.path.dirname(common) if common.endswith("/.git") else common)[:40]
        digest = hashlib.sha256(os.fsencode(common)).hexdigest()[:16]
        self.folder = os.path.join(data, "repositories", f"{name}-{digest}")
        self.challenges = os.path.join(self.folder, "challenges")  # a second author's tests

    def relative(self, path: str) -> str | None:
        """A path from the top of the worktree, or None if it lies outside."""
        inside = os.path.relpath(os.path.realpath(os.path.join(self.root, path)), self.root)
        return None if inside.partition("/")[0] == ".." else "" if inside == "." else inside


def data_folder() -> str:
    """The folder for what the user would miss: records, rules, labels and approvals."""
    if home := os.environ.get("COULDFAIL_HOME"):
        folder = os.path.join(os.path.abspath(os.path.expanduser(home)), "data")
    elif sys.platform == "linux":  # as platformdirs has it, which is too slow for a hook to import
        shared = os.environ.get("XDG_DATA_HOME", "").strip()
        folder = os.path.join(shared or os.path.expanduser("~/.local/share"), "couldfail")
    elif sys.platform == "darwin" and "XDG_DATA_HOME" not in os.environ:
        folder = os.path.expanduser("~/Library/Application Support/couldfail")
    else:
        import platformdirs

        folder = platformdirs.user_data_dir("couldfail")
    private.close_to_others(folder)
    return folder


def _pointed_at(folder: str, name: str) -> str:
    with open(os.path.join(folder, name), "rb") as stream:
        target = os.fsdecode(stream.readline().removeprefix(b"gitdir: ").rstrip(b"\r\n"))
    return os.path.realpath(os.path.join(folder, target))


def around(path: str, data: str | None = None) -> RepoPaths | None:
    root = os.path.realpath(path)
    while True:
        git = os.path.join(root, ".git")
        git = _pointed_at(root, ".git") if os.path.isfile(git) else os.path.realpath(git)
        if os.path.exists(os.path.join(git, "HEAD")):
            is_linked = os.path.exists(os.path.join(git, "commondir"))
            return RepoPaths(root, _pointed_at(git, "commondir") if is_linked else git, data or data_folder())
        if root == (root := os.path.dirname(root)):
            return None


def here() -> RepoPaths:
    """The repository around the working folder. Raises UserError if there is none."""
    if repo := around(os.getcwd()):
        return repo
    from couldfail.core.errors import UserError

    raise UserError(
        "not-a-repository", f"{os.getcwd()} is not in a git work tree; run this inside the project"
    )
