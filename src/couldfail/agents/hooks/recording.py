"""Records what a tool call did, and binds each test run to the code that it ran on."""

import os
import re
from dataclasses import replace

from couldfail.agents.claims import commands
from couldfail.agents.claims.facts import Fact, TestRun
from couldfail.agents.clients.events import Shell, Tool
from couldfail.agents.clients.hooks import Decision
from couldfail.agents.clients.tool_calls import saved_output
from couldfail.agents.hooks.hook_call import HookCall
from couldfail.agents.record import fingerprints, privacy
from couldfail.agents.record.store import StoredEvent
from couldfail.core.own_files import SESSION_RULES
from couldfail.system import repo_paths


def after_tool(hook: HookCall) -> Decision | None:
    if not hook.event.command:
        from couldfail.agents.claims.grading import facts_of

        if facts := list(facts_of(Tool(name=hook.event.tool), reads_logs=False)):
            stored = [privacy.stored(fact, hook.repo) for fact in facts]
            hook.record("end", {"facts": stored}, hook.fingerprint(), hook.event.call_id)
        return None
    call, output_file = hook.tool_calls.shell_result(hook.event)
    if prefix := hook.event.call_id_prefix:
        starts = reversed(hook.store.entries(session=hook.event.session_id, kind="begin"))
        hook.event.call_id = next(
            (e.call for e in starts if str(e.call).startswith(prefix)), hook.event.call_id
        )
    begun = next(
        iter(hook.store.entries(session=hook.event.session_id, kind="begin", call=hook.event.call_id or "")),
        None,
    )
    record(hook, call, hook.event.call_id, begun, output_file)
    rules = (os.path.join(hook.repo.data, "rules"), os.path.join(hook.repo.folder, SESSION_RULES))
    if not hook.policy.is_quiet and call.state == "ended" and any(map(os.path.exists, rules)):
        from couldfail.agents.hooks import advice

        return advice.after(hook, call)
    return None


def catch_up(hook: HookCall) -> None:
    """Record the results of commands whose end no hook reported, such as those in the background."""
    entries = hook.store.entries(session=hook.event.session_id)
    ended = {entry.call for entry in entries if entry.kind == "end"}
    running = {entry.call: entry for entry in entries if entry.kind == "running"}
    waiting = [e for e in entries if e.kind == "begin" and e.call not in ended and e.data["may_test"]]
    for begun in waiting[-20:]:
        output_file = running[begun.call].data["output"] if begun.call in running else None
        if call := hook.tool_calls.late_result(
            hook.event, str(begun.call), str(begun.data["transcript"]), output_file
        ):
            record(hook, call, begun.call, begun, None, is_late=True)


def record(
    hook: HookCall,
    call: Shell,
    call_id: str | None,
    begun: StoredEvent | None,
    output_file: str | None,
    *,
    is_late: bool = False,
) -> None:
    """Record a shell call. `begun` is the event of its start, if a hook saw that."""
    facts = _facts_of_call(call, begun)
    run = next((fact for fact in facts if isinstance(fact, TestRun)), None)
    repo = hook.repo
    if run and (there := repo_paths.around(run.folder, repo.data)) and there.common == repo.common:
        repo = there
    stored = [data for fact in facts if (data := privacy.stored(fact, repo))]
    # A command that edits and then tests ran on what it left behind. Any other ran on what it found.
    ran_on_earlier_code = (
        begun and begun.tree == repo.root and (is_late or not run or commands.tests_first(call.command))
    )
    state = fingerprints.take(repo) if stored and not ran_on_earlier_code else None
    data = {"facts": stored, "status": call.exit_code}
    if call.state == "running":
        hook.store.add(
            hook.client,
            hook.event.session_id,
            repo.root,
            "running",
            data | {"output": output_file},
            state,
            call_id,
        )
    else:
        hook.store.add(hook.client, hook.event.session_id, repo.root, "end", data, state, call_id)


def _facts_of_call(call: Shell, begun: StoredEvent | None) -> list[Fact]:
    """Return a call's facts. If its output was redirected to a file, the test results are read from there."""
    facts = commands.understand(call, reads_logs=False)
    run = next((fact for fact in facts if isinstance(fact, TestRun)), None)
    if run and run.log and run.passed is None and call.state == "ended" and begun:
        named = re.findall(rf"[\w/.~-]*{re.escape(run.log)}", call.command)
        for file in (os.path.join(run.folder, os.path.expanduser(path)) for path in named[:1]):
            if os.path.isfile(file) and os.path.getmtime(file) >= begun.time - 1 and ">>" not in call.command:
                return commands.understand(replace(call, output=saved_output(file)), reads_logs=False)
    return facts
