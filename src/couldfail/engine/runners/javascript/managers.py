"""Tells which package manager a project uses."""

import shutil
from pathlib import Path

_BY_LOCK_FILE = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}


def _used(root: Path, folder: str) -> list[str]:
    """The managers that have left a lock file in or above a folder, the nearest first."""
    folders = [Path(folder), *Path(folder).parents]
    return [name for each in folders for lock, name in _BY_LOCK_FILE.items() if (root / each / lock).exists()]


def for_scripts(root: Path, folder: str) -> str:
    """Return the project's manager if it is installed, and else npm, which can run any script."""
    return next(filter(shutil.which, _used(root, folder)), "npm")


def install_command(root: Path, folder: str) -> str:
    return f"{next(iter(_used(root, folder)), 'npm')} install"
