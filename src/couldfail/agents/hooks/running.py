"""Runs a command for `couldfail run`, and records it or leaves a line for the hook to record."""

import contextlib
import os
import secrets
import shlex
import sqlite3
import sys
from collections.abc import Sequence

from couldfail.agents.claims import results
from couldfail.agents.clients.events import Shell
from couldfail.agents.clients.hooks import HookEvent
from couldfail.agents.hooks import owner, policy, recording
from couldfail.agents.hooks.hook_call import HookCall
from couldfail.core.errors import UserError
from couldfail.core.redaction import safe
from couldfail.system import process, repo_paths

KEPT_BYTES = 8 * 1024 * 1024  # of the output's end
_UNRECORDABLE = (OSError, sqlite3.Error, UserError)


def run(argv: Sequence[str]) -> int:
    call, hook = secrets.token_hex(8), None
    with contextlib.suppress(*_UNRECORDABLE):
        hook = _begin(call)
    output = bytearray()

    def see(data: bytes) -> None:
        output.extend(data)
        del output[:-KEPT_BYTES]

    try:
        status = process.relay(argv, see)
    except OSError as error:
        status = 127 if isinstance(error, FileNotFoundError) else 126
        print(safe(f"couldfail: {argv[0]!r} cannot be run: {error.strerror}"), file=sys.stderr)
    text = output.decode(errors="replace")
    shown = results.read(text)
    counts = "" if shown.passed is None else f" passed={shown.passed} failed={shown.failed or 0}"
    line = f"{results.RECORDED} status={status}{counts}"
    with contextlib.suppress(OSError):  # on stderr, it outlasts a pipe and a redirection
        os.write(2, (b"" if text[-1:] in ("", "\n") else b"\n") + f"{line}\n".encode())
    if hook:
        command = f"couldfail run -- {shlex.join(argv)}"
        ended = Shell(command=command, cwd=os.getcwd(), output=f"{line}\n{text}", exit_code=status)
        with contextlib.suppress(*_UNRECORDABLE):
            begun = next(iter(hook.history(kind="begin", call=call)), None)
            recording.record(hook, ended, call, begun, None)
            hook.close()
    return status


def _begin(call: str) -> HookCall | None:
    if not (repo := repo_paths.around(os.getcwd())):
        return None
    event = HookEvent("before_tool", {}, session_id="", cwd=os.getcwd())
    hook = HookCall("", event, repo, policy.load(repo.folder))
    if owner.in_an_agent() and hook.policy.installs:
        return None
    hook.record("begin", {"transcript": None, "may_test": False}, hook.fingerprint(), call)
    return hook
