"""Is there an input, near the tests' own, that the old code took and the new code answers differently?"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.core.errors import NotMeasured, NotNeeded
from couldfail.core.model import Difference, Finding, Level, Side
from couldfail.core.words import clip, count
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.experiments import counterexamples
from couldfail.engine.experiments.counterexamples import (
    SIDES,
    Answer,
    Job,
    Recording,
    functions_behind,
    target_of,
)
from couldfail.engine.experiments.hash_order import may_show_order
from couldfail.engine.experiments.old_code import OnOldCode, new_tests_on_old_code
from couldfail.engine.experiments.telling_inputs import SHARE_IN_A_CHECK
from couldfail.engine.lab.lab import Lab, only
from couldfail.engine.mutation.plan import is_hand_written
from couldfail.engine.runners.base import Site
from couldfail.engine.runners.counterexamples import Found
from couldfail.languages.base import Function

MOST_FUNCTIONS, MOST_SHOWN = 20, 5
HASH_SEEDS, MORE_HASH_SEEDS = (1, 2), (3, 4, 5, 6)


class _Edited(NamedTuple):
    """A function that the base had too. None stands for what a file has outside its functions."""

    path: str
    now: Function | None
    was: Function | None


def check(context: CheckContext) -> CheckOutput:
    try:
        return _compare(context)
    except NotNeeded as why:
        if context.is_refactor and any(_edited(context.change)):
            raise NotMeasured(f"--refactor compared nothing, as {why}") from None
        raise


def _compare(context: CheckContext) -> CheckOutput:
    lab, change = context.lab, context.change
    counterexamples.toolkit(lab)
    if not (edited := list(_edited(change))):
        raise NotNeeded("no function that the base has was edited")
    before = new_tests_on_old_code.or_else(lab, OnOldCode())
    failing = {test.id for test in before.tests} - before.passing
    questions = {each: _question(context, each, failing) for each in edited}
    recalled = {each: lab.memory.recall(questions[each], int) if lab.memory else None for each in edited}
    same = [tries for tries in recalled.values() if tries is not None]  # as in an earlier check
    edited = [each for each in edited if recalled[each] is None]
    recording = counterexamples.recorded_calls(
        lab, {target_of(each.path, each.now) for each in edited}, warm=True
    )
    edited = [each for each in edited if recording.reaching(target_of(each.path, each.now))]
    edited = edited[: max(MOST_FUNCTIONS - len(same), 1)]
    seconds = counterexamples.allowance(lab, recording) * (1 - SHARE_IN_A_CHECK)
    seconds *= len(edited) / (len(edited) + len(same) or 1)
    answers = _search(context, recording, edited, failing, seconds)
    for number, answer in answers.items():
        if lab.memory and not answer.found:
            path, now, _ = edited[number]
            lab.memory.remember(
                questions[edited[number]], functions_behind(lab, path, now, answer), answer.tries
            )
    is_found = any(answer.found for answer in answers.values())
    if not failing and is_found and (failing := _made_green(lab, recording, edited)):
        answers = _search(context, recording, edited, failing, seconds)
    if not (tries := sum(same) + sum(answer.tries for answer in answers.values())):
        raise NotNeeded("no call of the tests can be repeated outside them")
    # A base test that fails now shows a change of behaviour too, and has its own finding.
    is_tested = bool(failing or context.explained.tests)
    # Functions that call each other find the same thing.
    found = {
        (f.raises, *f.ran): (edited[n], f) for n, answer in reversed(answers.items()) for f in answer.found
    }
    best = sorted(found.values(), key=lambda each: _rank(each[1], is_tested=is_tested))
    confirmed = list(_confirmed(lab, best[:MOST_SHOWN], recording.set_up))
    firsts = {(each.path, each.function): (each, is_crash) for each, is_crash in reversed(confirmed)}
    findings = [
        _finding(context, *each, is_tested=is_tested) for each in confirmed if each in firsts.values()
    ]
    summary = (
        f"compared {count(len(edited) + len(same), 'function')} with the base's, on {count(tries, 'input')}"
    )
    return CheckOutput(findings, summary, {"inputs": tries}, differences=[each for each, _ in confirmed])


def _question(context: CheckContext, edited: _Edited, failing: set[str]) -> object:
    """All that a search rests on, besides the new code and its tests."""
    name = edited.now.name if edited.now else None
    return context.change.base.commit, edited.path, name, context.is_refactor, sorted(failing)


def _search(
    context: CheckContext, recording: Recording, edited: Sequence[_Edited], failing: set[str], seconds: float
) -> dict[int, Answer]:
    lab = context.lab
    jobs = list(_jobs(lab.change, edited, [] if context.is_refactor else _lines_run_by(lab, failing)))
    return counterexamples.search(lab, recording, jobs, seconds) if jobs else {}


def _made_green(lab: Lab, recording: Recording, edited: Sequence[_Edited]) -> set[str]:
    """The older tests of these functions that fail on the old code, as when the tests were written first."""
    tests = {seed.test for each in edited for seed in recording.reaching(target_of(each.path, each.now))}
    return {test.id for test in lab.run(only(sorted(tests), patience=lab.patience), code="old").red}


def _rank(found: Found, *, is_tested: bool) -> tuple[bool, bool, int]:
    """What decides the level comes first. After that, a wrong result, as it is harder to notice than an error."""
    return not (is_tested and found.is_crash), found.raises, len("".join(found.lines))


def _edited(change: Change) -> Iterator[_Edited]:
    for path, edits in change.edits.items():
        if is_hand_written(change, path) and path in change.paths("old"):
            own = (each for each in edits.functions if each in edits.predecessors and not each.cosmetic)
            outermost = {target_of(path, each): each for each in reversed(list(own))}
            yield from (
                _Edited(path, each, edits.predecessors[each]) for each in reversed(outermost.values())
            )
            if counterexamples.alters_file(change, path):
                yield _Edited(path, None, None)


def _lines_run_by(lab: Lab, tests: set[str]) -> list[list[tuple[str, int]]]:
    """For each test, the changed lines that it runs. It pins what happens on the way through them."""
    lines: dict[str, list[tuple[str, int]]] = {}
    for path, edits in lab.change.edits.items():
        spots = [(each.spot, each.line) for each in edits.statements]
        for spot, line in [*spots, *((each.entry, each.line) for each in edits.functions)]:
            for test in lab.reach(Site(path, spot)).watchers & tests:
                lines.setdefault(test, []).append((path, line))
    return [list(each) for each in {tuple(own) for own in lines.values()}]


def _jobs(
    change: Change, edited: Sequence[_Edited], pinned: Sequence[Sequence[tuple[str, int]]]
) -> Iterator[Job]:
    old = [file.old for file in change.with_role(Role.SOURCE) if file.old and file.language]
    changed = [(path, each.line) for path, edits in change.edits.items() for each in edits.statements]
    for path, now, was in edited:
        texts = [
            (change.read(side, path) or b"", range(each.line, each.end_line + 1) if each else range(1, 200))
            for side, each in zip(SIDES, (was, now), strict=True)
        ]
        yield Job(target_of(path, now), changed, texts, old, pinned=pinned)


def _confirmed(
    lab: Lab, candidates: Sequence[tuple[_Edited, Found]], set_up: Sequence[str]
) -> Iterator[tuple[Difference, bool]]:
    """Those whose scripts print the same in every fresh process of one side, and something else on the other."""
    toolkit = counterexamples.toolkit(lab)
    scripts = [toolkit.script(found, set_up) for _, found in candidates]
    printed: dict[Side, list[list[str | None]]] = {"old": [], "new": []}
    for seed in HASH_SEEDS + MORE_HASH_SEEDS * _may_meet_a_set(lab.change, candidates) if scripts else ():
        for side in SIDES:
            printed[side].append(counterexamples.replay(lab, scripts, set_up, side, seed))
    for number, (edited, found) in enumerate(candidates):
        (old, *other_old), (new, *other_new) = ({each[number] for each in printed[side]} for side in SIDES)
        if old and new and old != new and not (other_old or other_new or old.startswith("raises ")):
            line, name = _place(edited, found)
            yield (
                Difference(edited.path, line, name, toolkit.call(found), old, new, scripts[number]),
                found.is_crash,
            )


def _may_meet_a_set(change: Change, candidates: Sequence[tuple[_Edited, Found]]) -> bool:
    return any(
        may_show_order(each.path, file.data(side), target_of(each.path, each.now).name)
        for each, _ in candidates
        if (file := change.file(each.path))
        for side in SIDES
    )


def _place(edited: _Edited, found: Found) -> tuple[int, str]:
    """The first changed line of the function that the input ran, and the function's name."""
    if not (function := edited.now):
        return next((n for path, n in found.ran if path == edited.path), 1), "<module>"
    own = (n for path, n in found.ran if path == edited.path and function.line <= n <= function.end_line)
    return next(own, function.line), function.name


def _finding(context: CheckContext, difference: Difference, is_crash: bool, *, is_tested: bool) -> Finding:
    level = Level.ERROR if context.is_refactor else Level.WARNING if is_crash or not is_tested else Level.NOTE
    now = difference.new if difference.new.startswith("raises ") else f"gives {clip(difference.new, 60)}"
    return Finding(
        rule="behaviour-changed",
        level=level,
        path=difference.path,
        line=difference.line,
        subject=difference.function,
        message=f"`{clip(difference.call, 200)}` gave {clip(difference.old, 60)}, and now {now}",
        witness="in fresh processes, on the base and on the change; no test pins that",
        help="keep the old behaviour"
        + ("" if context.is_refactor else "; or, if this is meant, add a test of it"),
        reproduce=context.command("check", *["--refactor"] * context.is_refactor),
    )
