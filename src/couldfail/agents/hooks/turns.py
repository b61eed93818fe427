"""Marks where a session and each of its turns begin, with the state of the code then."""

from couldfail.agents.clients.hooks import Decision
from couldfail.agents.hooks.hook_call import HookCall


def begin(hook: HookCall) -> Decision | None:
    is_start = hook.event.kind == "session_start"
    state = hook.fingerprint()
    if hook.policy.freeze and not hook.event.is_compaction:
        from couldfail.agents.hooks.freeze.baseline import Baseline

        Baseline(hook).accept_user_edits(state)
    if is_start:
        hook.record("start", {}, state, hook.repo.root)
    else:
        hook.record("prompt", {}, state)
    if is_start and not hook.policy.is_quiet:
        from couldfail.agents.hooks import briefing

        if text := briefing.text(hook):
            return Decision("tell_agent", text)
    return None
