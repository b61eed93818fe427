"""Records what a tool call did, and binds each test run to the code that it ran on."""

from __future__ import annotations

import os
import re
from dataclasses import replace

from couldfail.agents.claims import commands
from couldfail.agents.claims.facts import Fact, TestRun
from couldfail.agents.clients.events import Shell, Tool
from couldfail.agents.clients.hooks import saved_output
from couldfail.agents.hooks.hook_call import HookCall
from couldfail.agents.record import fingerprints, privacy
from couldfail.system import repo_paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from couldfail.agents.hooks.hook_call import Answer
    from couldfail.agents.record.store import Entry


def after_tool(moment: HookCall) -> Answer:
    if moment.tool != "Bash":
        from couldfail.agents.claims.grading import facts_of

        if facts := list(facts_of(Tool(name=moment.tool), reads_logs=False)):
            stored = [privacy.stored(fact, moment.place) for fact in facts]
            moment.note("end", {"facts": stored}, moment.fingerprint(), moment.call)
        return None
    call, output = moment.hooks.shell(moment.payload)
    begun = next(
        iter(moment.store.entries(session=moment.session, kind="begin", call=moment.call or "")), None
    )
    record(moment, call, moment.call, begun, output)
    if (
        not moment.policy.is_quiet
        and call.state == "ended"
        and os.path.isdir(os.path.join(moment.place.data, "rules"))
    ):
        from couldfail.agents.hooks import advice

        return advice.after(moment, call)
    return None


def catch_up(moment: HookCall) -> None:
    """Record the end of calls that no hook saw end."""
    entries = moment.store.entries(session=moment.session)
    ended = {entry.call for entry in entries if entry.kind == "end"}
    running = {entry.call: entry for entry in entries if entry.kind == "running"}
    waiting = [e for e in entries if e.kind == "begin" and e.call not in ended and e.data["may_test"]]
    for begun in waiting[-20:]:
        output = running[begun.call].data["output"] if begun.call in running else None
        if call := moment.hooks.finished(
            moment.payload, str(begun.call), str(begun.data["transcript"]), output
        ):
            record(moment, call, begun.call, begun, None, is_late=True)


def record(
    moment: HookCall,
    call: Shell,
    name: str | None,
    begun: Entry | None,
    output: str | None,
    *,
    is_late: bool = False,
) -> None:
    facts = _understood(call, begun)
    run = next((fact for fact in facts if isinstance(fact, TestRun)), None)
    place = moment.place
    if run and (there := repo_paths.around(run.folder, place.data)) and there.common == place.common:
        place = there
    stored = [data for fact in facts if (data := privacy.stored(fact, place))]
    # A command that edits and then tests ran on what it left behind. Any other ran on what it found.
    is_bound = (
        begun and begun.tree == place.root and (is_late or not run or commands.tests_first(call.command))
    )
    state = fingerprints.take(place) if stored and not is_bound else None
    data = {"facts": stored, "status": call.exit_code}
    if call.state == "running":
        moment.store.add(
            moment.client, moment.session, place.root, "running", data | {"output": output}, state, name
        )
    else:
        moment.store.add(moment.client, moment.session, place.root, "end", data, state, name)


def _understood(call: Shell, begun: Entry | None) -> list[Fact]:
    """Where the output went to a file, the results are read from there."""
    facts = commands.understand(call, reads_logs=False)
    run = next((fact for fact in facts if isinstance(fact, TestRun)), None)
    if run and run.log and run.passed is None and call.state == "ended" and begun:
        named = re.findall(rf"[\w/.~-]*{re.escape(run.log)}", call.command)
        for file in (os.path.join(run.folder, os.path.expanduser(path)) for path in named[:1]):
            if os.path.isfile(file) and os.path.getmtime(file) >= begun.time - 1 and ">>" not in call.command:
                return commands.understand(replace(call, output=saved_output(file)), reads_logs=False)
    return facts
