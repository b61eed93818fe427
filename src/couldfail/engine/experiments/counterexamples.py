"""Looks for an input on which two versions of the code disagree, starting from the calls that tests make.

It is one mechanism for old against new, and for new against a mutant.
"""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

import msgspec

from couldfail.change.files import Change
from couldfail.change.versions import Version
from couldfail.core.errors import NotMeasured, NotNeeded
from couldfail.core.model import Side
from couldfail.core.redaction import redact
from couldfail.core.words import tail
from couldfail.engine.experiments import oracles
from couldfail.engine.experiments.base import experiment
from couldfail.engine.experiments.coverage import measure_coverage
from couldfail.engine.experiments.hash_order import may_show_order
from couldfail.engine.lab.lab import Lab, only
from couldfail.engine.lab.workspace import Overlay
from couldfail.engine.mutation.plan import is_hand_written
from couldfail.engine.runners import event_lines
from couldfail.engine.runners.base import Site
from couldfail.engine.runners.counterexamples import Counterexamples, Found, Seed, Target
from couldfail.languages.base import Function

TESTS_FOR_EACH, SEEDS_FOR_EACH = 40, 60
RECORDING_SLOWS = 5  # times
LEAST_SECONDS, MOST_SECONDS = 1, 10  # for all of a check's search; between them, as long as the suite takes
GRACE_SECONDS = 20  # beyond the search's own limit, which is in CPU time
SIDES: tuple[Side, Side] = ("old", "new")


@dataclass(frozen=True)
class Recording:
    targets: Sequence[Target] = ()
    seeds: Sequence[Seed] = ()
    seconds: float = 0.0

    @property
    def set_up(self) -> list[str]:
        lines = {line: None for seed in self.seeds for line in seed.set_up}
        return sorted(lines, key=lambda line: "django" in line)

    def reaching(self, target: Target) -> list[Seed]:
        number = self.targets.index(target) if target in self.targets else -1
        return [seed for seed in self.seeds if number in seed.targets]


@dataclass(frozen=True)
class Job:
    """A function, the files of the version that is taken to be right, and those of another."""

    target: Target
    changed: Sequence[tuple[str, int]]  # the lines where they differ
    texts: Sequence[tuple[bytes, range]]  # the function in each version
    old: Sequence[Version] = ()
    mutant: Version | None = None
    pinned: Sequence[Sequence[tuple[str, int]]] = ()  # for each test that fails before, what it runs


class Answer(msgspec.Struct):
    job: int
    tries: int  # the inputs that gave an outcome in both versions; for a mutant, those that ran its line
    found: list[Found]
    lines: list[tuple[str, int]] = []  # of the changed files, that the inputs ran


def toolkit(lab: Lab) -> Counterexamples:
    if not (found := lab.toolchain.counterexamples()):
        raise NotNeeded("inputs are searched for in Python alone")
    return found


def target_of(path: str, function: Function | None) -> Target:
    """Only a function that has a name of its own can be called, so one within another counts as that."""
    while function and function.outer:
        function = function.outer
    return Target(path, function.name.rpartition(".")[2], function.line) if function else Target(path)


def _seconds_in_all(lab: Lab) -> float:
    return min(max(lab.suite.seconds, LEAST_SECONDS), MOST_SECONDS)


def allowance(lab: Lab, recording: Recording) -> float:
    """The seconds that are left for a check's search, once the calls are recorded."""
    return _seconds_in_all(lab) - recording.seconds


@experiment
def _recordings(lab: Lab) -> list[tuple[Set[Target], Recording]]:
    return []


def recorded_calls(lab: Lab, wanted: Set[Target], *, warm: bool = False) -> Recording:
    """A check's recording of these functions: an earlier one if that has them all."""
    made = _recordings(lab)
    if not any(wanted <= targets for targets, _ in made):
        made.append((wanted, record(lab, _seconds_in_all(lab) / 3, wanted, warm=warm)))
    return next(recording for targets, recording in made if wanted <= targets)


