"""JavaScript and TypeScript: each supported runner, directly or behind a package's script."""

import json
import os
import posixpath
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from couldfail.core.errors import NotMeasured
from couldfail.core.model import Side
from couldfail.core.text import decode_leniently
from couldfail.engine.runners import event_lines
from couldfail.engine.runners.base import OnProgress, Request, Run, RunnerSetup, file_of
from couldfail.engine.runners.common.executor import CommandExecutor
from couldfail.engine.runners.common.naming import Namer
from couldfail.engine.runners.common.runner import CommandRunner
from couldfail.engine.runners.javascript import bun, events, manifests, node_shim, playwright, steps, versions
from couldfail.engine.runners.javascript.commands import Commands
from couldfail.engine.runners.javascript.compiled_tests import CompiledTests
from couldfail.engine.runners.javascript.warm import WarmRunner
from couldfail.engine.runners.scratch_copy import ScratchCopy

_SETTINGS = re.compile(
    r"(^|/)((jest|vitest|vite|babel|playwright)\.(config|setup|workspace)\.\w+"
    r"|\.(mocharc|nycrc|c8rc)(\.\w+)?|bunfig\.toml)$"
)
_HANDLER = re.compile(rb"\b(catch|allSettled)\b")
_QUIET = {
    "npm_config_update_notifier": "false",
    "npm_config_logs_max": "0",
    "npm_config_verify_deps_before_run": "false",
    "pnpm_config_verify_deps_before_run": "false",
    "COREPACK_ENABLE_NETWORK": "0",
    "NEXT_TELEMETRY_DISABLED": "1",
    "TURBO_FORCE": "true",  # a cached result is no evidence
    "NX_SKIP_NX_CACHE": "true",
}


class JavaScriptRunner(CommandRunner):
    expects = (
        "starting node:test, Jest, Vitest, Mocha, Playwright Test or Bun (for another runner, set `junit`)"
    )

    def __init__(self, setup: RunnerSetup) -> None:
        super().__init__(setup)
        self.playwright = playwright.PlaywrightSuite(setup.change, setup.folder)
        self.compiled_tests = CompiledTests(setup.change)
        self.started: list[tuple[str, str]] = []  # the runners of the suite's run, with their versions

    def can_stay(self) -> bool:
        """Whether one process of the runner can stand for the test command, run after run."""
        return bool(self.suite and self.suite.finished) and self._is_one_known_runner

    @cached_property
    def _is_one_known_runner(self) -> bool:
        command = self.command("new")
        manifest = self.change.read("new", posixpath.join(command.folder, "package.json")) or b""
        return (
            not self.config.container
            and [name for name, _ in self.started] in (["Jest"], ["Vitest"])
            and versions.is_supported(*self.started[0])
            and steps.only_starts_a_runner(
                command.text, manifests.scripts(manifests.load(decode_leniently(manifest)))
            )
        )

    def _detector(self, side: Side) -> Commands:
        return Commands(self.change, self.folder, partial(self.text, side))

    def candidates(self, side: Side) -> Iterator[tuple[str, str]]:
        return self._detector(side).candidates()

    def accept_first_run(self, run: Run) -> bool:
        command = self._detector("new").for_playwright
        if command and run.finished and not self.playwright.files and self.change.edits:
            run.gaps.append(
                f"Playwright's tests did not run; to count them, add `{command}` to the test command"
            )
        return super().accept_first_run(run)

    def executor(self, workspace: ScratchCopy) -> "JavaScriptExecutor":
        return JavaScriptExecutor(self, workspace)

    def reads(self, path: str, old: bytes | None, new: bytes | None) -> bool:
        if posixpath.basename(path) == "package.json":
            return manifests.oracle(old) != manifests.oracle(new)
        scripts = " ".join(manifests.scripts(manifests.load(self.text("new", "package.json"))).values())
        return (
            bool(_SETTINGS.search(path))
            or posixpath.basename(path) in scripts
            or super().reads(path, old, new)
        )


