"""Confines a command and all that it starts, by the best mechanism that this machine has."""

import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Protocol

from couldfail.system import process, traits
from couldfail.system.sandbox import wrappers
from couldfail.system.sandbox.rules import Confinement

LANDLOCK, BUBBLEWRAP, SEATBELT = "Landlock", "bubblewrap", "Seatbelt"
_REMEDY = (
    "start couldfail outside any other sandbox, as Seatbelt cannot be nested"
    if SEATBELT in traits.SANDBOXES
    else "use Linux 5.13 or newer with Landlock, or install bubblewrap"
)
HOW_TO_GET_ONE = f"{_REMEDY}; `confine = false` runs it unconfined"

# What programs print when they are refused. Go's words are in lower case.
_READ_ONLY_DATABASE = "readonly database"
_REFUSED = {
    LANDLOCK: _READ_ONLY_DATABASE,  # the supervisor reports all others itself
    BUBBLEWRAP: f"{_READ_ONLY_DATABASE}|read-only file system|network is unreachable|connection refused"
    r"|failure in name resolution|\b(EROFS|ENETUNREACH|ECONNREFUSED|EAI_AGAIN)\b",
    SEATBELT: rf"{_READ_ONLY_DATABASE}|operation not permitted|\bEPERM\b",
}


class Sandbox(process.Starter, Protocol):
    """The confinement of one command, which may serve many runs."""

    is_closed: bool

    def end_run(self, *, keep_files: bool = False) -> list[str]:
        """Undo what was done outside, and return what was refused. `keep_files`: later runs need those made."""

    def learned(self) -> Confinement:
        """What a learning run was seen to do."""


def create(
    rules: Confinement,
    scratch: Path,
    sockets: set[int | str] | None = None,
    claim: Callable[[str], bool] = lambda name: True,
    mechanism: str | None = None,
) -> Sandbox:
    """Sandboxes that share a set of `sockets` may reach each other's servers. `claim` is asked before a fixed
    port or path is taken."""
    mechanism = mechanism or available()
    if mechanism == LANDLOCK:
        from couldfail.system.sandbox.supervisor import Supervisor

        return Supervisor(rules, scratch, set() if sockets is None else sockets, claim)
    assert mechanism, "nothing may start unconfined by accident"
    return wrappers.Wrapper(wrappers.seatbelt if mechanism == SEATBELT else wrappers.bubblewrap, rules)


@cache
def available() -> str | None:
    """The name of the mechanism that works here."""
    return next(filter(_works, _candidates()), None)


def _candidates() -> list[str]:
    if LANDLOCK not in traits.SANDBOXES:
        return list(traits.SANDBOXES)
    from couldfail.system.sandbox import landlock, seccomp

    if not landlock.version() or not seccomp.is_supported():
        return [BUBBLEWRAP]
    return [LANDLOCK, BUBBLEWRAP] if landlock.version() > 1 else [BUBBLEWRAP, LANDLOCK]


def _works(mechanism: str) -> bool:
    """Whether a command starts, and its write is refused. Containers often forbid one mechanism or the other."""
    try:
        with tempfile.NamedTemporaryFile() as file:
            box = create(Confinement(), Path(file.name).parent, mechanism=mechanism)
            done = process.run(
                ["/bin/sh", "-c", 'echo started; echo > "$0"', file.name], timeout=30, sandbox=box
            )
            return done.stdout == b"started\n" and not file.read()
    except OSError:
        return False


def refusal_in(text: str, mechanism: str) -> str | None:
    """The first line of a program's output which says that the sandbox refused it something."""
    words = re.compile(_REFUSED[mechanism], re.IGNORECASE)
    return next((line.strip() for line in text.splitlines() if words.search(line)), None)
