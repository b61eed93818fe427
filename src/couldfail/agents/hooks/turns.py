"""Marks where a session and each of its turns begin, with the state of the code then."""

from __future__ import annotations

from couldfail.agents.hooks.hook_call import HookCall

TYPE_CHECKING = False
if TYPE_CHECKING:
    from couldfail.agents.hooks.hook_call import Answer


def begin(moment: HookCall) -> Answer:
    is_start = moment.event == "SessionStart"
    if not is_start and not moment.hooks.is_a_prompt(moment.payload):
        return None
    state = moment.fingerprint()
    if moment.policy.freeze and moment.payload.get("source") != "compact":
        from couldfail.agents.hooks.freeze.baseline import Baseline

        Baseline(moment).take_in_the_users_edits(state)
    if is_start:
        moment.note("start", {}, state, moment.place.root)
    else:
        moment.note("prompt", {}, state)
    if is_start and not moment.policy.is_quiet:
        from couldfail.agents.hooks import briefing

        if text := briefing.text(moment):
            return moment.answer(additionalContext=text)
    return None
