"""What the engine knows of Python."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

from couldfail.core import ecosystems
from couldfail.core.text import decode_leniently
from couldfail.engine.runners.python.layout import PythonLayout
from couldfail.engine.runners.python.linters import LINTERS
from couldfail.engine.runners.toolchain import CiSetup, Toolchain

if TYPE_CHECKING:
    from couldfail.change.files import Change
    from couldfail.engine.runners.base import Runner, RunnerSetup
    from couldfail.engine.runners.build import Build
    from couldfail.engine.runners.counterexamples import Counterexamples
    from couldfail.engine.runners.dependencies import Dependencies
    from couldfail.engine.runners.migrations import MigrationTool
    from couldfail.engine.runners.observers import Errors, Mocks
    from couldfail.engine.runners.packaging import Packaging
    from couldfail.engine.runners.python.runner import PythonRunner
    from couldfail.engine.runners.references import Misfit, ReferenceChecker
    from couldfail.engine.runners.starts import Occasion, Starter


def _install_commands(root: Path, paths: Sequence[str]) -> list[str]:
    if "uv.lock" in paths:
        return ["python -m pip install uv", "uv sync --all-extras --active --inexact"]
    if "poetry.lock" in paths:
        return ["python -m pip install poetry", "poetry install"]
    from couldfail.engine.runners.python.environments import pip_arguments

    words = pip_arguments(root)
    # Beside requirements files, a `pyproject.toml` often only holds settings, and cannot be installed.
    doubtful = [word for word in words if word.startswith("-e ") and words[0].startswith("-r ")]
    return [
        "python -m pip install --upgrade pip",
        f"python -m pip install {' '.join(word for word in words if word not in doubtful)}",
        *(f"(python -m pip install {word} || echo 'The project is not a package.')" for word in doubtful),
    ]


def _version(root: Path) -> str:
    """The project's Python, as it is pinned or as its environment has it."""
    for name, pattern in ((".python-version", r"(3\.\d+)"), (".venv/pyvenv.cfg", r"version\w* = (3\.\d+)")):
        with contextlib.suppress(OSError):
            if found := re.search(pattern, decode_leniently((root / name).read_bytes())):
                return found[1]
    return "3.13"


def _site_folders(runner: Runner) -> list[str]:
    """Those in a container are out of our sight."""
    from couldfail.engine.runners.python.runner import PythonRunner

    assert isinstance(runner, PythonRunner)
    return [] if runner.config.container else runner.python.site_folders


class PythonToolchain(Toolchain):
    ecosystem = ecosystems.PYTHON
    layout = PythonLayout
    linters = LINTERS
    command_pattern = r"\b(py\.?test|python[\d.]*|tox|nox)\b"
    test_command_pattern = r"\b(pytest|tox|nox|unittest)\b|\bmanage\.py( run)? test\b"
    command_joins_packages = True
    has_probe = True
    parent_settings = (
        r"conftest\.py|__init__\.py",
        r"\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml|uv\.lock",
    )

    def runner(self, setup: RunnerSetup) -> Runner:
        from couldfail.engine.runners.python.runner import PythonRunner

        return PythonRunner(setup)

    def install_command(self, root: Path, folder: str) -> str:
        from couldfail.engine.runners.python import environments

        return environments.install_command(root, folder)

    def migration_tools(self, change: Change) -> Iterable[MigrationTool]:
        from couldfail.engine.runners.python import migrations

        return migrations.tools(change)

    def errors(self) -> Errors:
        from couldfail.engine.runners.python.mocks import PythonErrors

        return PythonErrors()

    def mocks(self) -> Mocks:
        from couldfail.engine.runners.python.mocks import PythonMocks

        return PythonMocks()

    def dependencies(self, change: Change, runner: Runner) -> Dependencies | None:
        from couldfail.engine.runners.python.dependencies import PythonDependencies

        return PythonDependencies(change, _site_folders(runner))

    def packaging(
        self, change: Change, path: str, runner: Runner, builds: Sequence[Build]
    ) -> Packaging | None:
        from couldfail.engine.runners.python import wheels

        return wheels.find(change, path, _site_folders(runner))

    def ci_setup(self, root: Path, paths: Sequence[str]) -> CiSetup | None:
        """Python also serves a repository that has the manifest of no other toolchain."""
        others = [each for each in ecosystems.ECOSYSTEMS if each.has_toolchain and each is not self.ecosystem]
        is_python = any(name in paths for name in ("pyproject.toml", "setup.py", "requirements.txt"))
        if not is_python and any(name in paths for other in others for name in other.manifests):
            return None
        version = _version(root)
        step = {"uses": "actions/setup-python@v5", "with": {"python-version": version}}
        return CiSetup(f"python:{version}", _install_commands(root, paths), step, has_python=True)

    def reference_checker(
        self, change: Change, runner: Runner, program: Callable[[str], Path | None]
    ) -> ReferenceChecker:
        from couldfail.engine.runners.python.references import TyChecker

        return TyChecker(change, cast("PythonRunner", runner).python)

    def counterexamples(self) -> Counterexamples:
        from couldfail.engine.runners.python.counterexamples import PythonCounterexamples

        return PythonCounterexamples()

    def misfits(self, change: Change) -> Iterable[Misfit]:
        from couldfail.engine.runners.python.misfits import misfits

        return misfits(change)

    def starters(self, change: Change, runner: Runner, occasion: Occasion) -> Iterable[Starter]:
        from couldfail.engine.runners.python.starts import starters

        return starters(cast("PythonRunner", runner), occasion)

    def linter_variables(self, cache: Path) -> dict[str, str]:
        return {
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1",  # or it asks the network for its latest version
        }


TOOLCHAIN = PythonToolchain()
