"""Runs a test command in one scratch copy. A subclass selects the tests and reads the results."""

import contextlib
import json
import os
import re
import shlex
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from couldfail.core import limits
from couldfail.core.errors import NotMeasured, OutOfBudget
from couldfail.engine.runners.base import (
    KeptRunner,
    OnProgress,
    Request,
    Run,
    Site,
    StatementCoverage,
    file_of,
)
from couldfail.engine.runners.common.naming import Namer
from couldfail.engine.runners.common.runner import CommandRunner
from couldfail.engine.runners.launcher import Launcher
from couldfail.engine.runners.scratch_copy import ScratchCopy
from couldfail.languages import language_of
from couldfail.languages.base import Plantable
from couldfail.system.process import Child, flood

HANG_SECONDS = 5.0  # beyond twice the whole suite's time, for code that the tests were not written for


class CommandExecutor(ABC):
    warm = None
    kept: KeptRunner | None = None
    # A pattern for the commands that are one runner process, with no wrapper around it.
    bare_command: ClassVar[str | None] = None

    def __init__(self, runner: CommandRunner, workspace: ScratchCopy, shared: Sequence[Path] = ()) -> None:
        self.runner, self.workspace = runner, workspace
        self.launcher = Launcher(runner.config, runner.change.root, runner.scratch, workspace, shared)
        self.events = workspace.folder / "events"
        self.closing = contextlib.ExitStack()
        self._counts: dict[bytes, tuple[int, int]] = {}

    @abstractmethod
    def prepare(self, request: Request) -> dict[str, str]:
        """Prepare a run, and return the environment variables that it needs."""

    @abstractmethod
    def read(self, request: Request, run: Run, namer: Namer) -> None:
        """Fill in a run's results and coverage from what the command wrote."""

    def forms_of(self, path: str) -> list[str]:
        """Return a test file's path, and that of what it was compiled to if the runner loads that."""
        return [path]

    def is_building(self) -> bool:
        """Whether the run is still compiling, in which case a long silence is no hang."""
        return False

    def run(self, request: Request, progress: OnProgress | None = None) -> Run:
        return self.run_with(request, self.execute)

    def execute(self, request: Request, env: Mapping[str, str]) -> int | None:
        """Run the test command, and return its status, or None if it had to be stopped."""
        return self.wait(self.start_tests(request, env), request, self.watch(request))

    def start_tests(self, request: Request, env: Mapping[str, str]) -> Child:
        command = self.runner.command(request.command or "new")
        return self.launcher.start_command(command.text, command.folder, env)

    def run_with(self, request: Request, execute: Callable[[Request, Mapping[str, str]], int | None]) -> Run:
        command = self.runner.command(request.command or "new")
        with self._planted(request):
            self.events.write_bytes(b"")
            self._counts.clear()
            self.launcher.clear()
            env = self.launcher.environment() | self.prepare(request)
            started = time.monotonic()
            status = execute(request, env)
            run = Run(status, self.launcher.output(), time.monotonic() - started, timed_out=status is None)
            run.is_wrapped = not (self.bare_command and re.fullmatch(self.bare_command, command.text))
            self.read(request, run, Namer(self.workspace.tree, self.launcher.tree, run))
        # A test that fails before it comes to its rows has a result of its own.
        wanted = {name for test in request.tests or () for name in (test, test.partition("[")[0])}
        files = request.files
        run.tests = {
            name: test
            for name, test in run.tests.items()
            if test.is_file
            or ((files is None or test.file in files) and (request.tests is None or name in wanted))
        }
        for reach in run.reach.values():
            reach.sharers &= run.tests.keys()
        return run

    def wait(self, child: Child, request: Request, is_overdue: Callable[[], bool]) -> int | None:
        if (status := self.launcher.wait(child, is_overdue)) is None and _is_late(request):
            raise OutOfBudget
        return status

    def watch(self, request: Request) -> Callable[[], bool]:
        """Return a function that says whether a run which starts now has stalled, or is past its deadline."""
        suite, limit = self.runner.suite, request.stall
        if request.patience and suite:
            limit = min(limit, HANG_SECONDS + 2 * suite.seconds)
        seen, since = (0, 0), time.monotonic()

        def is_overdue() -> bool:
            nonlocal seen, since
            if self.events.stat().st_size > limits.PRINTED_BYTES:
                raise flood()
            # A build that prints is at work, but a test that prints may be looping.
            now = (
                self.progress_made(),
                self.launcher.log.stat().st_size if not suite or self.is_building() else 0,
            )
            if now != seen:
                seen, since = now, time.monotonic()
            patience = max(limit, self.runner.config.stall_seconds) if self.is_building() else limit
            return _is_late(request) or time.monotonic() - since > patience

        return is_overdue

    def progress_made(self) -> int:
        """Return a number that grows while the tests make progress."""
        return self.events.stat().st_size

    def count(self, needle: bytes) -> int:
        """How often the events so far hold some bytes. Each call reads only what is new."""
        start, found = self._counts.get(needle, (0, 0))
        with self.events.open("rb") as stream:
            stream.seek(start)
            while len(data := stream.read(limits.MB)) >= len(needle):
                found += data.count(needle)
                start = stream.seek(1 - len(needle), os.SEEK_CUR)
        self._counts[needle] = start, found
        return found

    @contextlib.contextmanager
    def _planted(self, request: Request) -> Iterator[None]:
        """Keep a failure in the body of the requested test, on disk, for the length of a run."""
        test = request.plant if request.plant_fails else None
        files = [self.workspace.tree / path for path in self.forms_of(file_of(test))] if test else []
        saved = {file: file.read_bytes() for file in files if file.is_file()}
        planted = {file: _with_failure(file, data, test or "") for file, data in saved.items()}
        if test and not any(planted.values()):
            raise NotMeasured(f"no failure could be planted in {test}")
        try:
            for file, data in planted.items():
                file.write_bytes(data or saved[file])
            yield
        finally:
            for file, data in saved.items():
                file.write_bytes(data)

    def shim(
        self, program: str, adapter: Path, order: Mapping[str, object], path: str = ""
    ) -> dict[str, str]:
        """Put `shim.py` on PATH in place of a program, and return the variables that do so.

        `program` is the real one's path. `adapter` is the script that rewrites its arguments, given `order`.
        `path` is the rest of PATH, if it is not the launcher's.
        """
        folder, order_file = self.workspace.folder / "bin", self.workspace.folder / "order"
        folder.mkdir(exist_ok=True)
        own = {"program": program, "adapter": str(adapter), "events": str(self.events)}
        order_file.write_text(json.dumps({**order, **own}))
        argv = [sys.executable, "-I", "-S", str(Path(__file__).with_name("shim.py")), str(order_file)]
        script = folder / os.path.basename(program)
        script.write_text(f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n')
        script.chmod(0o755)
        return {"PATH": f"{folder}:{path or self.launcher.environment().get('PATH', '')}"}

    def start(self, command: str, variables: Mapping[str, str]) -> Child:
        self.launcher.clear()
        return self.launcher.start_command(
            command, "", {**self.launcher.environment(), **self.base_variables(), **variables}
        )

    def base_variables(self) -> dict[str, str]:
        """Return the environment variables that every command gets, even one that is no test run."""
        return {}

    def close(self) -> None:
        self.closing.close()


def _is_late(request: Request) -> bool:
    return request.deadline is not None and time.monotonic() > request.deadline


def _with_failure(file: Path, data: bytes, test_id: str) -> bytes | None:
    language, name = language_of(str(file)), test_id.partition("::")[2]
    if not language or not isinstance(language, Plantable):
        return None
    tests = sorted(
        language.tests(data) or [], key=lambda t: (t.name != name, not name.startswith(t.name + "["))
    )
    return next(filter(None, (language.planted(data, test) for test in tests)), None)


def record_coverage(run: Run, site: Site, tests: set[str] | None = None, *, is_guess: bool = False) -> None:
    """Record that some tests, or by default all, ran a statement. `is_guess`: coverage cannot tell if they did."""
    reach = run.reach.setdefault(site, StatementCoverage(is_guess=is_guess))
    reach.is_guess &= is_guess
    reach.sharers |= {t for t in run.tests if not run.tests[t].is_file} if tests is None else tests
