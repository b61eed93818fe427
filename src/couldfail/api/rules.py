"""Standing rules for agents: learning, replaying, promoting, listing, retiring and exporting them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from couldfail.agents.audit.survey import SessionFilter as SessionFilter
from couldfail.agents.rules import (
    effects,
    export,
    history,
    learning,
    promise,
    promotion,
    repairs,
    repeated,
    store,
    team,
    team_file,
    wording,
)
from couldfail.agents.rules.effects import RuleEffect as RuleEffect
from couldfail.agents.rules.instructions import INSTRUCTIONS
from couldfail.agents.rules.repeated import RepeatedFinding as RepeatedFinding
from couldfail.agents.rules.replay import Replayer
from couldfail.agents.rules.store import Rule, RuleStore
from couldfail.core.errors import BadOption, NotMeasured, UserError
from couldfail.core.own_files import TEAM_RULES
from couldfail.engine.done.approvals import now
from couldfail.system import llm, repo_paths

MODEL_SECONDS = 120


class Learned(NamedTuple):
    drafts: list[RuleEffect]
    passed: list[RuleEffect]  # the drafts that passed replay
    runs: int
    failures: int
    repaired: int
    promising: list[RuleEffect]  # the best first
    instructions: list[RepeatedFinding]  # drafts, from what `check` found in this repository


class Candidate(NamedTuple):
    shown: RuleEffect | RepeatedFinding
    obstacle: str | None  # why it cannot be promoted
    is_for_the_team: bool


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
    instructions = [each for each in _repeated() if each.status == "candidate"]
    try:
        runs = _history(sessions)
    except UserError:
        if sessions.paths or not instructions:  # otherwise, this machine may simply have no transcripts
            raise
        runs = []
    drafts = _new_drafts(runs, ask)
    for rule in drafts:
        _store().save(rule)
    return Learned(
        _shown(drafts),
        _shown(filter(_has_passed, drafts)),
        runs=len(runs),
        failures=sum(bool(run.failure) for run in runs),
        repaired=sum(bool(run.repairs) for run in runs),
        promising=_shown(sorted(filter(promise.promise, drafts), key=promise.promise, reverse=True)),
        instructions=instructions,
    )


def _new_drafts(runs: list[history.PastRun], ask: Callable[[str], str] | None) -> list[Rule]:
    """Replayed drafts, without those that repeat each other or a rule that was promoted or retired."""
    replayer, drafts = Replayer(runs), list[Rule]()
    decided = [rule for rule in (*_store(), *_team_rules()) if rule.status != "candidate"]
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
    shared = _team_rules()
    known = [*rules, *shared]
    chosen = [
        store.load(Path(name)) if name.endswith(".toml") else store.named(name, known) for name in names
    ]
    chosen = chosen or [rule for rule in known if rule.status != "retired"]
    if not chosen:
        raise UserError(
            "no-rules", "there is no rule to replay; run `couldfail rules learn`, or pass --rule FILE"
        )
    replayer = Replayer(_history(sessions))
    for rule in chosen:
        if any(rule is each for each in shared):  # only its review puts it in force, so nothing is stored
            rule.evidence = replayer.replay(rule)
            continue
        stored = store.load(rules.file(rule)) if rules.file(rule).exists() else None
        is_unedited = stored and stored.evidence and stored.evidence.of == rule.digest
        rule.status = stored.status if stored and is_unedited else "candidate"
        rule.evidence = replayer.replay(rule)
        rules.save(rule)
    return _shown(chosen), len(replayer.runs)


def candidates(names: Sequence[str], *, only_here: bool, for_the_team: bool) -> Iterator[Candidate]:
    """The named rules and instructions, or else every candidate that passed.

    Each is judged when it is reached, since promoting one can stand in the way of the next.
    """
    rules, repo = _store(), repo_paths.here() if only_here or for_the_team else None
    drafts = {each.id: each for each in _repeated()}
    passed: list[Rule | RepeatedFinding] = [
        *(rule for rule in rules if rule.status == "candidate" and _has_passed(rule)),
        *(each for each in drafts.values() if each.status == "candidate" and each.has_passed),
    ]
    if unseen := [name for name in names if name in INSTRUCTIONS and name not in drafts]:
        raise UserError("bad-rule", f"`check` has not found {unseen[0]} in this repository")
    for rule in [drafts.get(name) or store.named(name, rules) for name in names] or passed:
        if isinstance(rule, RepeatedFinding):
            obstacle = None if rule.has_passed else f"it lacks {rule.lacks}"
            yield Candidate(rule, f"it is in {TEAM_RULES}" if rule.status == "promoted" else obstacle, True)
            continue
        if repo:
            rule.repositories = [repo.common]
        obstacle = promotion.obstacle(rule, [*rules, *_team_rules()])
        if for_the_team:
            obstacle = obstacle or team_file.flaw(team_file.entry_for(rule, now()))
        yield Candidate(_shown([rule])[0], obstacle, for_the_team)


def promote(candidate: Candidate) -> None:
    assert not candidate.obstacle
    if isinstance(shown := candidate.shown, RepeatedFinding):
        team.add(
            repo_paths.here(),
            team_file.Instruction(finding=shown.id, because=shown.reason, promoted_at=now()),
        )
    elif candidate.is_for_the_team:
        team.add(repo_paths.here(), team_file.entry_for(shown.rule, now()))
        if shown.rule.status != "promoted":  # from now on, the team's review decides about it
            _store().file(shown.rule).unlink()
    else:
        shown.rule.status, shown.rule.promoted_at, shown.rule.retired_because = "promoted", now(), None
        _store().save(shown.rule)


def list_instructions(*, everything: bool) -> list[RepeatedFinding]:
    """The team's instructions, and the drafts from findings that came more than once."""
    return [
        each
        for each in _repeated()
        if everything or each.status == "promoted" or (each.status == "candidate" and each.changes > 1)
    ]


