"""Works out which linters the base configures, and which changed files each would look at."""

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path, PurePosixPath

from couldfail.change.roles import Role
from couldfail.change.tooling import lint_settings
from couldfail.change.tooling.lint_settings import Setting
from couldfail.change.tooling.loosening import applies, is_exclusion
from couldfail.change.tooling.readers import reader_of
from couldfail.change.tooling.selection import covers, options, selection
from couldfail.change.tooling.steps import Gates, GateStep
from couldfail.change.tooling.units import within
from couldfail.change.versions import ChangedFile
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.runners.linter import Linter
from couldfail.engine.runners.registry import LINTERS


@dataclass
class Setup:
    """How one side of the change runs a linter in one folder."""

    linter: Linter
    gates: Gates
    folder: str

    @property
    def settings(self) -> list[Setting]:
        paths = [within(self.folder, home) for home in self.linter.homes]
        found = (setting for path in paths for setting in lint_settings.read(path, self.gates.text(path)))
        return [setting for setting in found if setting.tool == self.linter.name]

    @property
    def is_configured(self) -> bool:
        is_there = any(within(self.folder, home) in self.gates.paths for home in self.linter.marks)
        return is_there or bool(self.settings)

    @property
    def steps(self) -> list[GateStep]:
        steps = (step for entry in self.gates.entries.values() for step in entry.live)
        return [step for step in steps if step.tool.name == self.linter.name and step.folder == self.folder]

    @property
    def flags(self) -> tuple[str, ...]:
        """The flags of the project's own lint command that decide what is reported."""
        carried, flags = self.linter.carried.split(), []
        for flag, value in options(self.steps[0].tool.args) if self.steps else ():
            if any(re.fullmatch(pattern, f"{flag}=") for pattern in carried if pattern.endswith("=")):
                flags += [flag, value] if "$" not in value else []
            elif any(re.fullmatch(pattern, flag) for pattern in carried):
                flags.append(flag)
        return tuple(flags)

    def sees(self, files: list[ChangedFile]) -> list[ChangedFile]:
        """The files that the linter would look at. We name files to it, which overrides its own choice."""
        settings, steps = self.settings, self.steps
        settings += [
            s for step in steps[:1] for s in lint_settings.of_arguments(step.tool.name, step.tool.args)
        ]
        exclusions = [setting for setting in settings if is_exclusion(setting)]
        scope = self._scope(settings)
        chosen = [
            selection(step, [file.path for file in files] + list(self.gates.paths)).files for step in steps
        ]
        seen = []
        for file in files:
            if chosen and None not in chosen:
                is_in = any(file.path in (paths or ()) for paths in chosen)
            elif scope:
                is_in = any(covers(within(self.folder, place), file.path) for place in scope)
            else:  # with nothing to go by, tests are linted but not held to types
                is_in = self.linter.kind == "lint" or file.role is Role.SOURCE
            if is_in and not any(applies(setting, file.path) for setting in exclusions):
                seen.append(file)
        return seen

    def _scope(self, settings: list[Setting]) -> list[str]:
        """Patterns for the files that the settings tell the linter to look at. A module's name becomes a path."""
        return [
            setting.value if setting.key in ("files", "include") else f"*{setting.value.replace('.', '/')}*"
            for setting in settings
            if setting.key in self.linter.scope_keys
        ]


@dataclass
class Job:
    """One linter, and the changed files that it is to look at in one folder."""

    program: Path
    old: Setup
    new: Setup
    files: list[ChangedFile]


def find(context: CheckContext) -> Iterator[Job]:
    change = context.change
    old, new = Gates(change, "old"), Gates(change, "new")
    edited = [f for f in change.files if f.new and f.new.is_regular and f.role in (Role.SOURCE, Role.TEST)]
    for linter in LINTERS:
        files = [
            file for file in edited if file.path.endswith(linter.suffixes) and change.measures(file.path)
        ]
        if not files or not (program := _program(context, linter)):
            continue
        by_folder: dict[str, list[ChangedFile]] = {}
        is_run_at_the_top = cache(partial(_is_run_at_the_top, old, linter))
        is_configured = cache(partial(_is_configured, old, linter))
        for file in files:
            folders = [within("", str(parent)) for parent in PurePosixPath(file.path).parents]
            home = next((folder for folder in folders if is_configured(folder)), None)
            if home is not None or is_run_at_the_top():
                by_folder.setdefault(home or "", []).append(file)
        for folder, group in by_folder.items():
            setup = Setup(linter, old, folder)
            if seen := setup.sees(group):
                yield Job(program, setup, Setup(linter, new, folder), seen)


def _is_configured(gates: Gates, linter: Linter, folder: str) -> bool:
    return Setup(linter, gates, folder).is_configured


def _is_run_at_the_top(gates: Gates, linter: Linter) -> bool:
    """Whether a top-level script runs the linter. A search for its name spares parsing most scripts."""
    near = (path for path in gates.paths if "/" not in path or path.startswith(".git"))
    is_named = any(linter.name in gates.text(path) for path in near if reader_of(path))
    return is_named and bool(Setup(linter, gates, "").steps)


def _program(context: CheckContext, linter: Linter) -> Path | None:
    """The project's own copy of a linter. Another version has other rules, and cannot see its libraries."""
    python = context.lab.runner.environment().python
    own = Path(python).parent if python else context.change.root / "node_modules" / ".bin"
    if linter.needs and not shutil.which(linter.needs, path=f"{own}{os.pathsep}{os.environ.get('PATH', '')}"):
        return None
    folder = PurePosixPath(context.lab.runner.environment().folder)
    packages = (context.change.root / each / "node_modules" / ".bin" for each in (folder, *folder.parents))
    places = [each / linter.name for each in (own, *packages)]
    places += [Path(found)] if " " in linter.name and (found := shutil.which(linter.name.split()[0])) else []
    return next((place for place in places if os.access(place, os.X_OK)), None)
