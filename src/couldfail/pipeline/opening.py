"""Opens an inquiry: the change, its configuration and a lab, all cleaned up afterwards."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import msgspec

from couldfail.change.files import Change
from couldfail.checks.base import Inquiry
from couldfail.lab.scratch import scratch_folder
from couldfail.model import Finding


@dataclass(frozen=True)
class Suite:
    """How one package's tests are run."""

    folder: str
    ecosystem: str
    command: str
    python: str | None = None


@dataclass(frozen=True)
class Options:
    start: Path = field(default_factory=Path.cwd)
    base: str | None = None
    python: str | None = None
    test_command: str | None = None
    suites: Sequence[Suite] = ()  # fixed ahead, in place of detection
    static: bool = False
    settings: dict[str, Any] = field(default_factory=dict)  # flags that override the configuration


class Progress(Protocol):
    def stage(self, activity: str) -> None: ...

    def advance(self, done: int, total: int) -> None: ...

    def estimate(self, what: str, seconds: float) -> None: ...

    def failed(self, test: str) -> None: ...

    def found(self, finding: Finding) -> None: ...


@contextlib.contextmanager
def open_inquiry(options: Options, progress: Progress | None = None) -> Iterator[Inquiry]:
    with scratch_folder() as scratch:
        change = Change.of_work_tree(options.start, options.base, scratch / "git")
        overrides = {name: value for name, value in options.settings.items() if value is not None}
        config = msgspec.structs.replace(change.config, **overrides)
        if options.static:
            yield Inquiry(change, config, None)
            return

        from couldfail.checks import coverage, oracles
        from couldfail.lab.experiments import Lab
        from couldfail.runners.python import PythonRunner
        from couldfail.runners.python.detect import Command

        command = None
        if options.test_command:
            folder = options.start.resolve().relative_to(change.root).as_posix()
            command = Command(options.test_command, "--test-command", folder if folder != "." else "")
        python = options.python
        for suite in options.suites:
            command, python = Command(suite.command, "the install", suite.folder), suite.python
        runner = PythonRunner(change, config, scratch, python, command)
        named = (("--python", options.python), ("--test-command", options.test_command))
        flags = [word for flag, value in named if value for word in (flag, value)]
        if config.stall_seconds != change.config.stall_seconds:
            flags += ["--test-timeout", f"{config.stall_seconds:g}"]
        lab = Lab(
            change,
            runner,
            config,
            scratch,
            [*coverage.watched(change), *oracles.watched(change)],
            progress,
        )
        with contextlib.closing(lab):
            yield Inquiry(change, config, lab, flags)


def detect_suites(options: Options) -> list[Suite]:
    """How the tests would be run today. It runs none of them."""
    with open_inquiry(replace(options, base="HEAD")) as inquiry:
        found = inquiry.lab.runner.environment()
        folder = (
            options.start.resolve().relative_to(inquiry.change.root).as_posix()
            if options.test_command
            else "."
        )
        return [Suite("" if folder == "." else folder, "python", found.test_command, found.python)]
