"""`couldfail hook CLIENT`. A fault of ours never disturbs the agent: it is logged, and the exit code is 0."""

from __future__ import annotations

import json
import os
import sys

from couldfail.agents.claims.quick_scan import may_test, only_reads
from couldfail.agents.clients import NAMES
from couldfail.agents.hooks.hook_call import HookCall
from couldfail.core import limits
from couldfail.system import private, repo_paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from couldfail.agents.hooks.hook_call import Answer

FAULTS = "faults.log"
_LARGEST_FAULTS = 256 * 1024


def main(args: list[str]) -> None:
    data, hook = args[2] if args[1:2] == ["--data"] and args[2:] else None, None
    try:
        if not args or args[0] not in NAMES:
            print(f"couldfail: name the client: couldfail hook {'|'.join(NAMES)}", file=sys.stderr)
            return
        payload = json.loads(_input())
        # An agent that has wandered out of its project is still at work on it.
        folders = (payload.get("cwd") or os.getcwd(), os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd())
        if repo := repo_paths.around(folders[0], data) or repo_paths.around(folders[1], data):
            hook = HookCall(args[0], payload, repo)
            if answer := _handle_despite_damage(hook):
                print(json.dumps(_fit_to_show(answer, repo.root)), flush=True)
            if hook.trouble:
                log_fault(repo.folder, hook.trouble)
            hook.close()
    except BaseException as error:
        log_fault(hook.repo.folder if hook else data or repo_paths.data_folder(), error)


def _fit_to_show(answer: Answer, root: str) -> object:
    from couldfail.core import redaction

    redaction.values.known().look_in(root)
    return redaction.in_data(answer, redaction.safe)


def _input() -> str:
    data = sys.stdin.buffer.read(limits.PAYLOAD_BYTES + 1)
    if len(data) > limits.PAYLOAD_BYTES:
        from couldfail.core.errors import UserError

        while sys.stdin.buffer.read(limits.MB):  # or the client would see a broken pipe
            pass
        raise UserError(
            "past-limit", f"the payload is above the limit of {limits.size(limits.PAYLOAD_BYTES)}"
        )
    return data.decode(errors="replace")


def _handle_despite_damage(hook: HookCall) -> Answer:
    """When the record fails halfway, start again without it."""
    try:
        return _handle(hook)
    except Exception as error:
        from couldfail.agents.record.store import Unreadable

        if not isinstance(error, Unreadable):
            raise
        log_fault(hook.repo.folder, error)
    return _handle(hook)


def _handle(hook: HookCall) -> Answer:
    if hook.event == "PreToolUse":
        return _before_tool(hook)
    if hook.event in ("PostToolUse", "PostToolUseFailure"):
        if hook.command and only_reads(hook.command):
            return None
        from couldfail.agents.hooks import recording

        return recording.after_tool(hook)
    if hook.event in ("SessionStart", "UserPromptSubmit"):
        from couldfail.agents.hooks import turns

        return turns.begin(hook)
    if hook.event == "Stop":
        from couldfail.agents.hooks import gate

        return gate.at_stop(hook)
    if hook.event == "ConfigChange" and hook.policy.guards_itself:
        from couldfail.agents.hooks import tampering

        return tampering.at_config_change(hook)
    return None


def _before_tool(hook: HookCall) -> Answer:
    is_reader = bool(hook.command) and only_reads(hook.command)
    policy, reason = hook.policy, None
    if policy.freeze and policy.hidden:
        from couldfail.agents.hooks import held_out_guard

        reason = held_out_guard.refusal(hook)
    if not reason and not is_reader and policy.guards_itself:
        from couldfail.agents.hooks import refusals

        reason = refusals.refusal(hook)
    if reason:
        return hook.answer(permissionDecision="deny", permissionDecisionReason=f"couldfail: {reason}")
    if hook.command and not is_reader:
        facts = {"transcript": hook.payload.get("transcript_path"), "may_test": may_test(hook.command)}
        hook.record("begin", facts, hook.fingerprint(), hook.call_id)
    return None


def log_fault(folder: str, error: BaseException) -> None:
    """Its type and place. Only our own errors and the system's keep their text: others may quote a payload."""
    import contextlib
    import sqlite3
    import time
    import traceback

    from couldfail.core.errors import UserError
    from couldfail.core.redaction import redact

    frames = traceback.extract_tb(error.__traceback__)[-3:]
    where = " < ".join(f"{os.path.basename(frame.filename)}:{frame.lineno}" for frame in reversed(frames))
    text = error.strerror if isinstance(error, OSError) else None
    text = str(error) if isinstance(error, UserError | sqlite3.Error) else text
    file = os.path.join(folder, FAULTS)
    with contextlib.suppress(OSError, ValueError):
        private.make_folder(folder)
        is_full = os.path.exists(file) and os.path.getsize(file) > _LARGEST_FAULTS
        with open(file, "w" if is_full else "a", opener=private.opener) as stream:
            print(
                time.strftime("%Y-%m-%d %H:%M:%S"),
                type(error).__name__,
                ascii(redact(text or "")),
                where,
                file=stream,
            )
