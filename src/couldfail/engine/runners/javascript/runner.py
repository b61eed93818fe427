"""JavaScript and TypeScript: node:test, Jest, Vitest and Mocha, directly or behind a package's script."""

import json
import os
import posixpath
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from couldfail.core.model import Side
from couldfail.engine.runners.base import OnProgress, Request, Run, file_of
from couldfail.engine.runners.common.executor import CommandExecutor
from couldfail.engine.runners.common.naming import Namer
from couldfail.engine.runners.common.runner import CommandRunner
from couldfail.engine.runners.javascript import events, managers, manifests
from couldfail.engine.runners.scratch_copy import ScratchCopy
from couldfail.engine.runners.wrappers import DOES_MORE

_SETTINGS = re.compile(
    r"(^|/)((jest|vitest|vite|babel)\.(config|setup|workspace)\.\w+|\.(mocharc|nycrc|c8rc)(\.\w+)?)$"
)
_DIRECT = {"vitest": "vitest run", "jest": "jest", "mocha": "mocha"}
_QUIET = {
    "npm_config_update_notifier": "false",
    "npm_config_logs_max": "0",
    "npm_config_verify_deps_before_run": "false",
    "pnpm_config_verify_deps_before_run": "false",
    "COREPACK_ENABLE_NETWORK": "0",
    "TURBO_FORCE": "true",  # a cached result is no evidence
    "NX_SKIP_NX_CACHE": "true",
}


class JavaScriptRunner(CommandRunner):
    expects = "starting node:test, Jest, Vitest or Mocha (for another runner, set `junit`)"

    def candidates(self, side: Side) -> Iterator[tuple[str, str]]:
        manifest = manifests.load(self.text(side, "package.json"))
        manager = managers.for_scripts(self.change.root, self.folder)
        scripts = manifests.scripts(manifest)
        for name in manifests.TEST_SCRIPTS:
            text = " ".join(scripts.get(f"{prefix}{name}", "") for prefix in ("pre", "", "post"))
            if manifests.has_script(manifest, name) and not DOES_MORE.search(text.replace("watchAll", "")):
                yield (
                    f"{manager} run {name}" if name != "test" or manager == "bun" else f"{manager} test",
                    "package.json",
                )
        called = " ".join(text for name, text in scripts.items() if name.startswith("test"))
        direct = [
            name
            for name in _DIRECT
            if name in manifests.dependencies(manifest) or re.search(rf"\b{name}\b", called)
        ]
        yield from ((_DIRECT[name], f"the package uses {name}") for name in direct)
        # pnpm also keeps a single package's settings in that file.
        if manifest.get("workspaces") or re.search(
            r"(?m)^\W?packages\b", self.text(side, "pnpm-workspace.yaml")
        ):
            yield (
                "pnpm -r --no-bail test" if manager == "pnpm" else "npm test --workspaces --if-present",
                "the workspaces",
            )
        if not direct and (
            not manifests.has_tests(manifest) or "--test" in called
        ):  # it would pass on others' tests
            yield "node --test", "no other runner was found"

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
    def __init__(self, runner: JavaScriptRunner, workspace: ScratchCopy) -> None:
        super().__init__(runner, workspace)
        self.probe = shutil.copytree(Path(__file__).with_name("probe"), workspace.folder / "probe")

    def base_variables(self) -> dict[str, str]:
        tree, folder = self.launcher.tree, Path(self.runner.command("new").folder)
        programs = [str(tree / each / "node_modules" / ".bin") for each in (folder, *folder.parents)]
        return _QUIET | {
            "PATH": os.pathsep.join(
                [*programs, self.launcher.environment().get("PATH", "/usr/local/bin:/usr/bin:/bin")]
            )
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
            "stopAtFirst": request.stop_at_first,
            # What is not known to hold tests may set them up, so it is the others that are named.
            "skip": sorted(known - set(wanted)) if wanted else [],
            "trace": trace,
        }
        (self.probe / "order.json").write_text(json.dumps(order))
        (self.probe / "covering").unlink(missing_ok=True)
        options = (
            "--require "
            f"{json.dumps(str(self.probe / 'start.cjs'), ensure_ascii=False)} "
            f"{os.environ.get('NODE_OPTIONS', '')}"
        )
        return self.base_variables() | {"NODE_OPTIONS": options.strip()}

    def is_building(self) -> bool:
        return not self.events.stat().st_size

    def run(self, request: Request, progress: OnProgress | None = None) -> Run:
        run = super().run(request, progress)
        # Reading V8's counts resets them, so a project that reads them itself gets a second run.
        if request.trace and (self.probe / "covering").exists():
            run.reach = super().run(replace(request, as_is=False), progress).reach
            for reach in run.reach.values():
                reach.sharers &= run.tests.keys()
        return run

    def read(self, request: Request, run: Run, namer: Namer) -> None:
        events.read(self.events.read_bytes(), request.trace, run, namer)
