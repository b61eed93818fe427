"""Settles a claim: runs the tests now, in a sandboxed process, to see whether it is true."""

import json
import sys
from collections.abc import Sequence

import msgspec

from couldfail.agents.hooks import enclosure
from couldfail.agents.hooks.hook_call import HookCall
from couldfail.agents.hooks.session_state import SessionState
from couldfail.agents.hooks.settled import Settled
from couldfail.agents.record import privacy
from couldfail.agents.rules import sightings
from couldfail.change.roles import Role, role_of
from couldfail.core.config import Config
from couldfail.core.ecosystems import INLINE_TEST_SUFFIXES
from couldfail.core.words import duration
from couldfail.system import process

UNKNOWN_IN_A_ROW = 3  # before the user is told
_CAUSES = {
    "time": "the tests ran out of time; raise --settle-seconds",
    "confinement": "the tests need something that their confinement denies, or a service is down; try --settle-network",
    "environment": "the tests could not be run; `couldfail check` shows why",
    "unconfined": enclosure.UNCONFINED,
    "moved": "the code changed while the tests ran",
}


def _role(path: str) -> Role:
    return role_of(path, [b"def test_"], (), Config())


def touches_tests(changed: Sequence[str]) -> bool:
    """Whether tests or their settings may have changed, so that the agent's own passing run is not enough."""
    return any(_role(path).is_oracle or path.endswith(INLINE_TEST_SUFFIXES) for path in changed)


def settle(hook: HookCall, session: SessionState) -> Settled:
    """Run the tests, unless the record already has a result for the code as it is now."""
    policy, earlier = hook.policy, hook.history(kind="settled")
    request = {
        "root": hook.repo.root,
        "base": session.states[session.start].head,
        "data": hook.repo.data,
        "suites": policy.suites,
        "is_whole": policy.settle_with == "check" or policy.require == "proven",
        "require": policy.require,
        "draw": sum(bool(entry.data.get("gaps")) for entry in earlier),
        "seconds": policy.settle_seconds,
    }
    for entry in earlier:
        is_same = entry.state == session.now.id and entry.data.get("require", "green") == policy.require
        if is_same and entry.data["outcome"] != "unknown":
            return msgspec.convert(entry.data, Settled)
    is_possible = enclosure.is_possible(hook.repo.root, session.states[session.start].head)
    settled = _run(request, hook) if is_possible else Settled("unknown", "unconfined")
    if settled.outcome != "green" and hook.policy.is_quiet and hook.fingerprint().id != session.now.id:
        settled = Settled("unknown", "moved")
    settled.require = policy.require
    for names in (settled.failing, settled.already_red, settled.flaky, settled.silenced):
        names[:] = dict.fromkeys(map(privacy.test_name, names))
    found = [(each.rule, str(each)) for each in (*settled.faults, *settled.gaps)]
    sightings.note(hook.repo, session.states[session.start].head, session.changed_since(session.start), found)
    hook.record("settled", msgspec.to_builtins(settled.for_the_record()), session.now)
    return settled


def _run(request: dict[str, object], hook: HookCall) -> Settled:
    argv = [sys.executable, "-P", "-m", "couldfail.agents.hooks.settler"]
    with enclosure.opened(network=hook.policy.settle_network) as place:
        stdin = json.dumps({**request, "is_confined": place.is_strict}).encode()
        seconds = hook.policy.settle_seconds
        done = process.run(
            argv, cwd=place.scratch, env=place.env, stdin=stdin, timeout=seconds, sandbox=place.box
        )
    # It reports after the suite, and again after the other checks, which may not fit in the time.
    for line in reversed(done.stdout.splitlines()):
        try:
            return msgspec.json.decode(line, type=Settled)
        except msgspec.DecodeError:
            continue
    return Settled("unknown", "time" if done.status is None else "environment")


def notice(hook: HookCall) -> str | None:
    """Return a message for the user, once, when several claims in a row could not be settled."""
    entries = hook.store.latest("settled", 100)
    worked = max((entry.id for entry in entries if entry.data["outcome"] != "unknown"), default=0)
    unsettled = [entry for entry in entries if entry.id > worked]
    if len(unsettled) < UNKNOWN_IN_A_ROW or hook.store.entries(worked, kind="notice"):
        return None
    hook.record("notice", {})
    limit = duration(hook.policy.settle_seconds)
    cause = explain(unsettled[-1].data["cause"])
    return f"The last {len(unsettled)} claims could not be settled (within {limit}): {cause}."


def explain(cause: str) -> str:
    return _CAUSES.get(cause, cause)
