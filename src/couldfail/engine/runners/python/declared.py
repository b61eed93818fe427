"""Reads what a package's manifests declare: its commands, its Django settings, and the oldest Python that it supports."""

import glob
import os
import posixpath
import re
import shutil
from pathlib import Path
from typing import Any

from couldfail.change import settings
from couldfail.change.files import Change
from couldfail.change.tooling.documents import scalar, table
from couldfail.engine.runners.python.interpreter import Interpreter

_DJANGO_SETTINGS = re.compile(r"""(?:DJANGO_SETTINGS_MODULE["']?\]?\s*[=,]\s*|--ds[= ])["']?([\w.]+)""")


class Declared:
    def __init__(self, change: Change, folder: str) -> None:
        self.root = change.root / folder
        toml, *others = (
            change.read("new", posixpath.join(folder, name)) or b""
            for name in ("pyproject.toml", "setup.cfg", "setup.py")
        )
        self._tables: dict[str, Any] = settings.sections("pyproject.toml", toml) or {}
        self._setuptools = b"\n".join(others).decode(errors="replace")
        places = ("manage.py", "pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini", "conftest.py")
        texts = (change.read("new", posixpath.join(folder, name)) or b"" for name in places)
        self._settings_text = b"\n".join(texts).decode(errors="replace")

    @property
    def commands(self) -> dict[str, str]:
        """Each command's `module:function`, by its name."""
        listed = "".join(re.findall(r"(?s)console_scripts\W*?[=:](.*?)(?:\]|\n\S|\Z)", self._setuptools))
        found = dict(re.findall(r"([\w.-]+) *= *([\w.]+:[\w.]+)", listed))
        found |= table(self._tables, "project", "scripts") | table(self._tables, "poetry", "scripts")
        return {name: each for name, each in found.items() if re.fullmatch(r"[\w.]+:[\w.]+", scalar(each))}

    @property
    def django_settings(self) -> str | None:
        """The module of settings that `manage.py` names, or else the one that the tests use."""
        found = _DJANGO_SETTINGS.search(self._settings_text)
        return found[1] if found else None

    def older_python(self, usual: Interpreter) -> tuple[str, str] | None:
        """The oldest declared version and its program, if that is installed and older than the usual one."""
        bounds = [
            scalar(table(self._tables, "project").get("requires-python")),
            scalar(table(self._tables, "poetry", "dependencies").get("python")),
            *re.findall(r"python_requires *=(.*)", self._setuptools),
        ]
        lowest = re.search(r"(?:>=|\^|~=?) *3\.(\d+)", " ".join(bounds))
        if not lowest or not 8 <= (minor := int(lowest[1])) < usual.version[1]:
            return None
        name = f"python3.{minor}"
        # First the environments that have a test runner. pyenv, uv and the like keep their versions side by side.
        homes = [self.root / ".tox", self.root / ".nox", *Path(usual.binary).parents[2:3]]
        found = [
            path for home in homes for path in sorted(glob.glob(f"{glob.escape(str(home))}/*/bin/{name}"))
        ]
        on_path = shutil.which(name)
        found += [on_path] if on_path and "/shims/" not in on_path else []  # a shim may lead nowhere
        return next(((f"3.{minor}", path) for path in found if os.access(path, os.X_OK)), None)
