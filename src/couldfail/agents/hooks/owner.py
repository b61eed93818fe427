"""The commands that only a person may run."""

import os
from collections.abc import Sequence

from couldfail.core.clients import CLIENTS
from couldfail.core.errors import UserError

_IN_AN_AGENT = [name for client in CLIENTS for name in client.session_variables]
_IN_AN_IDE_TOO = [name for client in CLIENTS for name in client.terminal_variables]
_COMMANDS = (
    "install",
    "uninstall",
    "review",
    "hook",
    "challenge",
    "done pin",
    "done approve",
    "rules promote",
    "rules retire",
)
_FLAGS = ("--accept", "--approved-by", "--reveal", "--prune")


def in_an_agent() -> str | None:
    """Return the environment variable that shows this to be an agent's shell, if one is set."""
    names = _IN_AN_AGENT if os.isatty(0) else [*_IN_AN_AGENT, *_IN_AN_IDE_TOO]
    return next((name for name in names if os.environ.get(name)), None)


def _asks_for_help(args: Sequence[str]) -> bool:
    """Straight after another option, `-h` may be that option's value. After `--`, it is an argument."""
    for before, word in zip(("", *args), args, strict=False):
        if word == "--":
            break
        if word in ("-h", "--help") and not before.startswith("-"):
            return True
    return False


def owner_only_action(args: Sequence[str]) -> str | None:
    """Return the command or flag that only a person may run, if there is one. In doubt, return it."""
    words = [word for word in args if word != "--"]
    if words[:1] == ["run"] or _asks_for_help(args):  # the words after `run` are another program's
        return None
    flag = next((flag for flag in _FLAGS if any(word.partition("=")[0] == flag for word in words)), None)
    if flag:
        return f"{words[0]} {flag}"
    return next((command for command in _COMMANDS if f"{' '.join(words)} ".startswith(f"{command} ")), None)


def require_a_person(args: Sequence[str]) -> None:
    if (variable := in_an_agent()) and (act := owner_only_action(args)):
        raise UserError(
            "in-agent",
            f"`couldfail {act}` is the owner's to run, and this is an agent's session ({variable} is set); "
            "run it in a terminal of your own",
        )
