"""Looks for a program on which two versions disagree. `main` reads a plan, and writes a line of JSON for each job."""

from __future__ import annotations

import json
import os
import sys
import time
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

from . import outcomes, programs, varying
from .programs import Node
from .versions import Code, Guard, Outcome, Version, limit_memory, load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

FEWEST_TRIES = 120  # whatever the time, so that slow imports leave some search
FEWEST_SEEDS = 20
PATIENCE = 1500  # tries with no new way through the code, after which a search ends
MOST_SHRINKS, REPEATS = 150, 8
SEED_WORK, LEAST_WORK = 200_000, 5000  # in lines that run
_WRONG_TYPE = (("builtins", "TypeError"), ("builtins", "AttributeError"))


class Gap(NamedTuple):
    """How two versions disagree on a program."""

    program: Node
    observation: tuple[int, str]
    reference: Outcome
    other: Outcome
    is_crash: bool


class Search:
    """One job: a function, the version that is taken to be right, and another."""

    def __init__(self, job: dict[str, Any], reference: Version, other: Version, session: Session) -> None:
        self.job, self.reference, self.other, self.session = job, reference, other, session
        self.changed = {(path, line) for path, line in job["changed"]}
        self.pinned = [{(path, line) for path, line in each} for each in job["pinned"]]
        self.expected_errors: set[Any] = set()
        self.most_work, self.tries = SEED_WORK, 0
        self.features: set[Any] = set()
        self.lines: set[Any] = set()  # of the snapshot, that any input ran
        self.corpus: list[Node] = []  # each took a new way through the code
        self.near: list[Node] = []  # and ran a changed line

    def usable(self, seeds: list[dict[str, Any]], seconds: float) -> list[Node]:
        """The tests' own calls that can be repeated. Those from within the source serve only where no other can."""
        deadline = self.session.spent + seconds
        for is_inner in (False, True):
            own = [
                s["node"] for s in seeds if s["is_inner"] == is_inner and self.job["target"] in s["targets"]
            ]
            found: list[tuple[Node, Outcome]] = []
            # Every seventh first, so that a short time still sees calls of all the tests.
            for node in (node for start in range(7) for node in own[start::7]):
                if len(found) >= FEWEST_SEEDS and self.session.spent > deadline:
                    break
                each = self.session.ask(self.reference, Code.of(node), SEED_WORK)
                found += [(node, each)] if each and each.lines and not each.is_crash else []
            if found:
                found = self._without_needless_work(found)
                self.most_work = max(LEAST_WORK, 20 * max(each.work for _, each in found))
                # Those that run the most changed lines come first, and of those the shortest.
                found.sort(key=lambda each: (-len(each[1].lines & self.changed), len(Code.of(each[0]).text)))
                return [node for node, _ in found]
        return []

    def _without_needless_work(self, found: list[tuple[Node, Outcome]]) -> list[tuple[Node, Outcome]]:
        """Each input near a long-running call runs long too. So one stays only for a changed line that no other runs."""
        kept: list[tuple[Node, Outcome]] = []
        seen: set[Any] = set()
        for node, each in sorted(found, key=lambda pair: pair[1].work):
            if each.work <= LEAST_WORK or not kept or not seen >= each.lines & self.changed:
                kept.append((node, each))
                seen |= each.lines
        return kept

    def find(self, seeds: list[Node], seconds: float) -> list[Gap]:
        """At most two: another result, and an error."""
        if not self.job["is_mutant"] and self.pinned:  # a test may expect the error that the new code raises
            ran = (self.session.ask(self.other, Code.of(seed), self.most_work) for seed in seeds)
            self.expected_errors = {each.error for each in ran if each}
        best: dict[bool, Gap] = {}  # by whether the other version raises
        deadline, fresh_at, tried = self.session.spent + seconds, 0, set()
        for count, program in enumerate(self._candidates(seeds)):
            is_late = count > FEWEST_TRIES + len(seeds) and self.session.spent > deadline
            if is_late or count - fresh_at > PATIENCE or self.other.is_broken:
                break
            if (code := Code.of(program)) in tried:
                continue
            tried.add(code)
            known = len(self.corpus)
            gap = self._compare(program, code)
            fresh_at = count if len(self.corpus) > known else fresh_at
            known_gap = best.get(bool(gap and gap.other.error))
            if gap and (not known_gap or gap.is_crash > known_gap.is_crash) and self._is_steady(gap):
                best[bool(gap.other.error)] = self._shrunk(gap)
                # Beside a test that fails before, only a crash is more than a note.
                needs_a_crash = self.pinned and not any(each.is_crash for each in best.values())
                if self.job["is_mutant"] or (False in best and not needs_a_crash):
                    break
        return list(best.values())

    def _candidates(self, seeds: list[Node]) -> Iterator[Node]:
        varier = varying.Varier(seeds, self.job["constants"], goes_far=self.job["is_mutant"])
        edges = (each for row in zip_longest(*map(varier.edges, seeds[:12])) for each in row if each)
        yield from chain(seeds, self.session.corpora.get(self.job["target"], ()), islice(edges, FEWEST_TRIES))
        self.session.corpora[self.job["target"]] = self.corpus
        while True:
            yield from islice(edges, 1)
            is_near = self.near and varier.random.random() < 0.7
            yield varier.nearby(varier.random.choice(self.near if is_near else self.corpus or seeds))

    def _compare(self, program: Node, code: Code | None = None, *, is_repeat: bool = False) -> Gap | None:
        ask, code = self.session.ask, code or Code.of(program)
        reference = ask(self.reference, code, self.most_work, is_repeat)
        if not reference or reference.is_crash or (reference.error and not self.job["is_mutant"]):
            return None  # an input that it refuses shows nothing
        other = ask(self.other, code, self.most_work, is_repeat)
        for outcome in filter(None, [reference if self.job["is_mutant"] else None, other]):
            self.lines |= outcome.lines
        self.tries += bool(other and (other.lines & self.changed or not self.job["is_mutant"]))
        if not other or other.missing_key in self.session.plan["new_words"]:
            return None  # a record without a field that the change brings is no real input
        if other.error in _WRONG_TYPE and _holds_a_guess(program):
            return None
        if not self.features >= (features := reference.features | {(*each, 0) for each in other.features}):
            self.features |= features
            self.corpus.append(program)
            self.near += [program] * bool(other.lines & self.changed)
        is_crash = other.is_crash and other.error not in self.expected_errors
        observation = _first_difference(reference, other, program.items[-1].label[0])
        if not observation or (
            not is_crash and any(other.lines & self.changed <= each for each in self.pinned)
        ):
            return None
        gap = Gap(program, observation, reference, other, is_crash)
        return None if self.job["is_mutant"] and tuple(_lines(gap)) in self.session.taken else gap

    def _is_steady(self, gap: Gap) -> bool:
        """A clock, a counter or a random number gives another outcome before long."""
        if self.job["may_show_set_order"] and _is_reordered(gap):
            return False
        repeats = (self._compare(gap.program, is_repeat=True) for _ in range(REPEATS))
        return all(again and _told(again) == _told(gap) for again in repeats)

    def _shrunk(self, gap: Gap) -> Gap:
        best, left = gap, MOST_SHRINKS
        while left > 0:
            for program in islice(varying.simpler(best.program), left):
                left -= 1
                if (smaller := self._compare(program)) and smaller.other.error == gap.other.error:
                    best = smaller
                    break
            else:
                break
        return best if best is gap or self._is_steady(best) else gap


