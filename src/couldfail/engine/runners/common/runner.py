"""A runner that goes through the project's own command each time."""

import posixpath
import re
import shlex
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cache, partial

from couldfail.change.roles import Role
from couldfail.core.errors import UserError
from couldfail.core.model import Environment, Side
from couldfail.core.text import decode_leniently
from couldfail.engine.runners.base import Executor, Run, RunnerSetup, SuiteCommand
from couldfail.engine.runners.scratch_copy import ScratchCopy
from couldfail.engine.runners.wrappers import WrapperScan

_WRAPPERS = re.compile(r"(?i)(makefile|justfile|\.mk|\.sh|\.bash|(^|/)(scripts?|bin)/[\w-]+)$")


class CommandRunner(ABC):
    expects: str
    runs_whole_files = True
    is_compiled = False

    def __init__(self, setup: RunnerSetup) -> None:
        self.change, self.config, self.scratch = setup.change, setup.config, setup.scratch
        self.ecosystem, self.folder = setup.ecosystem, setup.folder
        self.suite: Run | None = None
        self._given, self._choice = setup.command, 0
        self._commands = cache(self._detect)

    @abstractmethod
    def candidates(self, side: Side) -> Iterator[tuple[str, str]]:
        """Yield test commands, each with its reason. A later one is tried if an earlier one starts no runner."""

    @abstractmethod
    def executor(self, workspace: ScratchCopy) -> Executor: ...

    def text(self, side: Side, name: str) -> str:
        return decode_leniently(self.change.read(side, posixpath.join(self.folder, name)) or b"")

    def make_test_command(self, side: Side, *tools: str) -> Iterator[tuple[str, str]]:
        """Yield `make test` as a candidate, if it runs one of the tools and does nothing else."""
        sides: tuple[Side, Side] = (side, "old")
        wrappers = [WrapperScan(partial(self.text, each), tools).target("test") for each in sides]
        if (
            shutil.which("make")
            and wrappers[0].exists
            and any(w.runs_tests for w in wrappers)
            and not wrappers[0].does_more
        ):
            yield "make test", "the Makefile"

    def _detect(self, side: Side) -> list[SuiteCommand]:
        found = (
            [self._given]
            if self._given
            else [SuiteCommand(*each, self.folder) for each in self.candidates(side)]
        )
        return found or [SuiteCommand("true", "no command that only tests was found", self.folder)]

    def command(self, side: Side) -> SuiteCommand:
        new = self._commands("new")
        return next(
            (each for each in self._commands(side) if each not in new[: self._choice]), new[self._choice]
        )

    def environment(self) -> Environment:
        command = self.command("new")
        where = f"cd {shlex.quote(command.folder)} && " if command.folder else ""
        return Environment(None, None, where + command.text, command.reason, self.ecosystem, command.folder)

    def toolchain_key(self) -> str:
        return ""

    def accept_first_run(self, run: Run) -> bool:
        # Another command would hide that the change has made this one succeed without testing.
        is_edited = any(
            file.old and self.reads(file.path, file.data("old"), file.data("new"))
            for file in self.change.with_role(Role.CONFIG)
        )
        is_silenced = run.status == 0 and is_edited
        may_be_replaced = not (run.reached_runner or is_silenced) and self.command("new").may_be_replaced(run)
        if may_be_replaced and self._choice + 1 < len(self._commands("new")):
            self._choice += 1
            return False
        if not run.reached_runner and run.status in (126, 127) and self._given:
            raise UserError(
                "bad-test-command",
                f"the test command {self._given.text!r} did not start: {run.output.strip()[-200:]}",
            )
        self.suite = run
        return True

    def reproduce(self, tests: Sequence[str]) -> str | None:
        return None

    def reads(self, path: str, old: bytes | None, new: bytes | None) -> bool:
        text = self.command("new").text
        is_wrapped = self.command("old").text != text or text.startswith(("make", "./", "sh ", "bash "))
        return posixpath.basename(path) in text or (is_wrapped and bool(_WRAPPERS.search(path)))
