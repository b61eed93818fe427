"""Asks git a question from a hook, for which importing `subprocess` takes longer than most answers."""

import os

_KEPT = ("GIT_CONFIG", "GIT_EXEC_PATH")
_SETTINGS = ("-c", "core.fsmonitor=false", "-c", "core.ignoreStat=false", "-c", "core.trustctime=true")


def ask(root: str, *args: str) -> bytes | None:
    """What git prints, or None when it fails. It writes nothing, not even a fresher index."""
    env = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith(_KEPT)}
    reading, writing = os.pipe()
    with open(reading, "rb") as stream:
        try:
            pid = os.posix_spawnp(
                "git",
                ["git", "--no-optional-locks", "--literal-pathspecs", *_SETTINGS, "-C", root, *args],
                env,
                file_actions=[
                    (os.POSIX_SPAWN_DUP2, writing, 1),
                    (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
                ],
            )
        finally:
            os.close(writing)
        output = stream.read()
    return None if os.waitpid(pid, 0)[1] else output


def fields(root: str, *args: str) -> list[str]:
    """The NUL-ended fields of an answer."""
    return os.fsdecode(ask(root, *args) or b"").split("\0")[:-1]


def branch(root: str) -> str:
    """The branch that is checked out, or nothing."""
    return os.fsdecode(ask(root, "symbolic-ref", "--quiet", "--short", "HEAD") or b"").strip()
