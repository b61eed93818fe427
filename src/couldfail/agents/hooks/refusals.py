"""What an agent may not do: switch off what watches it, act as the owner, or alter what is frozen."""

from __future__ import annotations

import os
import re

from couldfail.agents.claims import quick_scan
from couldfail.agents.hooks.hook_call import HookCall
from couldfail.core import clients
from couldfail.core.own_files import TEAM_RULES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from couldfail.agents.clients.tool_calls import ProposedEdit

_SETTINGS = clients.settings_paths()
_OWN_RULES = "This would change the team's rules for agents."
_FOR_THE_USER = "Only the user may do that, from a terminal of their own. Tell them what you need."


def refusal(hook: HookCall) -> str | None:
    """Return why the tool call must not run, or None if it may."""
    if hook.event.command and not _may_matter(hook):
        return None
    reason, proposals = _proposals(hook)
    if reason := reason or _change_to_hooks(hook, proposals):
        hook.record_refusal("the gate")
        return f"{reason} {_FOR_THE_USER}"
    if hook.policy.freeze and proposals:
        from couldfail.agents.hooks.freeze import edits

        if reason := edits.refusal(hook, proposals):
            hook.record_refusal(reason.partition(" is frozen")[0])
    return reason


def _names_settings(text: str) -> bool:
    return any(path in text for path in _SETTINGS)


def _may_matter(hook: HookCall) -> bool:
    """False when the command cannot be refused, so that the shell parser need not be loaded."""
    unquoted = re.sub(r"""['"\\]""", "", hook.event.command)
    names_ours = any(name in unquoted for name in ("couldfail", *clients.folders(), hook.repo.data))
    return names_ours or quick_scan.may_name_a_written_file(hook.event.command)


def _proposals(hook: HookCall) -> tuple[str | None, list[ProposedEdit]]:
    """Return a reason to refuse the call outright, or else the edits that it would make."""
    if not hook.event.command:
        return None, list(hook.tool_calls.proposed_edits(hook.event))
    from couldfail.agents.hooks import owner
    from couldfail.agents.hooks.freeze import commands
    from couldfail.languages import shell

    script = shell.parse(hook.event.command)
    for command in script.commands:
        argv = shell.unwrap(command.argv)
        name = shell.program(argv[0]) if argv else ""
        if name == "couldfail" and (act := owner.owner_only_action(argv[1:])):
            return f"`couldfail {act}` is the owner's to run.", []
        is_script = name in ("python", "node", "ruby", "perl", "sqlite3")
        text = " ".join([*argv, *(redirect.body or "" for redirect in command.redirects)])
        if is_script and (
            hook.repo.data in text or (_names_settings(text) and re.search(r"write|dump", text))
        ):
            return "This would change the settings of the hooks that watch this session.", []
        if is_script and TEAM_RULES in text and re.search(r"write|dump", text):
            return _OWN_RULES, []
    return None, list(commands.proposals(script, hook.event.cwd))


def _change_to_hooks(hook: HookCall, proposals: list[ProposedEdit]) -> str | None:
    data = os.path.realpath(hook.repo.data)
    own = [data, *(os.path.realpath(install["file"]) for install in hook.policy.installs)]
    for proposal in proposals:
        path = os.path.realpath(proposal.path)
        holds_ours = any(f"{file}/".startswith(f"{path}/") for file in own)
        if holds_ours or path.startswith(f"{data}/") or _names_settings(proposal.path):
            return "This would change the settings of the hooks that watch this session."
        if hook.repo.relative(path) == TEAM_RULES:
            return _OWN_RULES
    return None
