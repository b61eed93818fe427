"""Notices what got past the hook before each tool: altered frozen files, and hooks that were switched off."""

from collections.abc import Iterator

from couldfail.agents.clients.hooks import Decision
from couldfail.agents.hooks import hook_settings
from couldfail.agents.hooks.freeze.baseline import Baseline
from couldfail.agents.hooks.hook_call import HookCall
from couldfail.agents.hooks.session_state import Objection
from couldfail.agents.record.fingerprints import Fingerprint
from couldfail.core.words import some


def at_config_change(hook: HookCall) -> Decision | None:
    """Block new settings that lack our hooks, so that the session keeps those that it had."""
    if not (faults := hook_settings.faults(hook.repo, hook.policy, hook.client)):
        return None
    hook.record_refusal("the gate")
    return Decision("block", f"{faults[0]}; the user can run `couldfail uninstall`.")


def at_stop(hook: HookCall, now: Fingerprint) -> Iterator[Objection]:
    if faults := hook_settings.faults(hook.repo, hook.policy, hook.client):
        yield Objection(f"The gate will be off in the next session: {faults[0]}.", ["Tell the user so."])
    if not hook.policy.freeze:
        return
    told = {
        text
        for e in hook.history(kind="stop")
        if e.data["action"] != "block"
        for text in e.data["objections"]
    }
    if violations := Baseline(hook).violations(now):
        summary = f"Frozen files were altered: {some([f'{path} ({some(names)})' for path, names in violations.items()])}."
        if summary not in told:
            yield Objection(summary, ["Put those parts back as they were, and change the code instead."])
