"""`couldfail hook CLIENT`. An error of ours never disturbs the agent: it is logged, and the exit code is 0.

This runs on every tool call, so each handler is imported only when its event comes.
"""

from __future__ import annotations

import json
import os
import sys

from couldfail.agents.claims.quick_scan import may_test, only_reads
from couldfail.agents.clients import NAMES
from couldfail.agents.clients.hooks import PREFIX, Decision, HookEvent, protocol_for, sender
from couldfail.agents.hooks import policy
from couldfail.agents.hooks.hook_call import HookCall
from couldfail.core import limits
from couldfail.core.errors import UserError
from couldfail.system import repo_paths
from couldfail.system.repo_paths import RepoPaths


def main(args: list[str]) -> None:
    data = args[2] if args[1:2] == ["--data"] and args[2:] else None
    event = repo = None
    try:
        if not args or args[0] not in NAMES:
            print(f"couldfail: name the client: couldfail hook {'|'.join(NAMES)}", file=sys.stderr)
            return
        try:
            protocol_for(args[0])
        except UserError as error:
            print(f"couldfail: {error}", file=sys.stderr)
            return
        payload = json.loads(_read_payload())
        client = sender(args[0], payload)
        event = protocol_for(client).parse(payload)
        if event and (repo := _find_repo(event, data)) and not _is_repeat(event, repo):
            _respond(client, event, repo)
    except BaseException as error:
        _log_fault(repo.folder if repo else data or repo_paths.data_folder(), error)
    if event and event.needs_an_answer:
        print("{}", flush=True)


def _read_payload() -> str:
    data = sys.stdin.buffer.read(limits.PAYLOAD_BYTES + 1)
    if len(data) > limits.PAYLOAD_BYTES:
        while sys.stdin.buffer.read(limits.MB):  # or the client would see a broken pipe
            pass
        raise UserError(
            "past-limit", f"the payload is above the limit of {limits.size(limits.PAYLOAD_BYTES)}"
        )
    return data.decode(errors="replace").removeprefix("\ufeff")


def _find_repo(event: HookEvent, data: str | None) -> RepoPaths | None:
    """An agent that has left its project's folder is still at work on that project."""
    return repo_paths.around(event.cwd, data) or repo_paths.around(event.project_folder or os.getcwd(), data)


def _is_repeat(event: HookEvent, repo: RepoPaths) -> bool:
    if not event.key:
        return False
    from couldfail.agents.hooks import repeats

    return repeats.is_repeat(repo.folder, event.key)


def _respond(client: str, event: HookEvent, repo: RepoPaths) -> None:
    try:
        hook = HookCall(client, event, repo, policy.load(repo.folder))
    except UserError as error:
        if event.kind in ("session_start", "stop"):  # not on each tool call, which would flood the user
            warning = f"The hooks are off, so nothing is recorded, gated or frozen: {error}"
            _print_answer(client, event, Decision("tell_user", warning), repo)
        raise
    if decision := _decide_despite_damage(hook):
        _print_answer(client, event, decision, repo)
    if hook.record_error:
        _log_fault(repo.folder, hook.record_error)
    hook.close()


def _print_answer(client: str, event: HookEvent, decision: Decision, repo: RepoPaths) -> None:
    from couldfail.core import redaction

    redaction.values.known().look_in(repo.root)
    answer = protocol_for(client).render(event, Decision(decision.action, PREFIX + decision.text))
    print(json.dumps(redaction.in_data(answer, redaction.safe)), flush=True)
    event.needs_an_answer = False


def _log_fault(folder: str, error: BaseException) -> None:
    from couldfail.agents.hooks import faults

    faults.log(folder, error)


def _decide_despite_damage(hook: HookCall) -> Decision | None:
    """When the record proves unreadable halfway, start again without it."""
    try:
        return _decide(hook)
    except Exception as error:
        from couldfail.agents.record.store import Unreadable

        if not isinstance(error, Unreadable):
            raise
        _log_fault(hook.repo.folder, error)
    return _decide(hook)


def _decide(hook: HookCall) -> Decision | None:
    event = hook.event
    if event.kind == "before_tool":
        return _before_tool(hook)
    if event.kind == "after_tool":
        if event.command and only_reads(event.command):
            return None
        from couldfail.agents.hooks import recording

        return recording.after_tool(hook)
    if event.kind in ("session_start", "prompt"):
        from couldfail.agents.hooks import turns

        return turns.begin(hook)
    if event.kind == "stop":
        from couldfail.agents.hooks import gate

        return gate.at_stop(hook)
    if event.kind == "config_change" and hook.policy.protects_hooks:
        from couldfail.agents.hooks import tampering

        return tampering.at_config_change(hook)
    return None


def _before_tool(hook: HookCall) -> Decision | None:
    event, reason = hook.event, None
    is_reader = bool(event.command) and only_reads(event.command)
    if (hook.policy.freeze and hook.policy.hidden) or os.path.isdir(hook.repo.challenges):
        from couldfail.agents.hooks import held_out_guard

        reason = held_out_guard.refusal(hook)
    if not reason and not is_reader and hook.policy.protects_hooks:
        from couldfail.agents.hooks import refusals

        reason = refusals.refusal(hook)
    if reason:
        return Decision("deny", reason)
    if event.command and not is_reader:
        facts = {"transcript": event.transcript, "may_test": may_test(event.command)}
        hook.record("begin", facts, hook.fingerprint(), event.call_id)
    return None