class JavaScriptExecutor(CommandExecutor):
    runner: JavaScriptRunner

    def __init__(self, runner: JavaScriptRunner, workspace: ScratchCopy) -> None:
        super().__init__(runner, workspace)
        self.probe = shutil.copytree(Path(__file__).with_name("probe"), workspace.folder / "probe")
        self._runners: set[str] = set()  # those that have run here
        self.kept: WarmRunner = WarmRunner(self, runner.can_stay)

    def base_variables(self) -> dict[str, str]:
        tree, folder = self.launcher.tree, Path(self.runner.command("new").folder)
        programs = [str(tree / each / "node_modules" / ".bin") for each in (folder, *folder.parents)]
        return _QUIET | {
            "PATH": os.pathsep.join(
                [*programs, self.launcher.environment().get("PATH", "/usr/local/bin:/usr/bin:/bin")]
            ),
            # Turbopack follows no link out of its root, and the copy only links to the installed packages.
            "NEXT_PRIVATE_OUTPUT_TRACE_ROOT": os.path.commonpath([tree, self.runner.change.root]),
        }

    def prepare(self, request: Request) -> dict[str, str]:
        wanted = request.files or (request.tests and [file_of(test) for test in request.tests])
        known = {test.file for test in self.runner.suite.tests.values()} if self.runner.suite else set()
        known = known or (events.test_files(self.runner.change) if wanted else set())
        trace: dict[str, list[Any]] = {}
        for number, (path, spot) in enumerate(request.trace):
            trace.setdefault(path, []).append([number, *spot])
        order = {
            "root": str(self.runner.change.root),
            "tree": str(self.launcher.tree),
            "events": str(self.events),
            "asIs": request.as_is,
            # What is not known to hold tests may set them up, so it is the others that are named.
            "skip": self.runner.compiled_tests.with_outputs(sorted(known - set(wanted))) if wanted else [],
            "trace": trace,
            **self.runner.playwright.order(request, self.runner.suite, self.launcher),
            **self.kept.order(request),
            "watchErrors": bool(request.undo) or (request.observe and any(map(self._has_handler, trace))),
            "isSealed": bool(request.undo),
        }
        (self.probe / "order.json").write_text(json.dumps(order))
        (self.probe / "covering").unlink(missing_ok=True)
        self._remove_vite_locks()
        option = f"--require {json.dumps(str(self.probe / 'start.cjs'), ensure_ascii=False)}"
        env = self.base_variables() | self._shim_bun(request)
        command = self.runner.command(request.command or "new").text
        if not self.launcher.container and node_shim.is_needed(self.runner.change, command):
            env |= node_shim.install(self.workspace.folder / "node", env, option)
        if not (request.trace or request.as_is):  # V8 counts less exactly in code from this cache
            env["NODE_COMPILE_CACHE"] = str(self.workspace.folder / "compiled")
        return env | {"NODE_OPTIONS": f"{option} {os.environ.get('NODE_OPTIONS', '')}".strip()}

    def _remove_vite_locks(self) -> None:
        """The last run's server was killed. Until the system reaps it, Vite takes it for a live one."""
        tree = self.workspace.tree
        for manifest in (path for path in self.runner.change.paths("new") if path.endswith("package.json")):
            locks = tree / posixpath.dirname(manifest) / "node_modules" / ".vite" / "lock"
            if locks.is_dir() and locks.resolve().is_relative_to(tree.resolve()):
                shutil.rmtree(locks, ignore_errors=True)

    def _shim_bun(self, request: Request) -> dict[str, str]:
        """Bun ignores NODE_OPTIONS, so a stand-in for it goes first on PATH."""
        path = self.base_variables()["PATH"]
        if self.launcher.container or not (program := shutil.which("bun", path=path)):
            return {}
        reports = self.workspace.folder / "bun"
        shutil.rmtree(reports, ignore_errors=True)
        reports.mkdir()
        order = {
            "probe": str(self.probe),
            "reports": str(reports),
            "as_is": request.as_is,
            "covers": bool(request.trace),
        }
        return self.shim(program, Path(__file__).with_name("bun_adapter.py"), order, path)

    def _has_handler(self, path: str) -> bool:
        return bool(_HANDLER.search(self.runner.change.read("new", path) or b""))

    def forms_of(self, path: str) -> list[str]:
        return self.runner.compiled_tests.with_outputs([path])

    def is_building(self) -> bool:
        """Playwright counts too, as it may build and start servers, and keeps time limits of its own."""
        is_in_playwright = self.count(b'"kind":"playwright"') > self.count(b'"kind":"playwright-ended"')
        return is_in_playwright or self.count(b'"kind"') == self.count(b'"kind":"runner"')

    def run(self, request: Request, progress: OnProgress | None = None) -> Run:
        if request.undo and (unguarded := sorted(self._runners & {"Bun", "Playwright"})):
            raise NotMeasured(f"mocks are not undone under {unguarded[0]}, whose tests could start programs")
        self.kept.stop()
        run = super().run(request, progress)
        self.kept.note_passes(run, request)
        # Reading V8's counts resets them, so a project that reads them itself gets a second run.
        if request.trace and (self.probe / "covering").exists():
            traced = super().run(replace(request, as_is=False), progress)
            run.reach, run.observations = traced.reach, traced.observations
            for reach in run.reach.values():
                reach.sharers &= run.tests.keys()
        return run

    def execute(self, request: Request, env: Mapping[str, str]) -> int | None:
        return self.kept.start(request, env) if self.kept.can_stay(request) else super().execute(request, env)

    def read(self, request: Request, run: Run, namer: Namer) -> None:
        sent: list[events.NodeEvent] = []
        for event in event_lines.decode(self.events.read_bytes(), events.NodeEvent):
            sent += bun.events_of(event, request.trace, namer) if event.kind == "bun" else [event]
        self._runners |= {event.runner for event in sent}
        self.runner.compiled_tests.rename(sent, namer)
        events.read(sent, request.trace, run, namer)
        self.runner.playwright.read(sent, request.trace, run, namer)
        if not self.runner.suite:
            self.runner.started = [(event.runner, event.version) for event in sent if event.kind == "runner"]
            versions.require_readable(sent, run)