def _first_difference(reference: Outcome, other: Outcome, last: int) -> tuple[int, str] | None:
    if reference.error or other.error:
        return None if reference.error == other.error else next(iter(reference.seen), (last, "{}"))
    shared = (key for key in reference.seen if key in other.seen)
    return next((key for key in shared if not outcomes.are_alike(reference.seen[key], other.seen[key])), None)


def _holds_a_guess(program: Node) -> bool:
    return any(slot.is_guessed for _, node, slot in programs.walk(program) if node.kind == "value")


def _told(gap: Gap) -> list[str]:
    return [repr(each.error or each.seen.get(gap.observation)) for each in (gap.reference, gap.other)]


def _is_reordered(gap: Gap) -> bool:
    one, other = map(sorted, _told(gap))
    return one == other


def _lines(gap: Gap) -> list[str]:
    return programs.readable(programs.with_named_arguments(gap.program), *gap.observation)


class Session:
    """What the jobs share: the versions' processes, their answers, and the time."""

    def __init__(self, plan: dict[str, Any]) -> None:
        self.plan = plan
        self.versions: dict[str, Version] = {}
        self.answers: dict[Version, dict[Code, Outcome | None]] = {}
        self.corpora: dict[int, list[Node]] = {}  # by target, what the last job found worth varying
        self.taken: set[tuple[str, ...]] = set()  # each mutant gets an input of its own

    @property
    def spent(self) -> float:
        """In CPU seconds, so that a busy machine finds the same."""
        return time.process_time() + sum(version.cpu for version in self.versions.values())

    def version(self, name: str) -> Version:
        if name not in self.versions:
            self.versions[name] = Version(self.plan["versions"][name], self.plan)
        return self.versions[name]

    def ask(self, version: Version, code: Code, most_work: int, is_repeat: bool = False) -> Outcome | None:
        answers = self.answers.setdefault(version, {})
        if is_repeat or code not in answers:
            if len(answers) > PATIENCE:
                answers.clear()
            answers[code] = version.run(code, most_work)
        return answers[code]

    def run(self) -> Iterator[dict[str, Any]]:
        jobs = self.plan["jobs"]
        for number, job in enumerate(jobs):
            left = self.plan["seconds"] - self.spent
            if left <= 0 and number and job["is_mutant"]:
                break  # each costs the project's imports
            search = Search(job, self.version(job["reference"]), self.version(job["other"]), self)
            share = left / (len(jobs) - number)
            seeds = search.usable(
                [s for s in self.plan["seeds"] if job["is_mutant"] or not s["is_private"]], share / 2
            )
            gaps = search.find(seeds, share) if seeds else []
            yield {
                "job": number,
                "tries": search.tries,
                "lines": sorted(search.lines),
                "found": [self._described(gap, search) for gap in gaps],
            }
            if job["is_mutant"]:
                search.other.close()
                self.answers.pop(search.other, None)

    def _described(self, gap: Gap, search: Search) -> dict[str, Any]:
        lines, error = _lines(gap), gap.reference.error
        self.taken.update([tuple(lines)] if self.plan["wants_distinct"] else [])
        return {
            "lines": lines,
            "value": "" if error else repr(gap.reference.seen[gap.observation]),
            "error": programs.source(Node("name", error), {}) if error else "",
            "raises": bool(gap.other.error),
            "is_crash": gap.is_crash,
            "ran": sorted(gap.other.lines & search.changed),
        }


