"""Gives the agent a promoted rule's directive when a command fails in the way that the rule describes."""

from couldfail.agents.clients.events import Shell
from couldfail.agents.clients.hooks import Decision
from couldfail.agents.hooks.hook_call import HookCall
from couldfail.agents.rules.failures.signature import failure_of

MOST_RULES = 2


def after(hook: HookCall, call: Shell) -> Decision | None:
    if not (failure := failure_of(call.command, call.output, call.exit_code)):
        return None
    from couldfail.agents.rules.store import RuleStore

    rules = [
        rule
        for rule in RuleStore(hook.repo.data).in_force(hook.repo.common)
        if rule.trigger.fires_on(failure)
    ][:MOST_RULES]
    for rule in rules:
        hook.record("rule", {"rule": rule.id}, call=f"{hook.event.call_id} {rule.id}")
    if not rules:
        return None
    text = " ".join(rule.directive for rule in rules)
    return Decision("tell_agent", f"this failure is known, and the user's rule for it is: {text}")
