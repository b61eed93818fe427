"""An agent's hooks, and what goes with them. Every command loads this module, so its imports are lazy."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from couldfail.agents import clients
from couldfail.agents.hooks import owner

if TYPE_CHECKING:
    from couldfail.agents.hooks.doctor import Diagnosis

CLIENTS = clients.NAMES


def refuse_if_only_for_the_owner(args: Sequence[str]) -> None:
    """Raise UserError if an agent is running a command line that only a person may run."""
    owner.require_a_person(args)


def answer(client: str, data: str | None) -> None:
    """Answer one hook call, from standard input to standard output."""
    from couldfail.agents.hooks import hook

    hook.main([client, *(["--data", data] if data else [])])


def run_and_record(argv: Sequence[str]) -> int:
    """Run a test command on the user's terminal, record it, and return its exit status."""
    from couldfail.agents.hooks import running

    return running.run(argv)


def diagnose() -> Diagnosis:
    """Find out whether the hooks fire and the freeze holds in this repository."""
    from couldfail.agents.hooks import doctor
    from couldfail.system import repo_paths

    return doctor.diagnose(repo_paths.here())