def functions_behind(lab: Lab, path: str, function: Function | None, answer: Answer) -> set[str]:
    """The functions, as `path::name`, that the search of one function ran, and so that its answer rests on."""
    lines: dict[str, set[int]] = {path: {function.line} if function else set()}
    for place, line in answer.lines:
        lines.setdefault(place, set()).add(line)
    outlines = {each: file.outline("new") for each in lines if (file := lab.change.file(each))}
    return {
        f"{each}::{found.name}"
        for each, outline in outlines.items()
        for found in (outline.functions if outline else ())
        if not lines[each].isdisjoint(range(found.line, found.end_line + 1))
    }


def record(lab: Lab, seconds: float, wanted: Set[Target] | None = None, *, warm: bool = False) -> Recording:
    """Run some of the tests of each changed function again, or of those that are wanted, and note their calls."""
    coverage, tests = measure_coverage(lab), dict[Target, set[str]]()
    for path, edits in lab.change.edits.items():
        sites = [(each, each.entry) for each in edits.functions if not each.cosmetic]
        is_altered = alters_file(lab.change, path)
        top = (each for each in edits.statements if not each.function)
        outside = [(None, each.spot) for each in top if is_altered or each.kind == "logic"]
        for function, spot in [*sites, *outside] if is_hand_written(lab.change, path) else ():
            tests.setdefault(target_of(path, function), set()).update(coverage.at(Site(path, spot)).watchers)
    tests = {target: own for target, own in tests.items() if wanted is None or target in wanted}
    if not (chosen := _some_of_each(lab, tests.values(), seconds)):
        return Recording()
    run = lab.run(only(chosen, keep_order=True, record_calls=tuple(tests), patience=lab.patience), warm=warm)
    seeds = list({s.program: s for s in reversed(run.calls)}.values())[::-1]
    kept = (
        _spread([s for s in seeds if number in s.targets], SEEDS_FOR_EACH) for number in range(len(tests))
    )
    # A secret that has been varied would no longer be recognised, and so be shown.
    clean = [
        s for s in {s.program: s for own in kept for s in own}.values() if redact(s.program) == s.program
    ]
    return Recording(list(tests), clean, run.seconds)


def alters_file(change: Change, path: str) -> bool:
    """Whether the change rewrote a statement outside the functions, other than an import."""
    file = change.file(path)
    old, new = (file.outline(side) if file else None for side in ("old", "new"))
    if not old or not new:
        return False
    kept = {each.key for each in new.statements if not each.function}
    gone = [each for each in old.statements if not each.function and each.key not in kept]
    is_all = not change.edits[path].predecessors.keys() & set(change.edits[path].functions)
    return any(
        each.kind == "logic" or (is_all and each.kind == "declaration" and not each.code) for each in gone
    )


