"""Works out which linters the base configures, and which changed files call for each."""

import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path, PurePosixPath

from couldfail.change.importers import importers
from couldfail.change.roles import Role
from couldfail.change.tooling.steps import Gates
from couldfail.change.tooling.units import within
from couldfail.change.versions import ChangedFile
from couldfail.engine.experiments.base import experiment
from couldfail.engine.experiments.linting.setups import Setup
from couldfail.engine.lab.lab import Lab
from couldfail.engine.runners.linter import Linter
from couldfail.engine.runners.registry import LINTERS


@dataclass
class Job:
    """One linter in one folder, and the changed files that call for it."""

    program: Path
    old: Setup
    new: Setup
    files: list[ChangedFile]
    importers: list[str]  # for a type checker that cannot be run whole
    generators: list[list[str]]


@experiment
def own_linters(lab: Lab) -> list[Job]:
    old, new = Gates(lab.change, "old"), Gates(lab.change, "new")
    jobs = [job for linter in LINTERS for job in _jobs(lab, linter, old, new)]
    replaced = {(job.old.linter.replaces, job.old.folder) for job in jobs}
    return [job for job in jobs if (job.old.linter.name, job.old.folder) not in replaced]


def _jobs(lab: Lab, linter: Linter, old: Gates, new: Gates) -> Iterator[Job]:
    change, is_typed = lab.change, linter.kind == "type"
    files = {
        file.path: file
        for file in change.files
        if file.role in (Role.SOURCE, Role.TEST)
        and file.path.endswith(linter.suffixes)
        and change.measures(file.path)
        and (file.new.is_regular if file.new else is_typed)  # a deleted file may still be imported
    }
    if not files or not (found := program(lab, linter.name, files)) or not _can_start(found, linter):
        return
    setup = cache(partial(Setup, linter, old))
    by_folder: dict[str, list[str]] = {}
    for path in files:
        folders = (within("", str(parent)) for parent in PurePosixPath(path).parents)
        home = next((each for each in folders if setup(each).is_configured or setup(each).steps), None)
        # The gate at the top may take in other packages, which use this one.
        for folder in {home, "" if is_typed and setup("").steps else home}:
            if folder is not None:
                by_folder.setdefault(folder, []).append(path)
    generators = [
        [str(own), *args] for name, *args in linter.generators if (own := program(lab, name, files))
    ]
    for folder, paths in sorted(by_folder.items()):
        if seen := [files[path] for path in setup(folder).sees(paths)]:
            others = _importers_nearby(lab, seen) if is_typed and setup(folder).places is None else []
            yield Job(found, setup(folder), Setup(linter, new, folder), seen, others, generators)


def _importers_nearby(lab: Lab, files: list[ChangedFile]) -> list[str]:
    """Only those under the same top folder, as scripts elsewhere may have names that clash."""
    tops = {PurePosixPath(file.path).parent.parts[:1] for file in files}
    return [path for path in importers(lab.change, files) if PurePosixPath(path).parent.parts[:1] in tops]


def _can_start(found: Path, linter: Linter) -> bool:
    path = f"{found.parent}{os.pathsep}{os.environ.get('PATH', '')}"
    return not linter.needs or bool(shutil.which(linter.needs, path=path))


def program(lab: Lab, name: str, paths: Iterable[str]) -> Path | None:
    """The project's own copy of a tool, for some files. Another version has other rules, and cannot see its libraries."""
    environment = lab.runner.environment()
    above = {parent for path in paths for parent in PurePosixPath(path).parents}
    folders = sorted({*above, PurePosixPath(environment.folder)}, key=lambda each: (-len(each.parts), each))
    places = [Path(environment.python).with_name(name)] if environment.python else []
    places += [lab.change.root / each / "node_modules" / ".bin" / name for each in folders]
    places += [Path(found)] if " " in name and (found := shutil.which(name.split()[0])) else []
    return next((place for place in places if os.access(place, os.X_OK)), None)
