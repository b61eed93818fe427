"""Go: `go test -json`, with a cover profile for each package."""

import os
import posixpath
import re
import shlex
import shutil
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct

from couldfail.core import screening
from couldfail.core.errors import NotMeasured
from couldfail.core.model import Side
from couldfail.engine.runners.base import Outcome, Request, Run, file_of
from couldfail.engine.runners.common.executor import CommandExecutor, reached
from couldfail.engine.runners.common.naming import Namer
from couldfail.engine.runners.common.runner import CommandRunner
from couldfail.engine.runners.event_lines import Seconds, event_of
from couldfail.engine.runners.place import Place
from couldfail.languages.tests import TestCase
from couldfail.system import process

_OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped", "run": "unfinished"}
_COMPILE_ERROR = re.compile(r"(?m)^(\S+\.go):\d+:\d+: .*")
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


class _Event(Struct, rename="pascal"):
    action: str = ""
    package: str | None = None
    test: str = ""
    output: str = ""
    elapsed: Seconds = 0.0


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

    def executor(self, place: Place) -> "GoExecutor":
        return GoExecutor(self, place, [Path(self.build_cache)] if self.build_cache.startswith("/") else [])

    def path_of(self, name: str) -> str:
        """Of a package, or a file in one."""
        return posixpath.join(self.folder, name.removeprefix(self.module).lstrip("/")).rstrip("/")


class GoExecutor(CommandExecutor):
    runner: GoRunner
    bare_command = r"go test[\w ./=-]*"

    def order(self, request: Request) -> dict[str, str]:
        runner, folder = self.runner, self.place.folder
        shutil.rmtree(profiles := folder / "profiles", ignore_errors=True)
        profiles.mkdir()
        (folder / "exec").write_text(_EXEC.format(folder=shlex.quote(str(profiles))))
        (folder / "exec").chmod(0o755)
        files = request.files or (request.tests and [file_of(test) for test in request.tests])
        folders = {self.place.tree / posixpath.dirname(file) for file in files or ()}
        names = {re.split(r"[.\[]", test.partition("::")[2])[0] for test in request.tests or ()}
        traced = {
            posixpath.dirname(site.path)
            for site in request.trace
            if any((self.place.tree / site.path).parent.glob("*.go"))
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
        text = self.events.read_text(errors="replace")
        began = re.findall(r"(?m)^couldfail-began (.*)", text)
        run.reached_runner, run.finished = (
            bool(began),
            bool(began) and len(began) == text.count("\ncouldfail-ended\n"),
        )
        tests: dict[tuple[str, str], dict[str, Any]] = {}
        plain = []
        for line in text.split("\n"):
            event = event_of(line, _Event) if line.startswith("{") else _Event(output=line + "\n")
            if event is None:
                continue
            if event.package is None:
                plain.append(event.output)
                continue
            seen = tests.setdefault((event.package, event.test), {"output": [], "action": "run"})
            seen["output"].append(event.output)
            if event.action in _OUTCOMES:
                seen |= {"action": event.action, "seconds": event.elapsed}
        self._results(tests, namer)
        if re.search(r"\[(build|setup) failed\]", text) or (run.status and not tests):
            for error in _COMPILE_ERROR.finditer("".join(plain)):
                folder = namer.relative(began[-1]) if began else ""
                namer.broken(namer.relative(error[1], folder), error[0], folder, is_build_error=True)
        run.finished &= not run.having("unfinished")
        self._coverage(request, run, namer)

    def _results(self, tests: dict[tuple[str, str], dict[str, Any]], namer: Namer) -> None:
        parents = {(package, name.rpartition("/")[0]) for package, name in tests if "/" in name}
        red = [
            (package, name)
            for (package, name), seen in tests.items()
            if name and seen["action"] in ("fail", "run")
        ]
        for (package, name), seen in tests.items():
            folder, output = self.runner.path_of(package), "".join(seen["output"])
            if not name:
                if (
                    seen["action"] == "fail"
                    and "failed]" not in output
                    and all(package != other for other, _ in red)
                ):
                    files = sorted((self.place.tree / folder).glob("*_test.go"))
                    namer.broken(posixpath.join(folder, files[0].name if files else ""), output, folder)
                continue
            path, written, row = self._locate(folder, name, namer)
            said = "\n".join(
                line.strip() for line in output.splitlines() if not re.match(r"\s*(===|---) ", line)
            )
            if (package, name) in parents and not said:
                # A parent with nothing of its own to say: its table's rows stand for it, as does a failing subtest.
                children = [
                    other for each, other in tests if each == package and other.startswith(f"{name}/")
                ]
                if seen["action"] != "pass" or any(
                    self._locate(folder, child, namer)[1] is written for child in children[:1]
                ):
                    continue
            test = namer.add(path, written.name if written else name, written, _OUTCOMES[seen["action"]], row)
            test.seconds = seen.get("seconds", 0)
            if test.outcome in ("failed", "skipped"):
                error = "panic" if "panic:" in said else ""
                namer.explain(test, error, said, said, folder, is_assertion=test.is_red and not error)
                test.frames = test.frames[-1:]  # later lines are further failures, and no callers

    def _locate(self, folder: str, name: str, namer: Namer) -> tuple[str, TestCase | None, str]:
        """The written test that a result comes from, and the rest of the result's name."""
        paths = [
            posixpath.join(folder, file.name) for file in sorted((self.place.tree / folder).glob("*_test.go"))
        ]
        words = name.split("/")
        for end in range(len(words), 0, -1):
            for path in paths:
                wanted = (".".join(words[:end]), ".".join(words[1:end]))
                for test in namer.written(path):
                    spelled = test.name.replace(" ", "_").replace("/", ".")
                    if spelled == wanted[0] or (
                        end == 2 and spelled.partition(".")[2] == wanted[1] and not spelled.startswith("Test")
                    ):
                        return path, test, "/".join(words[end:])
        return paths[0] if paths else folder, None, ""

    def _coverage(self, request: Request, run: Run, namer: Namer) -> None:
        for profile in (self.place.folder / "profiles").iterdir() if request.trace else ():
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
                    reached(run, site, tests, is_guess=not around)

    def _is_left_out(self, path: str, blocks: list[Any]) -> bool:
        """By a build constraint."""
        file = self.place.tree / path
        return not blocks and file.is_file() and b"\nfunc " in file.read_bytes()