def _spread(seeds: list[Seed], most: int) -> list[Seed]:
    outer, inner = ([seed for seed in seeds if seed.is_inner == is_inner] for is_inner in (False, True))
    return [*outer[:: len(outer) // most + 1], *inner[:: 3 * len(inner) // most + 1]]


def _some_of_each(lab: Lab, groups: Iterable[set[str]], seconds: float) -> list[str]:
    """Each function's new tests first, and one row of a table before a second, for as long as the time lasts."""
    results, new, ranked = lab.suite.tests, oracles.new_test_ids(lab), list[tuple[int, str]]()
    for tests in groups:
        passed = [test for test in sorted(tests) if lab.suite.passed([test])]
        firsts = set({test.partition("[")[0]: test for test in reversed(passed)}.values())
        passed.sort(key=lambda test: (results[test].seconds > 0.1, test not in new, test not in firsts))
        ranked += enumerate(passed[:TESTS_FOR_EACH])
    chosen: dict[str, None] = {}
    for rank, test in sorted(ranked):
        cost = max(results[test].seconds, results[test].cpu * RECORDING_SLOWS)
        if test not in chosen and ((rank < 2 and results[test].seconds < 1) or cost < seconds):
            seconds -= cost
            chosen[test] = None
    return list(chosen)


def search(
    lab: Lab, recording: Recording, jobs: Sequence[Job], seconds: float, *, distinct: bool = False
) -> dict[int, Answer]:
    """The answers by job; one that the time did not reach has none. With `distinct`, no two mutants get the same input."""
    versions: dict[str, Mapping[str, str]] = {"new": {}}
    planned = []
    for number, job in enumerate(jobs):
        name, files = (str(number), [job.mutant]) if job.mutant else ("old", job.old)
        versions[name] = {file.path: file.data.decode("latin-1") for file in files}
        planned.append(_planned(lab, recording, job, name))
    plan = {
        "seeds": recording.seeds,
        "set_up": recording.set_up,
        "files": list(lab.change.edits),
        "versions": versions,
        "jobs": planned,
        "seconds": seconds,
        "wants_distinct": distinct,
        "new_words": _new_words(lab) if "old" in versions else [],
    }
    # The old code may import a file that the change deleted.
    deleted = {
        file.path: file for job in jobs for file in job.old if file.path not in lab.change.paths("new")
    }
    answers = event_lines.decode(_carry_out(lab, plan, deleted, seconds), Answer)
    return {answer.job: answer for answer in answers}


def _planned(lab: Lab, recording: Recording, job: Job, version: str) -> dict[str, Any]:
    return {
        "target": recording.targets.index(job.target),
        "reference": "new" if job.mutant else version,
        "other": version if job.mutant else "new",
        "is_mutant": bool(job.mutant),
        "changed": job.changed,
        "pinned": job.pinned,
        "constants": [each for each in toolkit(lab).constants(job.texts) if redact(str(each)) == str(each)],
        "may_show_set_order": any(
            may_show_order(job.target.path, data, job.target.name) for data, _ in job.texts
        ),
    }


def _new_words(lab: Lab) -> list[int | float | str]:
    old, new = (
        toolkit(lab).constants(
            (lab.change.read(side, path) or b"", range(sys.maxsize)) for path in lab.change.edits
        )
        for side in SIDES
    )
    return sorted({*new} - {*old}, key=str)


def replay(
    lab: Lab, scripts: Sequence[str], set_up: Sequence[str], code: Side, seed: int
) -> list[str | None]:
    """What each script prints in a fresh process, with one side's code on disk and under a hash seed."""
    plan = {"scripts": scripts, "set_up": set_up, "imports": []}
    printed = _carry_out(lab, plan, lab.overlay("new", code), 0, f"PYTHONHASHSEED={seed} ").split(b"\n")[:-1]
    outcomes = [msgspec.json.decode(line, type=str | None) for line in printed]
    return outcomes + [None] * (len(scripts) - len(outcomes))


def _carry_out(
    lab: Lab, plan: Mapping[str, Any], overlay: Overlay, seconds: float, prefix: str = "PYTHONHASHSEED=0 "
) -> bytes:
    """The inputs are made up, so the code runs with no service and nothing outside the copy to write to."""
    lab.check_budget()
    with lab.scratch_copy(overlay) as worker:
        plan_file, answers = (worker.workspace.folder / name for name in ("plan.json", "answers.json"))
        plan_file.write_text(json.dumps(plan, default=msgspec.to_builtins))
        answers.write_bytes(b"")
        with worker.executor.offline_command(prefix + toolkit(lab).command(plan_file, answers)) as started:
            status = started.child.wait(min(3 * seconds + GRACE_SECONDS, lab.seconds_left))
        if status != 0 and not answers.stat().st_size:
            lab.check_budget()
            raise NotMeasured(
                f"the search gave no answer: {tail(worker.executor.output(), 2) or 'it took too long'}"
            )
        return answers.read_bytes()
