"""Playwright Test: when it is a part of the suite, and what its run shows of pages and servers."""

import posixpath
import re
from collections.abc import Sequence
from functools import cached_property

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.core.errors import NotMeasured
from couldfail.engine.runners.base import Request, Run, Site, file_of
from couldfail.engine.runners.common.executor import record_coverage
from couldfail.engine.runners.common.naming import Namer
from couldfail.engine.runners.javascript import managers, manifests
from couldfail.engine.runners.javascript.events import NodeEvent
from couldfail.engine.runners.launcher import Launcher
from couldfail.engine.runners.wrappers import DOES_MORE
from couldfail.system import programs
from couldfail.system.sandbox import addresses

_CALL = re.compile(r"\bplaywright test\b")
_FOR_A_PERSON = re.compile(r"--(ui|headed|debug|update-snapshots|list)\b| -u\b|PWDEBUG")
_ITS_TESTS = re.compile(rb"""["']@playwright/test["']|\btest[.(].*async\s*\(\s*\{[^}]*\b(page|request)\b""")


def command(manifest: manifests.Manifest, manager: str) -> str | None:
    """Return the command that runs a package's Playwright tests, if it has Playwright."""
    scripts = manifests.scripts(manifest)
    calling = [name for name, text in scripts.items() if _CALL.search(text)]
    # The shortest runs them all, where others choose a browser or a tag.
    for name in sorted(calling, key=lambda name: len(scripts[name].rpartition("playwright test")[2])):
        text = manifests.whole_script(manifest, name)
        if not DOES_MORE.search(text) and not _FOR_A_PERSON.search(text):
            return f"{manager} run {name}"
    return "playwright test" if calling or "@playwright/test" in manifests.dependencies(manifest) else None


def is_edited(change: Change) -> bool:
    """Whether a change adds, edits or removes one of Playwright's tests."""
    versions = (version for file in change.with_role(Role.TEST) for version in file.versions)
    return any(_ITS_TESTS.search(version.data) for version in versions)


def is_run_by(command: str, manifest: manifests.Manifest) -> bool:
    return bool(_CALL.search(manifests.whole_script(manifest, command.rpartition(" ")[2])))


class PlaywrightSuite:
    """What the runs of one package know of its Playwright tests."""

    def __init__(self, change: Change, folder: str) -> None:
        self.change = change
        self.manager = managers.for_scripts(change.root, folder)
        self.files: set[str] = set()  # those that were seen to hold its tests
        self._services: set[str] | None = None

    def order(self, request: Request, suite: Run | None, launcher: Launcher) -> dict[str, object]:
        """Return the part of the probe's order that is read where tests run in a browser."""
        if self._services is None:  # later, another worker's servers would be among them
            self._services = set() if launcher.container else addresses.services() - launcher.own_hosts
        tests = suite.tests.values() if suite else ()
        seconds = [test.seconds for test in tests if test.file in self.files or not self.files]
        wanted = set(request.files or map(file_of, request.tests or ()))
        is_limited = seconds and (request.patience or request.limits is not None)
        return {
            "manager": self.manager,
            "chromium": None if launcher.container else programs.chromium(),
            "takenPorts": [int(each[10:]) for each in self._services if each.startswith("localhost:")],
            "skipsPlaywright": bool(wanted) and wanted <= {test.file for test in tests} - self.files,
            # A test that was red already must not keep the others from running.
            "stopAtFirst": request.stop_at_first and not (suite and suite.red),
            # Code that lacks an element would else keep each test waiting for half a minute.
            "testSeconds": 3 + 4 * max(seconds) if is_limited else None,
            "sourceNames": sorted(self._script_names) if request.trace else [],
        }

    @cached_property
    def _script_names(self) -> set[str]:
        return {
            posixpath.basename(path) for path in self.change.paths("new") if path.endswith((".js", ".mjs"))
        }

    def read(self, events: Sequence[NodeEvent], sites: Sequence[Site], run: Run, namer: Namer) -> None:
        """Add what is particular to Playwright to a run."""
        started = {event.pid for event in events if event.kind == "playwright"}
        if not started:
            return
        if taken := next((event.ports[0] for event in events if event.kind == "taken"), None):
            raise NotMeasured(
                f"Playwright would test the server that was already running on port {taken}, and not the "
                "scratch copy; stop that server, and let `webServer` in Playwright's configuration start it"
            )
        run.finished &= started <= {event.pid for event in events if event.kind == "finish"}
        run.footprint.ports |= {port for event in events if event.kind == "servers" for port in event.ports}
        own = [number for number, event in enumerate(events) if event.pid in started]
        during = events[own[0] : own[-1] + 1]
        self.files |= {namer.relative(each.file) for each in during if each.kind in ("test", "broken")}
        tests = {test.id for test in run.tests.values() if test.file in self.files and not test.is_file}
        if tests and any(event.kind in ("servers", "page") for event in during):
            counted = self.files | _counted_files(during, sites)
            for site in (site for site in sites if site.path not in counted):
                record_coverage(run, site, tests, is_guess=True)


def _counted_files(events: Sequence[NodeEvent], sites: Sequence[Site]) -> set[str]:
    """Return the files in which a statement that was not seen to run did not run.

    Any other may have run out of sight: in a bundle with no source map, a web worker, or a server outside Node.
    """
    if any(event.is_partial for event in events):
        return set()
    in_pages = {path for event in events for path in event.seen}
    if any(event.is_opaque for event in events):
        return in_pages
    return in_pages | {sites[hit].path for event in events for hit in event.hits if 0 <= hit < len(sites)}