def list_rules(sessions: SessionFilter, *, everything: bool) -> list[RuleEffect]:
    """The promoted rules and passing candidates, with how often each one's failure came before and after."""
    listed = _shown(
        rule
        for rule in _store()
        if everything or rule.status == "promoted" or (rule.status == "candidate" and _has_passed(rule))
    )
    if repo := repo_paths.around("."):
        in_force, file = (
            {entry.rule.digest for entry in team.in_force(repo).rule},
            str(Path(repo.root, TEAM_RULES)),
        )
        listed += [
            RuleEffect(
                rule,
                rule.when,
                file,
                is_the_teams=True,
                lacks=None if rule.digest in in_force else team.NOT_IN_FORCE,
            )
            for rule in _team_rules()
        ]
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


def retire(name: str, reason: str | None) -> tuple[str, bool]:
    """Take a rule or an instruction out of force. Returns its whole id, and whether the team's file was edited."""
    repo = repo_paths.around(".")
    if repo and name in INSTRUCTIONS:
        return name, team.remove(repo, name)
    rule = store.named(name, [*_team_rules(), *_store()])
    is_edited = bool(repo and team.remove(repo, rule.id))
    rule.status, rule.retired_because = "retired", reason
    _store().save(rule)
    return rule.id, is_edited


def export_promoted(target: str, most_bytes: int) -> Exported:
    """Write the promoted rules into a file that an agent reads. `target` is a known name or a path."""
    repo, is_known = repo_paths.around("."), target in export.TARGETS
    file = Path(repo.root if repo else ".", export.TARGETS[target]) if is_known else Path(target)
    if file.is_dir() or (not is_known and "." not in file.name):
        raise BadOption(f"{target!r} is neither a file nor one of {', '.join(export.TARGETS)}")
    shared = team.in_force(repo) if repo else team_file.TeamRules()
    every = [*_store().in_force(repo.common if repo else None), *(entry.rule for entry in shared.rule)]
    rules = list({rule.id: rule for rule in every}.values())
    instructions = list(dict.fromkeys(INSTRUCTIONS[each.finding] for each in shared.instruction))
    text, written = export.block(rules, instructions, most_bytes)
    export.write(file, text)
    return Exported(file, written, len(rules) + len(instructions))


def _repeated() -> list[RepeatedFinding]:
    return repeated.findings(repo) if (repo := repo_paths.around(".")) else []


def _team_rules() -> list[Rule]:
    """Those in force, and those in the work tree, which may be on their way."""
    repo = repo_paths.around(".")
    entries = [*team.in_force(repo).rule, *team_file.in_work_tree(repo.root).rule] if repo else []
    return list({entry.rule.digest: entry.rule for entry in entries}.values())


def _store() -> RuleStore:
    return RuleStore(repo_paths.data_folder())


def _history(sessions: SessionFilter) -> list[history.PastRun]:
    """The commands that agents ran, with each failure's repair marked."""
    repairs.mark(runs := history.read(sessions))
    return runs


def _has_passed(rule: Rule) -> bool:
    return rule.evidence is not None and rule.evidence.verdict == "pass"


def _shown(rules: Iterable[Rule]) -> list[RuleEffect]:
    return [
        RuleEffect(
            rule,
            rule.when,
            str(_store().file(rule)),
            lacks=promise.lacks(rule),
            is_promising=promise.promise(rule) > 0,
        )
        for rule in rules
    ]
