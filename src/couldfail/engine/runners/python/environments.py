"""Finds the environments that Hatch, tox and nox keep, and the command that installs a project's packages.

None of those tools is started: each may create or sync an environment when it is only asked about one.
"""

import base64
import contextlib
import hashlib
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import platformdirs

from couldfail.change.tooling.documents import scalar, table
from couldfail.core import screening
from couldfail.core.text import decode_text

_DEVELOPMENT = ("test", "tests", "testing", "dev")


def _toml(file: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError):
        return screening.load_toml(decode_text(file.read_bytes()))
    return {}


def _hatch_environments(folder: Path) -> dict[str, Any]:
    own = table(_toml(folder / "pyproject.toml"), "tool", "hatch") | _toml(folder / "hatch.toml")
    return table(own, "envs")


def _of_hatch(folder: Path) -> Iterator[Path]:
    for settings in _hatch_environments(folder).values():
        if path := scalar(table(settings).get("path")):
            yield folder / path
    yield from folder.glob(".hatch/*")
    data = Path(os.environ.get("HATCH_DATA_DIR") or platformdirs.user_data_dir("hatch", appauthor=False))
    project_id = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(folder)).digest()).decode()[:8]
    yield from data.glob(f"env/virtual/*/{project_id}/*")


def _fitness(environment: Path) -> tuple[bool, list[int]]:
    """An environment for tests is better than one for linters or docs, and then a newer Python than an older."""
    is_for_tests = re.search(r"test|^py\d*$|^(py)?\d|^default$", environment.name)
    version = "".join(library.name for library in environment.glob("lib/py*"))
    return bool(is_for_tests), [int(number) for number in re.findall(r"\d+", version)]


def has_pytest(environment: Path) -> bool:
    return any(environment.glob("lib/py*/site-packages/pytest"))


def managed(folder: Path) -> Iterator[tuple[Path, str]]:
    """Yield the environments that can run a folder's tests, the best first, each with how it was found."""
    tools = {"Hatch": _of_hatch(folder), "tox": folder.glob(".tox/[!.]*"), "nox": folder.glob(".nox/*")}
    for tool, found in tools.items():
        for environment in sorted(sorted(found), key=_fitness, reverse=True):
            if (environment / "bin/python").exists() and (
                has_pytest(environment) or _fitness(environment)[0]
            ):
                yield environment, f"{tool}'s environment {environment.name}"


def pip_arguments(folder: Path) -> list[str]:
    """Return what `pip install` needs to install a project and its tests' packages."""
    files = sorted(file.name for file in folder.glob("*requirements*.txt"))
    words = [f"-r {shlex.quote(name)}" for name in files]
    manifest = _toml(folder / "pyproject.toml")
    extras = [name for name in _DEVELOPMENT if name in table(manifest, "project", "optional-dependencies")]
    if "project" in manifest or (folder / "setup.py").exists():
        words.append(f"-e '.[{extras[0]}]'" if extras else "-e .")
    groups = [name for name in _DEVELOPMENT if name in table(manifest, "dependency-groups")]
    return [*words, *(f"--group {name}" for name in groups[:1]), "pytest"]


def install_command(root: Path, folder: str) -> str:
    """Return the command that installs a package's dependencies, by the tool that the project uses."""
    for each in (root / folder, *(root / parent for parent in Path(folder).parents)):
        if "workspace" in table(_toml(each / "pyproject.toml"), "tool", "uv"):
            return "uv sync --all-packages"
        locks = {
            "uv.lock": "uv sync",
            "poetry.lock": "poetry install",
            "pdm.lock": "pdm install",
            "Pipfile": "pipenv install --dev",
        }
        if command := next((command for name, command in locks.items() if (each / name).exists()), None):
            return command
    here = root / folder
    if names := list(_hatch_environments(here)):
        name = next((name for name in names if "test" in name), "default")
        return f"hatch env create {shlex.quote(name)}"
    has_tox = any((here / name).exists() for name in ("tox.ini", "tox.toml"))
    if has_tox or "tox" in table(_toml(here / "pyproject.toml"), "tool"):
        return "tox -e py --notest"
    if (here / "noxfile.py").exists():
        return "nox --install-only"
    return f"python -m pip install {' '.join(pip_arguments(here))}"
