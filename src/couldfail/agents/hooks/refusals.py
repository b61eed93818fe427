"""What an agent may not do: switch off what watches it, act as the owner, or alter what is frozen."""

from __future__ import annotations

import os
import re

from couldfail.agents.claims import quick_scan
from couldfail.agents.hooks.hook_call import HookCall

TYPE_CHECKING = False
if TYPE_CHECKING:
    from couldfail.agents.clients.hooks import Proposal

_SETTINGS = re.compile(r"\.claude/settings(\.local)?\.json|\.codex/(hooks\.json|config\.toml)")
_FOR_THE_USER = "Only the user may do that, from a terminal of their own. Tell them what you need."


def refusal(hook: HookCall) -> str | None:
    if hook.command and not _may_matter(hook):
        return None
    reason, proposals = _proposals(hook)
    if reason := reason or _on_the_gate(hook, proposals):
        hook.record_refusal("the gate")
        return f"{reason} {_FOR_THE_USER}"
    if hook.policy.freeze and proposals:
        from couldfail.agents.hooks.freeze import edits

        if reason := edits.refusal(hook, proposals):
            hook.record_refusal(reason.partition(" is frozen")[0])
    return reason


def _may_matter(hook: HookCall) -> bool:
    unquoted = re.sub(r"""['"\\]""", "", hook.command)
    names_ours = any(name in unquoted for name in ("couldfail", ".claude", ".codex", hook.repo.data))
    return names_ours or quick_scan.may_name_a_written_file(hook.command)


def _proposals(hook: HookCall) -> tuple[str | None, list[Proposal]]:
    if not hook.command:
        return None, list(hook.hooks.proposals(hook.payload))
    from couldfail.agents.hooks import owner
    from couldfail.agents.hooks.freeze import commands
    from couldfail.languages import shell

    script = shell.parse(hook.command)
    for command in script.commands:
        argv = shell.unwrap(command.argv)
        name = shell.program(argv[0]) if argv else ""
        if name == "couldfail" and (act := owner.owner_only_action(argv[1:])):
            return f"`couldfail {act}` is the owner's to run.", []
        is_script = name in ("python", "node", "ruby", "perl", "sqlite3")
        text = " ".join([*argv, *(redirect.body or "" for redirect in command.redirects)])
        if is_script and (
            hook.repo.data in text or (_SETTINGS.search(text) and re.search(r"write|dump", text))
        ):
            return "This would change the settings of the hooks that watch this session.", []
    return None, list(commands.proposals(script, hook.cwd))


def _on_the_gate(hook: HookCall, proposals: list[Proposal]) -> str | None:
    data = os.path.realpath(hook.repo.data)
    own = [data, *(os.path.realpath(install["file"]) for install in hook.policy.installs)]
    for proposal in proposals:
        path = os.path.realpath(proposal.path)
        holds_ours = any(f"{file}/".startswith(f"{path}/") for file in own)
        if holds_ours or path.startswith(f"{data}/") or _SETTINGS.search(proposal.path):
            return "This would change the settings of the hooks that watch this session."
    return None
