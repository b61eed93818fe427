"""Standing rules for agents: learning, replaying, promoting, listing, retiring and exporting them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from couldfail.agents.audit.survey import SessionFilter as SessionFilter
from couldfail.agents.rules import effects, export, history, learning, promotion, repairs, store, wording
from couldfail.agents.rules.effects import RuleEffect as RuleEffect
from couldfail.agents.rules.replay import Replayer
from couldfail.agents.rules.store import Rule, RuleStore
from couldfail.core.errors import BadOption, NotMeasured, UserError
from couldfail.engine.done.approvals import now
from couldfail.system import llm, repo_paths

MODEL_SECONDS = 120


class Learned(NamedTuple):
    drafts: list[RuleEffect]
    passed: list[RuleEffect]  # the drafts that passed replay
    runs: int
    failures: int
    repaired: int


class Candidate(NamedTuple):
    shown: RuleEffect
    obstacle: str | None  # why it cannot be promoted


class Exported(NamedTuple):
    file: Path
    written: int
    promoted: int


def learn(
    sessions: SessionFilter, *, model_command: str | None, endpoint: str | None, model: str | None
) -> Learned:
    """Draft rules from repaired failures, replay them, and store them as candidates. A model may word them."""
    if bool(endpoint) != bool(model):
        raise BadOption("--endpoint and --model go together")
    ask = llm.by_endpoint(endpoint, model, MODEL_SECONDS) if endpoint and model else None
    ask = llm.by_command(model_command, MODEL_SECONDS) if model_command else ask
    runs = _history(sessions)
    drafts = _new_drafts(runs, ask)
    for rule in drafts:
        _store().save(rule)
    return Learned(
        _shown(drafts),
        _shown(filter(_has_passed, drafts)),
        runs=len(runs),
        failures=sum(bool(run.failure) for run in runs),
        repaired=sum(bool(run.repairs) for run in runs),
    )


def _new_drafts(runs: list[history.PastRun], ask: Callable[[str], str] | None) -> list[Rule]:
    """Replayed drafts, without those that repeat each other or a rule that was promoted or retired."""
    replayer, drafts = Replayer(runs), list[Rule]()
    decided = [rule for rule in _store() if rule.status != "candidate"]
    for rule in learning.drafts(runs):
        if any(rule.id == other.id or promotion.overlaps(rule, other) for other in (*decided, *drafts)):
            continue
        rule.evidence = replayer.replay(rule)
        drafts.append(_reworded(rule, ask, replayer) if ask and _has_passed(rule) else rule)
    return drafts


def _reworded(rule: Rule, ask: Callable[[str], str], replayer: Replayer) -> Rule:
    """The rule in the model's words, if it still passes replay that way."""
    try:
        worded = wording.reworded(rule, ask)
    except NotMeasured as error:
        raise UserError("no-model", f"the model did not answer: {error}") from None
    worded.evidence = replayer.replay(worded)
    return worded if _has_passed(worded) else rule


def replay(names: Sequence[str], sessions: SessionFilter) -> tuple[list[RuleEffect], int]:
    """Test rules against history, and store the evidence. Returns them, and how many runs there were.

    A name is an id or a file. With none, every rule that is not retired is replayed.
    """
    rules = _store()
    chosen = [store.load(Path(name)) if name.endswith(".toml") else rules.find(name) for name in names]
    chosen = chosen or [rule for rule in rules if rule.status != "retired"]
    if not chosen:
        raise UserError(
            "no-rules", "there is no rule to replay; run `couldfail rules learn`, or pass --rule FILE"
        )
    replayer = Replayer(_history(sessions))
    for rule in chosen:
        stored = store.load(rules.file(rule)) if rules.file(rule).exists() else None
        is_unedited = stored and stored.evidence and stored.evidence.of == rule.digest
        rule.status = stored.status if stored and is_unedited else "candidate"
        rule.evidence = replayer.replay(rule)
        rules.save(rule)
    return _shown(chosen), len(replayer.runs)


def candidates(names: Sequence[str], *, only_here: bool) -> Iterator[Candidate]:
    """The named rules, or else every candidate that passed replay.

    Each is judged when it is reached, since promoting one can stand in the way of the next.
    """
    rules = _store()
    passed = [rule for rule in rules if rule.status == "candidate" and _has_passed(rule)]
    for rule in [rules.find(name) for name in names] or passed:
        if only_here:
            rule.repositories = [repo_paths.here().common]
        yield Candidate(_shown([rule])[0], promotion.obstacle(rule, rules))


def promote(candidate: Candidate) -> None:
    assert not candidate.obstacle
    rule = candidate.shown.rule
    rule.status, rule.promoted_at, rule.retired_because = "promoted", now(), None
    _store().save(rule)


def list_rules(sessions: SessionFilter, *, everything: bool) -> list[RuleEffect]:
    """The promoted rules and passing candidates, with how often each one's failure came before and after."""
    listed = _shown(
        rule
        for rule in _store()
        if everything or rule.status == "promoted" or (rule.status == "candidate" and _has_passed(rule))
    )
    fired, runs = effects.firings(repo_paths.data_folder()), []
    if any(each.rule.promoted_at for each in listed):
        try:
            runs = history.read(sessions)
        except UserError:
            if sessions.paths:  # otherwise, this machine may simply have no transcripts
                raise
    for each in listed:
        each.fired = fired[each.rule.id]
        each.before, each.after = effects.rates(each.rule, runs)
    return listed


def retire(name: str, reason: str | None) -> str:
    """Take a rule out of force, and return its whole id."""
    rule = _store().find(name)
    rule.status, rule.retired_because = "retired", reason
    _store().save(rule)
    return rule.id


def export_promoted(target: str, most_bytes: int) -> Exported:
    """Write the promoted rules into a file that an agent reads. `target` is a known name or a path."""
    repo, is_known = repo_paths.around("."), target in export.TARGETS
    file = Path(repo.root if repo else ".", export.TARGETS[target]) if is_known else Path(target)
    if file.is_dir() or (not is_known and "." not in file.name):
        raise BadOption(f"{target!r} is neither a file nor one of {', '.join(export.TARGETS)}")
    rules = _store().in_force(repo.common if repo else None)
    text, written = export.block(rules, most_bytes)
    export.write(file, text)
    return Exported(file, written, len(rules))


def _store() -> RuleStore:
    return RuleStore(repo_paths.data_folder())


def _history(sessions: SessionFilter) -> list[history.PastRun]:
    """The commands that agents ran, with each failure's repair marked."""
    repairs.mark(runs := history.read(sessions))
    return runs


def _has_passed(rule: Rule) -> bool:
    return rule.evidence is not None and rule.evidence.verdict == "pass"


def _shown(rules: Iterable[Rule]) -> list[RuleEffect]:
    return [RuleEffect(rule, rule.when, str(_store().file(rule))) for rule in rules]
