"""Opens a case: the change, its configuration and criteria, and a lab for each package, all cleaned up afterwards."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

import msgspec

from couldfail.change.files import Change
from couldfail.checks.base import Inquiry
from couldfail.lab.scratch import scratch_folder
from couldfail.model import Finding
from couldfail.record import places

if TYPE_CHECKING:
    from couldfail.done.criteria import Definition
    from couldfail.done.verify import Verifier
    from couldfail.lab.experiments import Lab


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
    done: str | None = None  # the file of criteria
    held_out: Path | None = None
    reveal: bool = False
    stage: Literal["inner", "merge"] = "inner"
    evidence: Path | None = None
    data: str | None = None  # the user's data folder


class Progress(Protocol):
    def stage(self, activity: str) -> None: ...

    def advance(self, done: int, total: int) -> None: ...

    def estimate(self, what: str, seconds: float) -> None: ...

    def failed(self, test: str) -> None: ...

    def found(self, finding: Finding) -> None: ...


class Case:
    def __init__(
        self, change: Change, options: Options, scratch: Path, progress: Progress | None = None
    ) -> None:
        self.change, self.options, self.scratch, self.progress = change, options, scratch, progress
        overrides = {name: value for name, value in options.settings.items() if value is not None}
        self.config = msgspec.structs.replace(change.config, **overrides)
        self.closing = contextlib.ExitStack()

    @cached_property
    def place(self) -> places.Place:
        place = places.around(str(self.change.root), self.options.data)
        assert place
        return place

    @cached_property
    def definition(self) -> Definition | None:
        if self.options.static:
            return None
        from couldfail.done import sources

        return sources.trusted(
            self.place, self.config, lambda path: self.change.read("old", path), self.options.done
        )

    @cached_property
    def held_out(self) -> Path | None:
        if not (given := self.options.held_out or self.config.held_out) or self.options.static:
            return None
        from couldfail.done import held_out

        return held_out.folder(self.change.root, str(given))

    @cached_property
    def verifier(self) -> Verifier:
        from couldfail.done.shelf import Shelf
        from couldfail.done.verify import Verifier

        options = self.options
        return Verifier(
            self.change, self.lab_for, Shelf(self.place), options.stage, options.reveal, options.evidence
        )

    def _released_by(self, test: str) -> str | None:
        from couldfail.done.implements import may_change

        criteria = self.definition.criteria if self.definition else ()
        return next((criterion.id for criterion in criteria if may_change(criterion, test)), None)

    @cached_property
    def inquiries(self) -> list[Inquiry]:
        change, config, options = self.change, self.config, self.options
        if options.static:
            return [Inquiry(change, config, None)]

        from couldfail.checks import coverage, oracles
        from couldfail.lab.experiments import Lab
        from couldfail.runners.python import PythonRunner
        from couldfail.runners.python.detect import Command

        command, python = None, options.python
        if options.test_command:
            folder = options.start.resolve().relative_to(change.root).as_posix()
            command = Command(options.test_command, "--test-command", folder if folder != "." else "")
        for suite in options.suites:
            command, python = Command(suite.command, "the install", suite.folder), suite.python
        runner = PythonRunner(change, config, self.scratch, python, command)
        named = (("--python", options.python), ("--test-command", options.test_command))
        flags = [word for flag, value in named if value for word in (flag, value)]
        if config.stall_seconds != change.config.stall_seconds:
            flags += ["--test-timeout", f"{config.stall_seconds:g}"]
        watched = [*coverage.watched(change), *oracles.watched(change)]
        lab = self.closing.enter_context(
            contextlib.closing(Lab(change, runner, config, self.scratch, watched, self.progress))
        )
        return [Inquiry(change, config, lab, flags, self._released_by)]

    def lab_for(self, path: str | None) -> Lab:
        return self.inquiries[0].lab


@contextlib.contextmanager
def open_case(options: Options, progress: Progress | None = None) -> Iterator[Case]:
    with scratch_folder() as scratch:
        case = Case(
            Change.of_work_tree(options.start, options.base, scratch / "git"), options, scratch, progress
        )
        with case.closing:
            yield case


def detect_suites(options: Options) -> list[Suite]:
    """How the tests would be run today. It runs none of them."""
    with open_case(replace(options, base="HEAD")) as case:
        found = case.inquiries[0].lab.runner.environment()
        folder = (
            options.start.resolve().relative_to(case.change.root).as_posix() if options.test_command else "."
        )
        return [Suite("" if folder == "." else folder, "python", found.test_command, found.python)]
