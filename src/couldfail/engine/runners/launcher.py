"""Starts the commands of one scratch copy: plainly, in a sandbox, or through the user's container."""

import contextlib
import os
import re
import shlex
import shutil
import signal
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from couldfail.change.git import clean_environment
from couldfail.core import screening
from couldfail.core.config import Config, Container
from couldfail.core.errors import NotMeasured
from couldfail.core.litter import is_temporary_cache
from couldfail.engine.runners.scratch_copy import ScratchCopy
from couldfail.system import process, sandbox, traits
from couldfail.system.janitor import short_folder
from couldfail.system.sandbox.rules import Confinement

POLL_SECONDS = 0.25
_NOT_INHERITED = ("PYTEST_CURRENT_TEST", "PYTEST_XDIST_WORKER", "PYTEST_XDIST_WORKER_COUNT", "FORCE_COLOR")


def worker_variables(config: Config, scratch: Path, number: int) -> dict[str, str]:
    """Return the configured variables and the worker's id, which differs between workers and between checks."""
    worker = f"{token(scratch)}_{number}"
    named = {name: value.replace("{worker}", worker) for name, value in config.env.items()}
    return {"COULDFAIL_WORKER": worker, **named}


def token(scratch: Path) -> str:
    """Return letters and digits that tell this check from others that run at the same time."""
    return scratch.name[-8:].replace("_", "0").replace("-", "0").lower()


def container_prefix(container: Container, tree: Path, scratch: Path) -> str:
    """Return the shell text that runs a command in the container. Quotes work even inside a mount's word."""
    return container.command.replace("{tree}", shlex.quote(str(tree))).replace(
        "{lab}", shlex.quote(str(scratch))
    )


def shell(text: str) -> list[str]:
    return [shutil.which("bash") or "/bin/sh", "-c", text]


