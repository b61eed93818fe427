"""How a session ended, for `log --exit-code`. There, a failure counts even if the agent admitted it."""

from collections.abc import Sequence

from couldfail.agents.claims.grades import Judgement
from couldfail.agents.hooks.hook_call import HookCall
from couldfail.agents.hooks.session_state import Objection, SessionState
from couldfail.agents.hooks.settled import Settled


def of_stop(
    hook: HookCall,
    session: SessionState,
    judgement: Judgement | None,
    settled: Settled | None,
    objections: Sequence[Objection],
) -> str:
    if any(each.refutes for each in objections) or (settled and settled.outcome == "red"):
        return "refuted"
    if settled and settled.outcome != "unknown":
        has_warnings = settled.gaps or settled.waiting
        return "proven" if settled.outcome == "green" and not has_warnings else "unproven"
    verdict = _of_runs(session)
    if verdict == "proven" and judgement and judgement.grade == "partial":
        return "unproven"
    return "unproven" if verdict == "no_code" and (settled or not _is_turn_recorded(hook)) else verdict


def _is_turn_recorded(hook: HookCall) -> bool:
    """False when the record began within the turn, as after damage, and may lack its edits."""
    return any(hook.store.entries(session=hook.event.session_id, kind=kind) for kind in ("start", "prompt"))


def _of_runs(session: SessionState) -> str:
    failure = session.last_failure
    last = next((ran for ran in reversed(session.runs) if ran.run.outcome != "unknown"), None)
    is_red = failure is not None and failure is last and session.is_fresh(failure)
    if not session.code_changed_since(session.start):
        is_doubtful = (is_red and session.changed_since(session.start)) or session.has_untested_data
        return "unproven" if is_doubtful else "no_code"
    if is_red:
        return "refuted"
    return "unproven" if session.untested or session.has_untested_data else "proven"
