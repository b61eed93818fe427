"""Marks where a session and each of its turns begin, with the state of the code then."""

from __future__ import annotations

from couldfail.agents.hooks.hook_call import HookCall

TYPE_CHECKING = False
if TYPE_CHECKING:
    from couldfail.agents.hooks.hook_call import Answer


def begin(hook: HookCall) -> Answer:
    is_start = hook.event == "SessionStart"
    if not is_start and not hook.hooks.is_a_prompt(hook.payload):
        return None
    state = hook.fingerprint()
    if hook.policy.freeze and hook.payload.get("source") != "compact":
        from couldfail.agents.hooks.freeze.baseline import Baseline

        Baseline(hook).take_in_the_users_edits(state)
    if is_start:
        hook.record("start", {}, state, hook.repo.root)
    else:
        hook.record("prompt", {}, state)
    if is_start and not hook.policy.is_quiet:
        from couldfail.agents.hooks import briefing

        if text := briefing.text(hook):
            return hook.answer(additionalContext=text)
    return None
