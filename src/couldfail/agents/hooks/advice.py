"""Gives the agent a promoted rule's directive at the moment that its failure happens."""

from __future__ import annotations

from typing import TYPE_CHECKING

from couldfail.agents.clients.events import Shell
from couldfail.agents.hooks.hook_call import HookCall
from couldfail.agents.rules.failures.signature import failure_of

if TYPE_CHECKING:
    from couldfail.agents.hooks.hook_call import Answer

MOST_RULES = 2


def after(hook: HookCall, call: Shell) -> Answer:
    if not (failure := failure_of(call.command, call.output, call.exit_code)):
        return None
    from couldfail.agents.rules.store import RuleStore

    rules = [
        rule
        for rule in RuleStore(hook.repo.data).in_force(hook.repo.common)
        if rule.trigger.fires_on(failure)
    ][:MOST_RULES]
    for rule in rules:
        hook.record("rule", {"rule": rule.id}, call=f"{hook.call_id} {rule.id}")
    text = " ".join(rule.directive for rule in rules)
    return (
        hook.answer(
            additionalContext=f"couldfail: this failure is known, and the user's rule for it is: {text}"
        )
        if rules
        else None
    )