def _replayed(script: str, guard: Guard) -> str | None:
    """What a script prints, in a fork of a process that has run nothing."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            sys.stdout = out = open(writing, "w", encoding="utf-8")  # noqa: SIM115
            guard.switch(2)
            exec(script, {"__name__": "__main__"})
            out.flush()
        finally:
            os._exit(guard.has_stopped)
    os.close(writing)
    with open(reading, encoding="utf-8") as printed:
        text = printed.read()
    return None if os.waitpid(child, 0)[1] else text.rstrip("\n") or None


def main(plan_file: str, answer_file: str) -> None:
    with open(plan_file, encoding="utf-8") as stream:
        plan = json.load(stream)
    if "scripts" in plan:
        guard = Guard()
        load(plan)
        limit_memory()
        answers: Any = (_replayed(script, guard) for script in plan["scripts"])
    else:
        for seed in plan["seeds"]:
            seed["node"] = programs.loads(seed["program"])
        names = (
            n
            for s in plan["seeds"]
            for _, node, slot in programs.walk(s["node"])
            for n in (node, *slot.options)
        )
        plan["imports"] = programs.imported(
            "".join(programs.source(n, {}) for n in names if n.kind == "name")
        )
        answers = Session(plan).run()
    with open(answer_file, "w", encoding="utf-8") as stream:
        for answer in answers:
            print(json.dumps(answer), file=stream, flush=True)
