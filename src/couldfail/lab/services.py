"""Runs the project's `setup` and `teardown` commands, once for each worker."""

import shlex
import time
from pathlib import Path

from couldfail import process, screening
from couldfail.change.git import clean_environment
from couldfail.config import Config
from couldfail.errors import NotMeasured
from couldfail.janitor import at_exit
from couldfail.lab.slot import Slot
from couldfail.runners.launcher import shell, worker_variables
from couldfail.words import tail

SECONDS = 600


class Services:
    """The commands run on this machine, in the worker's scratch copy, and never confined."""

    def __init__(self, config: Config, scratch: Path, slot: Slot) -> None:
        self.config, self.slot = config, slot
        self.variables = worker_variables(config, scratch, slot.number)
        self._started: list[process.Child] = []  # a server that set-up leaves running ends with the check
        if config.teardown:
            env = (f"{name}={value}" for name, value in (clean_environment() | self.variables).items())
            command = shlex.join(["env", "-i", *env, *shell(config.teardown)])
            at_exit(scratch, "teardown", f"cd {shlex.quote(str(slot.tree))} && {command}\n")

    def start(self) -> None:
        if self.config.setup:
            self._run("setup", self.config.setup)
            self.slot.tidy(keep=lambda path: True)

    def reset(self) -> None:
        if self.config.teardown:
            self._run("teardown", self.config.teardown)
        self.close()
        self.start()

    def close(self) -> None:
        while self._started:
            self._started.pop().stop()

    def _run(self, name: str, command: str) -> None:
        log, started = self.slot.folder / name, time.monotonic()
        with log.open("wb") as output:
            env = clean_environment() | self.variables
            child = process.Child(shell(command), cwd=self.slot.tree, env=env, output=output)
        self._started.append(child)
        if (status := child.wait(SECONDS)) != 0:
            ending = (
                f"was stopped after {time.monotonic() - started:.0f} s"
                if status is None
                else f"exited {status}"
            )
            raise NotMeasured(f"the {name} command {ending}: {tail(screening.ending(log), 3)}")