class Launcher:
    def __init__(
        self, config: Config, root: Path, scratch: Path, workspace: ScratchCopy, shared: Sequence[Path] = ()
    ) -> None:
        """`shared` are the folders of the lab that every worker may write."""
        self.container = config.container
        self.root, self.scratch, self.workspace = root, scratch, workspace
        self.tree = Path(self.container.workdir) if self.container else workspace.tree  # as the tests see it
        self.log = workspace.folder / "output"
        # A container mounts only the lab.
        temporary = workspace.folder / "tmp" if self.container else Path(short_folder(scratch))
        temporary.mkdir(exist_ok=True)
        self.private = [str(folder) for folder in (temporary, workspace.folder, self.tree, *shared)]
        self.variables = worker_variables(config, scratch, workspace.number) | {"TMPDIR": str(temporary)}
        # The lab sets these three. Until it does, a command can write only the folders above.
        self.confinement: Confinement | None = Confinement()
        self.own_hosts: frozenset[str] = frozenset()
        self.claim: Callable[[str], bool] = lambda name: True
        self._sandboxes: list[sandbox.Sandbox] = []
        self._sockets: set[int | str] = set()

    def in_tree(self, text: str) -> str:
        """Point the paths in a command or a variable at the scratch copy, by whatever name they reach the root."""

        def moved(word: re.Match[str]) -> str:
            for folder in (path := Path(word[0]), *path.parents):
                if os.path.realpath(folder) == str(self.root):
                    return str(self.tree / path.relative_to(folder)) + "/" * word[0].endswith("/")
            return word[0]

        root, edge = re.escape(str(self.root)), r"""\s:=;&|()<>'\"`"""
        return re.sub(rf"(?<![^{edge}])(?:{root}(?![^/{edge}])|/[^{edge}]+)", moved, text)

    def for_worker(self, text: str) -> str:
        """Replace the first worker's id, or `{worker}`, with this worker's id."""
        own = self.variables["COULDFAIL_WORKER"]
        return text.replace(f"{token(self.scratch)}_0", own).replace("{worker}", own)

    def rules(self) -> Confinement | None:
        """The confinement, as it applies to this worker."""
        hosts = frozenset() if self.confinement and self.confinement.is_sealed else self.own_hosts
        own = Confinement(writable=frozenset(map(os.path.realpath, self.private)), hosts=hosts)
        return self.confinement and self.confinement.renamed(self.for_worker) | own

    def new_sandbox(self, *writable: Path) -> sandbox.Sandbox | None:
        """Return a sandbox for one command, or None if it is unconfined or in a container (where the probe confines it)."""
        if self.container or not (rules := self.rules()):
            return None
        rules |= Confinement(writable=frozenset(map(os.path.realpath, writable)))
        self._sandboxes.append(box := sandbox.create(rules, self.scratch, self._sockets, self.claim))
        return box

    def end_run(self, *, keep_files: bool = False) -> list[str]:
        """Undo what the last run did outside the copy, and return what it was refused."""
        refused = [refusal for box in self._sandboxes for refusal in box.end_run(keep_files=keep_files)]
        self._sandboxes = [box for box in self._sandboxes if not box.is_closed]
        return refused

    def learned(self) -> Confinement:
        """What the last run was seen to do, with this worker's id as `{worker}`."""
        seen = Confinement()
        for box in self._sandboxes:
            seen |= box.learned()
        self.end_run()
        return seen.renamed(lambda text: text.replace(self.variables["COULDFAIL_WORKER"], "{worker}"))

    def environment(self) -> dict[str, str]:
        """A container has an environment of its own, to which only our variables are added."""
        inherited = {} if self.container else clean_environment()
        if "PATH" in inherited:
            inherited["PATH"] = self.in_tree(inherited["PATH"])
        return {
            name: value for name, value in inherited.items() if name not in _NOT_INHERITED
        } | self.variables

    def start_command(
        self, text: str, folder: str, env: Mapping[str, str], prelude: str = ""
    ) -> process.Child:
        """Start a shell command in a folder of the copy. A container's shell runs `prelude` first."""
        if not self.container:
            argv = shell(traits.with_loader_variables(self.in_tree(text), env))
            return self.start(argv, self.tree / folder, env)
        best_shell = 'exec "$(command -v bash || echo sh)" -c "$0"'
        return self.start(
            ["sh", "-c", f"{prelude}\n{best_shell}", self.in_tree(text)], self.tree / folder, env
        )

    def start(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], pass_fds: Sequence[int] = ()
    ) -> process.Child:
        if self.container:
            argv = self._through_container(argv, cwd, env)
            cwd, env = (
                self.root,
                clean_environment() | self.variables,
            )  # compose names its project by the folder
        try:
            with self.log.open("ab") as output:
                return process.Child(
                    argv, cwd=cwd, env=env, output=output, pass_fds=pass_fds, sandbox=self.new_sandbox()
                )
        except OSError as error:
            raise NotMeasured(f"the tests did not start: {error}") from None

    def _through_container(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> list[str]:
        """Return a command that runs `argv` in the container. A script keeps the environment out of command lines."""
        assert self.container
        script = self.workspace.folder / "launch.sh"
        exports = (
            f"export {name}={shlex.quote(value)}" for name, value in env.items() if name.isidentifier()
        )
        lines = [
            *exports,
            f"echo $$ > {shlex.quote(str(self.workspace.folder / 'pid'))}",
            f"cd {shlex.quote(str(cwd))} && exec {shlex.join(argv)}",
        ]
        script.write_bytes(os.fsencode("\n".join(lines) + "\n"))
        prefix = container_prefix(self.container, self.workspace.tree, self.scratch)
        return shell(f"{prefix} sh {shlex.quote(str(script))}")

    def pid(self, child: process.Child) -> int:
        """Return a command's process id as the command sees it, which differs inside a container."""
        file = self.workspace.folder / "pid"
        return int(file.read_text() or 0) if self.container and file.exists() else child.pid

    def wait(self, child: process.Child, overdue: Callable[[], bool]) -> int | None:
        """Return the exit status, negative for a signal, or None if the command was stopped for being overdue."""
        try:
            while (status := child.wait(POLL_SECONDS)) is None and not overdue():
                pass
        finally:
            child.stop()
        if child.is_flooding:
            raise process.flood()
        is_indirect = self.container or (self.confinement and sandbox.available() == sandbox.BUBBLEWRAP)
        is_signal = is_indirect and status in (128 + signal.SIGPROF, 128 + signal.SIGKILL)
        return 128 - status if status and is_signal else status

    def remove_temporary_files(self) -> None:
        """Folders stay, as a process that waits for its next run may have made one to write in."""
        for folder, inner, names in os.walk(self.variables["TMPDIR"]):
            inner[:] = [name for name in inner if not is_temporary_cache(name)]
            for path in (Path(folder, name) for name in names):
                with contextlib.suppress(OSError):
                    if path.is_file():
                        path.unlink()

    def clear(self) -> None:
        self.log.write_bytes(b"")

    def output(self) -> str:
        return screening.ending(self.log).replace(f"{self.tree}/", "")
