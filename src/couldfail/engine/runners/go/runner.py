"""Runs `go test -json`, with a cover profile for each package."""

import os
import posixpath
import re
import shlex
import shutil
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from couldfail.core import screening
from couldfail.core.errors import NotMeasured
from couldfail.core.model import Side
from couldfail.engine.runners.base import Request, Run, file_of
from couldfail.engine.runners.common.executor import CommandExecutor, record_coverage
from couldfail.engine.runners.common.naming import Namer
from couldfail.engine.runners.common.runner import CommandRunner
from couldfail.engine.runners.go import results
from couldfail.engine.runners.scratch_copy import ScratchCopy
from couldfail.system import process

_BLOCK = re.compile(r"(?m)^(.+):(\d+)\.(\d+),(\d+)\.(\d+) \d+ (\d+)$")
# `go test` merges its packages' profiles, so each is copied as its test binary ends.
_EXEC = """#!/bin/sh
"$@"
status=$?
for word; do
    case $word in -test.coverprofile=*) {{ pwd -P; cat "${{word#*=}}"; }} > {folder}/$$ 2>/dev/null ;; esac
done
exit $status
"""


class GoRunner(CommandRunner):
    expects = "starting `go test`"
    is_compiled = True

    def candidates(self, side: Side) -> Iterator[tuple[str, str]]:
        yield from self.make_test_command(side, "go test")
        yield "go test ./...", "go.mod"

    @cached_property
    def module(self) -> str:
        found = re.search(r'(?m)^module\s+"?([^\s"]+)', self.text("new", "go.mod"))
        return found[1] if found else ""

    @cached_property
    def program(self) -> str:
        if not (found := shutil.which("go")):
            raise NotMeasured("`go` is not on PATH; install it")
        return found

    @cached_property
    def build_cache(self) -> str:
        return os.fsdecode(process.run([self.program, "env", "GOCACHE"], cwd=self.scratch).stdout).strip()

    def executor(self, workspace: ScratchCopy) -> "GoExecutor":
        return GoExecutor(
            self, workspace, [Path(self.build_cache)] if self.build_cache.startswith("/") else []
        )

    def path_of(self, name: str) -> str:
        """Return the path in the repository of an import path, or of a file under one."""
        return posixpath.join(self.folder, name.removeprefix(self.module).lstrip("/")).rstrip("/")


class GoExecutor(CommandExecutor):
    runner: GoRunner
    bare_command = r"go test[\w ./=-]*"

    def prepare(self, request: Request) -> dict[str, str]:
        runner, folder = self.runner, self.workspace.folder
        shutil.rmtree(profiles := folder / "profiles", ignore_errors=True)
        profiles.mkdir()
        (folder / "exec").write_text(_EXEC.format(folder=shlex.quote(str(profiles))))
        (folder / "exec").chmod(0o755)
        files = request.files or (request.tests and [file_of(test) for test in request.tests])
        folders = {self.workspace.tree / posixpath.dirname(file) for file in files or ()}
        names = {re.split(r"[.\[]", test.partition("::")[2])[0] for test in request.tests or ()}
        traced = {
            posixpath.dirname(site.path)
            for site in request.trace
            if any((self.workspace.tree / site.path).parent.glob("*.go"))
        }
        order = {
            "exec": f"'{folder / 'exec'}'",
            "as_is": request.as_is,
            "folders": sorted(str(each) for each in folders if any(each.glob("*.go"))) if files else None,
            "run": f"^({'|'.join(sorted(names))})$"
            if names and "" not in names and len(names) < 500
            else None,
            "cover": ",".join(
                sorted(
                    posixpath.normpath(
                        posixpath.join(runner.module, posixpath.relpath(p or ".", runner.folder or "."))
                    )
                    for p in traced
                )
            ),
        }
        return self.shim(runner.program, Path(__file__).with_name("shim_adapter.py"), order)

    def is_building(self) -> bool:
        data = screening.ending(self.events)
        return data.count('"Action":"run"') <= len(
            re.findall(r'"Action":"(?:pass|fail|skip)"[^\n]*"Test"', data)
        )

    def progress_made(self) -> int:
        return self.count(b'"Action":"run"')

    def read(self, request: Request, run: Run, namer: Namer) -> None:
        results.read(self.events.read_text(errors="replace"), run, namer, self.runner.path_of)
        self._coverage(request, run, namer)

    def _coverage(self, request: Request, run: Run, namer: Namer) -> None:
        for profile in (self.workspace.folder / "profiles").iterdir() if request.trace else ():
            where, _, text = profile.read_text(errors="replace").partition("\n")
            tests = {name for name in run.tests if posixpath.dirname(file_of(name)) == namer.relative(where)}
            blocks: dict[str, list[tuple[tuple[int, int], tuple[int, int], bool]]] = {}
            for name, *numbers in _BLOCK.findall(text):
                line, column, end_line, end_column, hits = map(int, numbers)
                blocks.setdefault(self.runner.path_of(name), []).append(
                    ((line, column - 1), (end_line, end_column), hits > 0)
                )
            for site in request.trace:
                own = blocks.get(site.path, [])
                around = [ran for start, end, ran in own if start <= site.spot <= end]
                # A declaration lies in no block, and is there for every test that has its package.
                is_loaded = not text or any(
                    posixpath.dirname(path) == posixpath.dirname(site.path) for path in blocks
                )
                if any(around) or (not around and is_loaded and not self._is_left_out(site.path, own)):
                    record_coverage(run, site, tests, is_guess=not around)

    def _is_left_out(self, path: str, blocks: list[Any]) -> bool:
        """Whether a build constraint kept a file out: it has functions, and the profile has none of them."""
        file = self.workspace.tree / path
        return not blocks and file.is_file() and b"\nfunc " in file.read_bytes()
