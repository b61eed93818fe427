"""Finds the parts of a check's shell command that can fail, and those whose exit status is lost."""

import re

from couldfail.languages import shell

CHECK_LIKE = re.compile(r"(?i)(?<![a-z])(check|verif|accept|smoke|test|spec|e2e|assert|validat|lint)")
_NEVER_JUDGE = frozenset(
    """: true echo printf cat head tail tee less more sort uniq wc tr cut sleep cd export set pwd date yes touch mkdir
    source . trap wait""".split()  # noqa: SIM905
)
_EMPTY_SCRIPT = re.compile(
    r"\s*(pass|print\([^()]*\)|console\.log\([^()]*\)|(sys\.|process\.)?exit\(0?\))?;?\s*"
)


def _judges(command: shell.Command) -> bool:
    argv = shell.unwrap(command.argv)
    if not argv or command.inner:
        return False
    name = shell.program(argv[0])
    if name in ("test", "[", "[["):
        words = [word for word in argv[1:] if word not in ("]", "]]")]
        is_constant = not any(word[:1] == "-" and len(word) == 2 for word in words) and not re.search(
            "[$`]", command.text
        )
        return not is_constant
    is_empty = argv[1:2] in (("-c",), ("-e",)) and argv[2:] and _EMPTY_SCRIPT.fullmatch(argv[2])
    return name not in _NEVER_JUDGE and argv not in (("exit",), ("exit", "0"), ("ls",)) and not is_empty


def can_fail(script: shell.Script) -> bool:
    return not script.is_sound or any(
        _judges(command)
        and (
            (fate := script.fate(command)).outcome in ("reaches", "unknown")
            or not fate.certain
            or fate.cause == "negated"
        )
        for command in script.commands
    )


def masked(script: shell.Script) -> list[tuple[shell.Command, shell.FailureFate]]:
    """The commands whose failure would be hidden. Set-up steps are left out if another command can fail."""
    fates = [(command, script.fate(command)) for command in script.commands if _judges(command)]
    lost = [
        (c, fate)
        for c, fate in fates
        if fate.outcome == "masked" and fate.certain and fate.cause != "negated"
    ]
    if not can_fail(script):
        return lost
    return [(c, fate) for c, fate in lost if fate.cause not in ("condition", "background") and _is_a_check(c)]


def _is_a_check(command: shell.Command) -> bool:
    argv = shell.unwrap(command.argv)
    return bool(shell.recognise(argv)) or (argv[0] not in ("test", "[") and bool(CHECK_LIKE.search(argv[0])))
