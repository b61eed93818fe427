"""Writes a request as the order that the probe reads."""

import marshal
from functools import lru_cache
from pathlib import Path
from typing import Any

from couldfail.runners.base import Request, Site
from couldfail.runners.launcher import Launcher
from couldfail.runners.python.project import Project

_AS_REQUESTED = (
    *("tests", "files", "plant", "plant_fails", "as_is", "explain"),
    *("stop_at_first", "keep_order", "mapping", "patience", "adds_files"),
)


@lru_cache(maxsize=4)
def _numbered(sites: tuple[Site, ...]) -> dict[str, dict[tuple[int, int], int]]:
    trace: dict[str, dict[tuple[int, int], int]] = {}
    for number, (path, (line, column)) in enumerate(sites):
        trace.setdefault(path, {})[line, column] = number
    return trace


class Orders:
    def __init__(self, project: Project, launcher: Launcher) -> None:
        self.project, self.launcher = project, launcher
        self._among: tuple[Site, ...] = ()
        self._places: dict[Site, int] = {}
        folder = launcher.place.folder
        self.file, self.boot, self.events, self.marks = (
            folder / n for n in ("order", "boot", "events", "marks")
        )

    def numbers(self, sites: tuple[Site, ...], among: tuple[Site, ...] = ()) -> dict[int, Site]:
        """The sites by the numbers that the probe reports, when it was ordered to trace those `among`."""
        if not among:
            return dict(enumerate(sites))
        if (
            self._among is not among
        ):  # comparing thousands of sites would cost each mutant more than this saves
            self._among, self._places = among, {site: number for number, site in enumerate(among)}
        return {self._places[site]: site for site in sites if site in self._places}

    def write(self, request: Request, *, is_warm: bool = False, **more: Any) -> None:
        """A warm process goes on tracing what it began with."""
        project, place, allowed = self.project, self.launcher.place, request.confinement
        databases = {
            "prefix": project.database_prefix,
            "worker": place.number,
            "folder": str(project.databases),
            "marks": str(self.marks),
            "is_command": bool(request.command),
        }
        order: dict[str, Any] = {
            "root": str(project.root),
            "tree": str(self.launcher.tree),
            "boot": str(self.boot),
            "cache": str(project.bytecode),
            "events": str(self.events),
            "belongings": str(Path(place.folder, "belongings")),
            "private": self.launcher.private,
            "record": bool(request.command) and not allowed,
            "confinement": allowed
            and {
                name: sorted(map(self.launcher.for_worker, getattr(allowed, name)))
                for name in ("writable", "growing", "hosts", "programs")
            },
            "databases": databases if project.config.clone_databases else {},
            "site_folders": project.interpreter.site_folders,
            "packages": project.packages,
            **({} if is_warm else {"trace": _numbered(request.trace)}),
            "edited": place.edited,
            "limits": dict(request.limits or {}),
            "swaps": [],
            "channel": None,
            "collect_first": False,
            **{name: getattr(request, name) for name in _AS_REQUESTED},
        }
        # Version 2 of the format is one that every Python reads.
        self.file.write_bytes(marshal.dumps(order | more, 2))
