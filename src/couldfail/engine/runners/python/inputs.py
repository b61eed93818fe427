"""Sums up what the probe saw the suite read."""

import os
from collections.abc import Iterable
from pathlib import Path

from couldfail.engine.runners.base import Footprint, Inputs
from couldfail.engine.runners.launcher import Launcher
from couldfail.engine.runners.python.events import ProbeEvent
from couldfail.probe.reads import stamp


def read(events: Iterable[ProbeEvent], launcher: Launcher, footprint: Footprint) -> Inputs:
    inputs = Inputs()
    sets = {
        "variable": inputs.variables,
        "text": inputs.texts,
        "program": inputs.programs,
        "collected": inputs.collected,
        "imported": inputs.imported,
        "leftovers": inputs.leftovers,
    }
    files: dict[tuple[str, str], str] = {}
    for event in (event for event in events if event.kind == "input"):
        if event.name in sets:
            sets[event.name].update(event.names or filter(None, [event.path]))
        elif event.name == "floor":
            inputs.has_coverage_floor = True
        elif not launcher.container:  # its files are out of our sight
            files.setdefault((event.name, event.path), event.message)
    for (how, path), then in files.items():
        real = _outside(path, launcher)
        if real and not _is_output(how, real, footprint):
            inputs.files[f"{how} {real}"] = then if real == path else stamp(how, real)
    return inputs


def _outside(path: str, launcher: Launcher) -> str | None:
    """The file of the user's that a path stands for. None: it is part of the copy, or of the lab."""
    scratch, tree = f"{launcher.scratch}/", launcher.workspace.tree
    path = f"/{path.lstrip('/')}"  # as SQLite's `file:///` leaves it
    if Path(os.path.realpath(path)).is_relative_to(os.path.realpath(launcher.variables["TMPDIR"])):
        return None
    if not path.startswith(scratch):
        return None if scratch.startswith(f"{path}/") else path
    real = os.path.realpath(path)
    if not f"{real}/".startswith(scratch):
        return real  # a link leads out of the copy
    steps = os.path.relpath(real, tree)
    # What the tests did not find beside the copy may yet appear beside the repository.
    around = launcher.workspace.folder / tree.relative_to(launcher.workspace.folder).parts[0]
    is_beside = steps.startswith("../") and Path(real).is_relative_to(around)
    return os.path.normpath(launcher.root / steps) if is_beside else None


def _is_output(how: str, path: str, footprint: Footprint) -> bool:
    """Whether the file is the suite's own: a cache, a temporary file, or one that it only writes."""
    lineage = {path, *map(str, Path(path).parents)} if footprint.caches or footprint.paths else set()
    if not lineage.isdisjoint(footprint.caches):
        return True
    return not lineage.isdisjoint(footprint.paths) and (how == "stat" or not os.path.lexists(path))
