"""A first look at a command, with no parser and no imports: hooks make one for every tool call."""

_READERS = frozenset(
    """[ awk basename bat cat cd cmp column cut date df diff dirname du echo egrep fd file find grep head id jq less
    ls lsof nl printf ps pwd readlink realpath rg sed sleep sort stat tail test tr tree true type uname uniq wc
    which whoami""".split()  # noqa: SIM905
)
_GIT = frozenset(
    {"status", "diff", "log", "show", "blame", "grep", "rev-parse", "ls-files", "rev-list", "fetch"}
)
_DISCARDS = ("2>&1", "2>/dev/null", "2> /dev/null", ">/dev/null", "> /dev/null")
_WRITING_FLAGS = {"sed": ("-i", "--in", "-Ei", "-ni", "-ri"), "awk": ("-i",), "find": ("-exec", "-delete", "-ok"),
                  "fd": ("-x", "-X", "--exec"), "sort": ("-o",)}  # fmt: skip


def _unquoted(command: str) -> str | None:
    """The command without its quoted parts. None: one of them runs something."""
    kept: list[str] = []
    start = 0
    while True:
        opening = min(
            (at for at in (command.find("'", start), command.find('"', start)) if at >= 0), default=-1
        )
        if opening < 0:
            return "".join([*kept, command[start:]])
        closing = command.find(command[opening], opening + 1)
        inside = command[opening:closing]
        if (
            closing < 0
            or command[opening - 1 : opening] == "\\"
            or inside.endswith("\\")
            or "system(" in inside
        ):
            return None
        if inside[0] == '"' and ("$(" in inside or "`" in inside):
            return None
        kept += [command[start:opening], "_"]
        start = closing + 1


def only_reads(command: str) -> bool:
    """True only when it is certain that the command neither writes a file nor runs a test."""
    text = _unquoted(command)
    if text is None:
        return False
    for discard in _DISCARDS:
        text = text.replace(discard, " ")
    if any(sign in text for sign in (">", "(", "`", "<<")):
        return False
    for sign in "|&;":
        text = text.replace(sign, "\n")
    for name, *words in filter(None, map(str.split, text.split("\n"))):
        if name == "git":
            words = words[2:] if words[:1] == ["-C"] else words
            if not words or words[0] not in _GIT:
                return False
        elif name not in _READERS or any(word.startswith(_WRITING_FLAGS.get(name, ())) for word in words):
            return False
    return True


def may_test(command: str) -> bool:
    """A guess, for a command whose end was never seen."""
    return any(word in command for word in ("test", "jest", "mocha", "tox", "nox", "spec"))
