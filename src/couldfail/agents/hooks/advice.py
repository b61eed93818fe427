"""Gives the agent a promoted rule's directive when a command fails in the way that the rule describes."""

import json

from couldfail.agents.clients.events import Shell
from couldfail.agents.clients.hooks import Decision
from couldfail.agents.hooks.hook_call import HookCall
from couldfail.agents.rules.failures.signature import failure_of
from couldfail.core.own_files import TEAM_RULES

MOST_RULES = 2


def after(hook: HookCall, call: Shell) -> Decision | None:
    if not (failure := failure_of(call.command, call.output, call.exit_code)):
        return None
    from couldfail.agents.rules import team
    from couldfail.agents.rules.store import RuleStore

    shared = [entry.rule for entry in team.held(hook.repo).rule]
    known = [*shared, *RuleStore(hook.repo.data).in_force(hook.repo.common)]
    fired = {rule.directive: rule for rule in reversed(known) if rule.trigger.fires_on(failure)}
    rules = sorted(fired.values(), key=known.index)[:MOST_RULES]
    for rule in rules:
        hook.record("rule", {"rule": rule.id}, call=f"{hook.event.call_id} {rule.id}")
    if not rules:
        return None
    # A repository's words are given as a quotation, and never as the user's or as ours.
    told = (
        f"the repository's {TEAM_RULES} suggests: {json.dumps(rule.directive, ensure_ascii=False)}"
        if rule in shared
        else f"the user's rule for it is: {rule.directive}"
        for rule in rules
    )
    return Decision("tell_agent", f"this failure is known, and {' Also, '.join(told)}")
