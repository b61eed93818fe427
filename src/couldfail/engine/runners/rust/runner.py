"""Runs `cargo test`, in a build folder of our own."""

import contextlib
import fcntl
import os
import posixpath
import re
import shutil
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from couldfail.core.errors import NotMeasured
from couldfail.core.model import Side
from couldfail.engine.runners.base import Request, Run
from couldfail.engine.runners.common.executor import CommandExecutor, record_coverage
from couldfail.engine.runners.common.naming import Namer
from couldfail.engine.runners.common.runner import CommandRunner
from couldfail.engine.runners.rust import coverage, results
from couldfail.engine.runners.scratch_copy import ScratchCopy
from couldfail.system import private, state
from couldfail.system.repo_paths import RepoPaths

# For the workspace's own crates alone. A mutant leaves dead code, which must not fail the build.
_WRAPPER = '#!/bin/sh\nexec "$@" {flags}\n'


class RustRunner(CommandRunner):
    expects = "starting `cargo test`"
    is_compiled = True

    def candidates(self, side: Side) -> Iterator[tuple[str, str]]:
        yield from self.make_test_command(side, "cargo test")
        is_workspace = re.search(r"(?m)^\[workspace\b", self.text(side, "Cargo.toml"))
        yield "cargo test" + " --workspace" * bool(is_workspace), "Cargo.toml"

    @cached_property
    def tools(self) -> coverage.Tools | None:
        return coverage.find_tools(self.change.root / self.folder)

    def executor(self, workspace: ScratchCopy) -> "RustExecutor":
        return RustExecutor(self, workspace)

    def reads(self, path: str, old: bytes | None, new: bytes | None) -> bool:
        return posixpath.basename(path) == "Cargo.toml" or super().reads(path, old, new)


class RustExecutor(CommandExecutor):
    runner: RustRunner
    bare_command = r"cargo test[\w ./=-]*"

    def __init__(self, runner: RustRunner, workspace: ScratchCopy) -> None:
        self._held = contextlib.ExitStack()
        self.target = self._build_folder(runner, workspace)
        super().__init__(runner, workspace, [self.target])
        self.closing.push(self._held)
        self.names: dict[str, str] = {}  # as libtest has them, by id
        # Cargo goes by time, and the folder may hold what an earlier check built from a mutant.
        for path in runner.change.paths("new"):
            if path.startswith(runner.folder) and not (workspace.tree / path).is_symlink():
                with contextlib.suppress(OSError):
                    os.utime(workspace.tree / path)

    def _build_folder(self, runner: RustRunner, workspace: ScratchCopy) -> Path:
        """Lock and return a folder that is kept between checks, so that dependencies are built once.

        While another check holds it, return a new one.
        """
        name = Path(RepoPaths("", f"{runner.change.repository.common_dir}/{runner.folder}", "").folder).name
        folder = state.cache_folder() / "cargo" / name / ("covered" if runner.tools else "plain")
        try:
            private.make_folder(folder)
            fcntl.flock(self._held.enter_context((folder / "lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            (folder := workspace.folder / "target").mkdir()
        return folder

    def base_variables(self) -> dict[str, str]:
        wrapper, flags = (
            self.target / "rustc",
            "--cap-lints warn" + " -C instrument-coverage" * bool(self.runner.tools),
        )
        if not wrapper.exists():
            wrapper.write_text(_WRAPPER.format(flags=flags))
            wrapper.chmod(0o755)
        return {
            "CARGO_TARGET_DIR": str(self.target),
            "RUST_BACKTRACE": "0",
            "CARGO_TERM_COLOR": "never",
            "CARGO_TERM_QUIET": "false",
            "RUSTC_WORKSPACE_WRAPPER": str(wrapper),
            "LLVM_PROFILE_FILE": str(self.workspace.folder / "profiles" / "%p-%m.profraw"),
        }

    def prepare(self, request: Request) -> dict[str, str]:
        if not (program := shutil.which("cargo")):
            raise NotMeasured("`cargo` is not on PATH; install it")
        shutil.rmtree(self.workspace.folder / "profiles", ignore_errors=True)
        wanted = request.tests or ()
        has_docs = any(results.DOCTEST in test for test in wanted)
        is_exact = not has_docs and len(wanted) < 500 and all(test in self.names for test in wanted)
        order = {
            "names": sorted({self.names[test] for test in wanted}) if is_exact else [],
            "skips_docs": not has_docs and request.tests is not None,
        }
        return self.base_variables() | self.shim(program, Path(__file__).with_name("shim_adapter.py"), order)

    def is_building(self) -> bool:
        return not self.count(b'"build-finished"') or bool(self.count(b" Doc-tests "))

    def progress_made(self) -> int:
        return self.count(b" ... ")

    def read(self, request: Request, run: Run, namer: Namer) -> None:
        binaries = results.read(self.events.read_text(errors="replace"), run, namer, self.names)
        tools = self.runner.tools
        covered = (
            coverage.read(tools, self.workspace.folder / "profiles", binaries)
            if tools and request.trace
            else None
        )
        run.is_traced = covered is not None
        doctests = {name for name in run.tests if results.DOCTEST in name}
        for site in request.trace:
            ran = coverage.ran(covered, site) if covered else None
            if ran is not False:
                record_coverage(run, site, is_guess=ran is None)
            elif any(name.startswith(f"{site.path}::") for name in doctests):  # which no profile takes in
                record_coverage(run, site, doctests, is_guess=True)
