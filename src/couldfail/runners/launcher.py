"""Starts the commands of one scratch copy: plainly, in a sandbox, or through the user's container."""

import os
import shlex
import shutil
import signal
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from couldfail import process, screening
from couldfail.change.git import clean_environment
from couldfail.config import Config, Container
from couldfail.errors import NotMeasured
from couldfail.runners.base import Confinement, Place
from couldfail.sandbox import REFUSALS
from couldfail.words import clip

POLL_SECONDS = 0.25
_NOT_INHERITED = ("PYTEST_CURRENT_TEST", "PYTEST_XDIST_WORKER", "PYTEST_XDIST_WORKER_COUNT", "FORCE_COLOR")


def worker_variables(config: Config, scratch: Path, number: int) -> dict[str, str]:
    """The id differs between workers, and between checks that run at once."""
    worker = f"{token(scratch)}_{number}"
    named = {name: value.replace("{worker}", worker) for name, value in config.env.items()}
    return {"COULDFAIL_WORKER": worker, **named}


def token(scratch: Path) -> str:
    """Tells one check from others, in letters and digits."""
    return scratch.name[-8:].replace("_", "0").replace("-", "0").lower()


def container_prefix(container: Container, tree: Path, scratch: Path) -> str:
    """For a shell. Mounts name the folders in the middle of a word, where quotes still work."""
    return container.command.replace("{tree}", shlex.quote(str(tree))).replace(
        "{lab}", shlex.quote(str(scratch))
    )


def shell(text: str) -> list[str]:
    return [shutil.which("bash") or "/bin/sh", "-c", text]


class Launcher:
    def __init__(
        self, config: Config, root: Path, scratch: Path, place: Place, shared: Sequence[Path] = ()
    ) -> None:
        """`shared` are the folders of the lab that every worker may write."""
        self.container = config.container
        self.root, self.scratch, self.place = root, scratch, place
        self.tree = Path(self.container.workdir) if self.container else place.tree  # as the tests see it
        self.log = place.folder / "output"
        self.private = [str(folder) for folder in (place.folder, self.tree, *shared)]
        self.variables = worker_variables(config, scratch, place.number) | {
            "TMPDIR": str(place.folder / "tmp")
        }
        (place.folder / "tmp").mkdir(exist_ok=True)
        self._is_indirect = False

    def in_tree(self, text: str) -> str:
        """Point the paths in a command or a variable at the scratch copy."""
        first, *rest = text.split(str(self.root))
        return first + "".join(str(self.tree if part[:1] in "/:'\" " else self.root) + part for part in rest)

    def for_worker(self, text: str) -> str:
        """What the first worker was seen to use, or what the configuration allows, as this one's."""
        own = self.variables["COULDFAIL_WORKER"]
        return text.replace(f"{token(self.scratch)}_0", own).replace("{worker}", own)

    def environment(self) -> dict[str, str]:
        """A container has an environment of its own, to which only our variables are added."""
        inherited = {} if self.container else clean_environment()
        if "PATH" in inherited:
            inherited["PATH"] = self.in_tree(inherited["PATH"])
        return {
            name: value for name, value in inherited.items() if name not in _NOT_INHERITED
        } | self.variables

    def start_command(
        self,
        text: str,
        folder: str,
        env: Mapping[str, str],
        confinement: Confinement | None,
        prelude: str = "",
    ) -> process.Child:
        """`prelude` is for a container's shell."""
        if not self.container:
            return self.start(shell(self.in_tree(text)), self.tree / folder, env, confinement)
        best_shell = 'exec "$(command -v bash || echo sh)" -c "$0"'
        argv = ["sh", "-c", f"{prelude}\n{best_shell}", self.in_tree(text)]
        return self.start(argv, self.tree / folder, env, confinement)

    def start(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        confinement: Confinement | None,
        pass_fds: Sequence[int] = (),
    ) -> process.Child:
        sandbox = confinement.sandbox if confinement else None
        if sandbox:
            sandbox = replace(sandbox, writable=tuple(map(self.for_worker, sandbox.writable)))
        self._is_indirect = bool(self.container or sandbox)
        if self.container:
            argv = self._through_container(argv, cwd, env)
            cwd, env = (
                self.root,
                clean_environment() | self.variables,
            )  # compose names its project by the folder
        elif sandbox:
            argv = sandbox.wrap(argv, self.private)
        try:
            with self.log.open("ab") as output:
                return process.Child(argv, cwd=cwd, env=env, output=output, pass_fds=pass_fds)
        except OSError as error:
            raise NotMeasured(f"the tests did not start: {error}") from None

    def _through_container(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> list[str]:
        """By a script, so that no value of the environment shows in a command line."""
        assert self.container
        script = self.place.folder / "launch.sh"
        exports = (
            f"export {name}={shlex.quote(value)}" for name, value in env.items() if name.isidentifier()
        )
        lines = [
            *exports,
            f"echo $$ > {shlex.quote(str(self.place.folder / 'pid'))}",
            f"cd {shlex.quote(str(cwd))} && exec {shlex.join(argv)}",
        ]
        script.write_bytes(os.fsencode("\n".join(lines) + "\n"))
        prefix = container_prefix(self.container, self.place.tree, self.scratch)
        return shell(f"{prefix} sh {shlex.quote(str(script))}")

    def pid(self, child: process.Child) -> int:
        """The id by which a command knows itself."""
        file = self.place.folder / "pid"
        return int(file.read_text() or 0) if self.container and file.exists() else child.pid

    def wait(self, child: process.Child, overdue: Callable[[], bool]) -> int | None:
        """The exit status, negative for a signal. None: it was stopped for being overdue."""
        try:
            while (status := child.wait(POLL_SECONDS)) is None and not overdue():
                pass
        finally:
            child.stop()
        if child.is_flooding:
            raise process.flood()
        is_signal = self._is_indirect and status in (128 + signal.SIGPROF, 128 + signal.SIGKILL)
        return 128 - status if status and is_signal else status

    def clear(self) -> None:
        self.log.write_bytes(b"")

    def output(self) -> str:
        return screening.ending(self.log).replace(f"{self.tree}/", "")


def refusals(confinement: Confinement | None, *texts: str) -> list[str]:
    """The sandbox does not tell what it refused, but the refused program usually does."""
    lines = (
        (line for text in texts for line in text.splitlines()) if confinement and confinement.sandbox else ()
    )
    return [f"sandbox {clip(line)}" for line in lines if any(words in line for words in REFUSALS)][:1]
