"""Tells under which name, and from which folder, each of a project's Python files is imported."""

import posixpath
import re
import sys
from pathlib import PurePosixPath

from couldfail.change.files import Change
from couldfail.change.tooling.units import within
from couldfail.engine.runners.python.layout import importable


class Modules:
    def __init__(self, change: Change) -> None:
        self.change, self.paths = change, change.paths("new")
        own = importable(change)
        self.roots = {"/".join(path.split("/")[: -1 - name.count(".")]) for name, path in own.items()}

    def root_of(self, path: str) -> str:
        """The folder that has to be on `sys.path`. Where packaging does not say, the file's own imports do."""
        folders = [within("", str(parent)) for parent in reversed(PurePosixPath(path).parents)]
        folders = [
            each for each in folders if posixpath.join(each, "__init__.py") not in self.paths or not each
        ]
        text = (self.change.read("new", path) or b"").decode(errors="replace")
        imported = set(re.findall(r"(?m)^(?:from|import) +(\w+)", text)) - sys.stdlib_module_names
        for folder in folders:
            if any(self._holds(folder, name) for name in imported - {PurePosixPath(path).stem}):
                return folder
        return next((folder for folder in reversed(folders) if folder in self.roots), "")

    def _holds(self, folder: str, name: str) -> bool:
        start = posixpath.join(folder, name)
        is_package = any(path.startswith(f"{start}/") and path.endswith(".py") for path in self.paths)
        return is_package or f"{start}.py" in self.paths

    def name_of(self, path: str, root: str) -> str | None:
        """None for a file that no import can name."""
        parts = PurePosixPath(path).relative_to(root).with_suffix("").parts
        parts = parts[:-1] if parts[-1] == "__init__" else parts
        return ".".join(parts) if parts and all(part.isidentifier() for part in parts) else None

    def path_of(self, name: str) -> str | None:
        stems = (posixpath.join(root, name.replace(".", "/")) for root in sorted({"", *self.roots}))
        files = (stem + ending for stem in stems for ending in (".py", "/__init__.py"))
        return next((path for path in files if path in self.paths), None)

    def should_exist(self, name: str) -> bool:
        """Whether a module that cannot be found belongs to the project's source, and is not one that a build makes."""
        moved = (file.old.path for file in self.change.files if file.old and file.status != "modified")
        packages = {posixpath.dirname(path) for path in self.paths if path.endswith(".py")}
        itself = PurePosixPath(*name.split("."))
        is_own = (
            name.startswith(".")
            or any(name == PurePosixPath(path).stem for path in moved)
            or any(
                posixpath.join(root, package) in packages
                for root in {"", *self.roots}
                for package in (itself, *itself.parents[:-1])
            )
        )
        return is_own and not re.search(r"(^|\.)_|_pb2|version$|(local|dev)_settings|settings_local", name)
