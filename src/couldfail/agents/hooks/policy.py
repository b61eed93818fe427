"""What the user chose for a repository. It is kept outside it, and shared by its worktrees."""

from __future__ import annotations

import json
import os

from couldfail.core.errors import UserError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VERSION = 1
MODES = ("observe", "warn", "enforce")
NAME = "policy.json"
SETTLE_SECONDS = 120
HOOK_SECONDS = 600  # the client's limit for the Stop hook


class Policy:
    """A plain class, as a hook has no time to import `dataclasses`."""

    def __init__(self) -> None:
        self.version = VERSION
        self.mode = "observe"
        self.settle = False
        self.settle_on = "claim"  # or "change": every Stop that follows one
        self.settle_with = "tests"  # or "check"
        self.settle_seconds: float = SETTLE_SECONDS
        self.settle_network = False
        self.require = "green"  # or "proven": the agent is also sent back on the warnings that it can fix
        self.team: dict[str, Any] = {}  # the committed choices, as the last install found them
        self.suites: list[dict[str, Any]] = []  # how to run the tests, as fixed at install
        self.freeze = False
        self.sandbox = False
        self.protected: list[str] = []
        self.thawed: list[str] = []
        self.hidden: list[str] = []  # folders of held-out tests
        self.installs: list[dict[str, Any]] = []  # a client, a file, and what was added to that
        self.skills: list[dict[str, Any]] = []  # a client, and the skill's file
        self.removals: list[dict[str, Any]] = []  # the same, of an install or uninstall that has not finished

    @property
    def is_quiet(self) -> bool:
        return self.mode == "observe"

    @property
    def protects_hooks(self) -> bool:
        """Whether the agent is kept from switching the hooks off."""
        return self.freeze or not self.is_quiet


def load(folder: str) -> Policy:
    policy, file = Policy(), os.path.join(folder, NAME)
    try:
        with open(file, "rb") as stream:
            stored = json.load(stream)
        problem = "is from a later couldfail; upgrade this one" if stored["version"] > VERSION else None
        if not problem and (stored["mode"] not in MODES or not isinstance(stored["freeze"], bool)):
            raise ValueError("its mode or its freeze has no valid value")
    except (FileNotFoundError, NotADirectoryError):
        return policy
    except OSError as error:
        problem = f"cannot be read ({error.strerror})"
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        problem = f"is damaged ({error}); remove it and install again"
    if problem:
        raise UserError("bad-policy", f"{file} {problem}")
    vars(policy).update(stored)
    return policy


def save(folder: str, policy: Policy) -> None:
    from pathlib import Path

    from couldfail.system.state import write_atomically

    write_atomically(Path(folder, NAME), json.dumps(vars(policy), indent=2).encode())
