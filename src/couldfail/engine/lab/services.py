"""Runs the project's `setup` and `teardown` commands, once for each worker."""

import os
import shlex
import threading
import time
from collections import deque
from pathlib import Path

from couldfail.change.git import clean_environment
from couldfail.core.config import Config
from couldfail.core.errors import NotMeasured
from couldfail.core.words import tail
from couldfail.engine.lab.workspace import Workspace
from couldfail.engine.runners.launcher import shell, worker_variables
from couldfail.system import process
from couldfail.system.janitor import at_exit
from couldfail.system.sandbox import addresses

SECONDS = 600


class Services:
    """The commands run on this machine, in the worker's scratch copy, and never confined."""

    def __init__(self, config: Config, scratch: Path, workspace: Workspace) -> None:
        self.config, self.workspace = config, workspace
        self.variables = worker_variables(config, scratch, workspace.number)
        self.addresses: frozenset[str] = frozenset()  # of the servers that set-up started
        self._started: list[process.Child] = []  # a server that set-up leaves running ends with the check
        if config.teardown:
            env = (f"{name}={value}" for name, value in (clean_environment() | self.variables).items())
            command = shlex.join(["env", "-i", *env, *shell(config.teardown)])
            at_exit(scratch, "teardown", f"cd {shlex.quote(str(workspace.tree))} && {command}\n")

    def start(self) -> None:
        if self.config.setup:
            before = addresses.services()
            self._run("setup", self.config.setup)
            self.addresses |= addresses.services() - before
            self.workspace.tidy(keep=lambda path: True)

    def reset(self) -> None:
        if self.config.teardown:
            self._run("teardown", self.config.teardown)
        self.close()
        self.start()

    def close(self) -> None:
        while self._started:
            self._started.pop().stop()

    def _run(self, name: str, command: str) -> None:
        started, (reader, writer), printed = time.monotonic(), os.pipe(), deque[bytes](maxlen=16)
        # Through a pipe, since a server that set-up leaves running may print without end.
        reading = threading.Thread(target=_keep_ending, args=(reader, printed), daemon=True)
        reading.start()
        with open(writer, "wb") as output:
            env = clean_environment() | self.variables
            child = process.Child(shell(command), cwd=self.workspace.tree, env=env, output=output)
        self._started.append(child)
        if (status := child.wait(SECONDS)) != 0:
            ending = (
                f"was stopped after {time.monotonic() - started:.0f} s"
                if status is None
                else f"exited {status}"
            )
            child.stop()
            reading.join(process.GRACE_SECONDS)
            raise NotMeasured(f"the {name} command {ending}: {tail(os.fsdecode(b''.join(printed)), 3)}")


def _keep_ending(pipe: int, printed: deque[bytes]) -> None:
    with open(pipe, "rb", buffering=0) as stream:
        while data := stream.read(1 << 16):
            printed.append(data)
