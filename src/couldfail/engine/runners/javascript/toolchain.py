"""What the engine knows of JavaScript and TypeScript."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from couldfail.core import ecosystems
from couldfail.core.litter import PACKAGES
from couldfail.engine.runners.javascript import managers
from couldfail.engine.runners.javascript.layout import JavaScriptLayout
from couldfail.engine.runners.javascript.linters import LINTERS
from couldfail.engine.runners.toolchain import CiSetup, Toolchain

if TYPE_CHECKING:
    from couldfail.change.files import Change
    from couldfail.engine.runners.base import Runner, RunnerSetup
    from couldfail.engine.runners.build import Build
    from couldfail.engine.runners.dependencies import Dependencies
    from couldfail.engine.runners.migrations import MigrationTool
    from couldfail.engine.runners.observers import Errors, Mocks
    from couldfail.engine.runners.packaging import Packaging
    from couldfail.engine.runners.references import Misfit, ReferenceChecker
    from couldfail.engine.runners.starts import Occasion, Starter

_INSTALL_BY_LOCK_FILE = {
    "pnpm-lock.yaml": ["corepack enable", "pnpm install --frozen-lockfile"],
    "yarn.lock": ["corepack enable", "yarn install"],
    "bun.lock": ["npm install --global bun", "bun install --frozen-lockfile"],
    "package-lock.json": ["npm ci"],
}


class JavaScriptToolchain(Toolchain):
    ecosystem = ecosystems.JAVASCRIPT
    layout = JavaScriptLayout
    linters = LINTERS
    command_pattern = r"\b(npm|npx|pnpm|yarn|node|jest|vitest|mocha|bunx?|playwright)\b"
    test_command_pattern = (
        r"\b(jest|vitest|mocha)\b|\b(npm|pnpm|yarn|bun|playwright)( run)? test\b|node --test"
    )
    command_joins_packages = True
    has_probe = True
    parent_settings = (
        r"package(-lock)?\.json|pnpm-[\w-]+\.yaml|yarn\.lock|bun\.lockb?|bunfig\.toml",
        r"[jt]sconfig[\w.-]*\.json",
        r"[\w.-]+\.(config|workspace|preset)\.(json|[cm]?[jt]s)",
    )
    parent_folders = (PACKAGES,)

    def runner(self, setup: RunnerSetup) -> Runner:
        from couldfail.engine.runners.javascript.runner import JavaScriptRunner

        return JavaScriptRunner(setup)

    def install_command(self, root: Path, folder: str) -> str:
        return managers.install_command(root, folder)

    def migration_tools(self, change: Change) -> Iterable[MigrationTool]:
        from couldfail.engine.runners.javascript import migrations

        return migrations.tools(change)

    def errors(self) -> Errors:
        from couldfail.engine.runners.javascript.mocks import JavaScriptErrors

        return JavaScriptErrors()

    def mocks(self) -> Mocks:
        from couldfail.engine.runners.javascript.mocks import JavaScriptMocks

        return JavaScriptMocks()

    def dependencies(self, change: Change, runner: Runner) -> Dependencies | None:
        from couldfail.engine.runners.javascript.dependencies import JavaScriptDependencies

        return JavaScriptDependencies(change)

    def packaging(
        self, change: Change, path: str, runner: Runner, builds: Sequence[Build]
    ) -> Packaging | None:
        from couldfail.engine.runners.javascript import tarballs

        return tarballs.find(change, path, builds)

    def reference_checker(
        self, change: Change, runner: Runner, program: Callable[[str], Path | None]
    ) -> ReferenceChecker | None:
        from couldfail.engine.runners.javascript.references import TypeScriptChecker

        compiler = program("tsc")
        return TypeScriptChecker(change, runner.environment().folder, compiler) if compiler else None

    def misfits(self, change: Change) -> Iterable[Misfit]:
        from couldfail.engine.runners.javascript.misfits import misfits

        return misfits(change)

    def starters(self, change: Change, runner: Runner, occasion: Occasion) -> Iterable[Starter]:
        from couldfail.engine.runners.javascript.starts import starters

        return starters(change, runner.environment().folder, occasion)

    def ci_setup(self, root: Path, paths: Sequence[str]) -> CiSetup | None:
        if "package.json" not in paths:
            return None
        commands = next(
            (own for lock, own in _INSTALL_BY_LOCK_FILE.items() if lock in paths), ["npm install"]
        )
        return CiSetup("node:22", commands, {"uses": "actions/setup-node@v4", "with": {"node-version": "22"}})


TOOLCHAIN = JavaScriptToolchain()
