"""Writes a request to the order file, from which the probe learns what to do."""

import marshal
import re
from pathlib import Path
from typing import Any

from couldfail.change.roles import Role
from couldfail.engine.runners.base import Request, Site
from couldfail.engine.runners.launcher import Launcher
from couldfail.engine.runners.python.project import Project
from couldfail.languages.base import Spot
from couldfail.languages.python import uses
from couldfail.system import sandbox, traits
from couldfail.system.sandbox.wrappers import needs_network

_AS_REQUESTED = (
    *("tests", "files", "plant", "plant_fails", "as_is", "explain"),
    *("stop_at_first", "keep_order", "mapping", "patience", "adds_files", "record_inputs"),
    *("observe", "undo"),
)
_MAY_BE_TEST = re.compile(r"(?i)(test|spec).*\.py$")  # saves asking for the role of every file


class Orders:
    def __init__(self, project: Project, launcher: Launcher) -> None:
        self.project, self.launcher = project, launcher
        self._sites: tuple[Site, ...] | None = None
        self._numbers: dict[Site, int] = {}
        self._packed = b""
        folder = launcher.workspace.folder
        self.file, self.boot, self.events, self.marks = (
            folder / n for n in ("order", "boot", "events", "marks")
        )
        self.copies = folder / "copies"  # of the user's SQLite databases, for one run

    def _pack(self, sites: tuple[Site, ...]) -> bytes:
        """Serialise the traced statements, once for all the runs of a warm process: there may be thousands."""
        if sites is not self._sites:
            self._sites, self._numbers = sites, {site: number for number, site in enumerate(sites)}
            trace: dict[str, dict[tuple[int, int], int]] = {}
            for (path, (line, column)), number in self._numbers.items():
                trace.setdefault(path, {})[line, column] = number
            self._packed = marshal.dumps(trace, 2)
        return self._packed

    def numbers(self, sites: tuple[Site, ...]) -> dict[int, Site]:
        """Some of the last order's sites, by the numbers that the probe reports."""
        return {self._numbers[site]: site for site in sites if site in self._numbers}

    def _uses(self, sites: tuple[Site, ...]) -> dict[int, bytes]:
        """How each traced statement uses the objects that it names."""
        spots: dict[str, set[Spot]] = {}
        for path, spot in sites:
            spots.setdefault(path, set()).add(spot)
        return {
            self._numbers[Site(path, spot)]: marshal.dumps([tuple(chain) for chain in chains], 2)
            for path, wanted in spots.items()
            for spot, chains in uses.by_statement(
                self.project.change.read("new", path) or b"", wanted
            ).items()
        }

    def _test_files(self) -> frozenset[str]:
        change = self.project.change
        return frozenset(
            p for p in change.paths("new") if _MAY_BE_TEST.search(p) and change.role(p) is Role.TEST
        )

    def _confinement(self) -> dict[str, Any] | None:
        """Return the rules that the probe enforces. Under Landlock's supervisor, those are only about databases."""
        if not self.launcher.confinement or self.launcher.confinement.is_learning:
            return None
        rules, mechanism = self.launcher.rules(), None if self.launcher.container else sandbox.available()
        assert rules
        is_offline = mechanism == sandbox.SEATBELT or (mechanism and not needs_network(rules))
        return {
            "is_audited": mechanism != sandbox.LANDLOCK,
            "is_sandboxed": bool(mechanism),
            "writable": sorted(rules.writable | rules.changed),
            "growing": sorted(rules.growing),
            "hosts": sorted(rules.hosts),
            "cloned": sorted(rules.databases),
            "statements": sorted(rules.statements),
            "programs": None if is_offline and not rules.databases else sorted(rules.programs),
        }

    def write(self, request: Request, **more: Any) -> None:
        project, workspace, rules = self.project, self.launcher.workspace, self.launcher.confinement
        databases = {
            "prefix": project.database_prefix,
            "worker": workspace.number,
            "folder": str(project.databases),
            "marks": str(self.marks),
            "is_command": bool(request.command),
        }
        needs_lsof = not (traits.HAS_PROCFS or self.launcher.container or (rules and rules.is_sealed))
        order: dict[str, Any] = {
            "root": str(project.root),
            "main_checkout": str(project.main_checkout or ""),
            "tree": str(self.launcher.tree),
            "boot": str(self.boot),
            "cache": str(project.bytecode),
            "temporary": self.launcher.variables["TMPDIR"],
            "events": str(self.events),
            "own_resources": str(Path(workspace.folder, "own_resources")),
            "lsof": traits.system_program("lsof") if needs_lsof else "",
            "private": self.launcher.private,
            "record": bool(request.command) and (not rules or rules.is_learning),
            "confinement": self._confinement(),
            "copies": str(self.copies),
            "databases": databases if project.config.clone_databases else {},
            "site_folders": project.interpreter.site_folders,
            "packages": project.packages,
            "packed_trace": self._pack(request.trace),
            "uses": self._uses(request.trace) if request.observe else {},
            "test_files": self._test_files() if request.observe or request.record_calls else frozenset(),
            "record_calls": [tuple(target) for target in request.record_calls],
            "edited": workspace.edited,
            "limits": dict(request.limits or {}),
            "swaps": [],
            "channel": None,
            "collect_first": False,
            "reuse": False,
            **{name: getattr(request, name) for name in _AS_REQUESTED},
        }
        # Version 2 of the format is one that every Python reads.
        self.file.write_bytes(marshal.dumps(order | more, 2))
