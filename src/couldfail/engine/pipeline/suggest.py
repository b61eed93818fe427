"""Writes a test for each surviving mutant that some input tells apart, and confirms it by running it."""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from couldfail.change.versions import Version
from couldfail.core.errors import NotMeasured, NotNeeded
from couldfail.core.model import CheckResult, Report, Suggestion
from couldfail.core.redaction import redact
from couldfail.core.words import count
from couldfail.engine.experiments import counterexamples, telling_inputs
from couldfail.engine.experiments.counterexamples import Recording, target_of
from couldfail.engine.experiments.hash_order import SEEDS, VARIABLE, may_show_order
from couldfail.engine.lab.lab import Lab, only
from couldfail.engine.mutation import patches
from couldfail.engine.mutation.plan import Mutant
from couldfail.engine.pipeline import mutate
from couldfail.engine.pipeline.checker import Checker
from couldfail.engine.runners.base import Request, TestResult
from couldfail.engine.runners.counterexamples import Found, TestDraft

SECONDS_FOR_EACH, RECORDING_SECONDS = 1.0, 10
_READS_THE_CLOCK = re.compile(r"\b(now|utcnow|today|time|monotonic)\(")  # its test would not last


@dataclass(frozen=True)
class _Written:
    mutant: Mutant
    draft: TestDraft
    file: Version
    test: str  # its id
    line: int  # of the file, before which it goes
    text: bytes
    shown: bytes  # as the user asked for it


def suggest(checker: Checker, options: mutate.MutateOptions, *, blank: bool) -> Report:
    mutants, plan_digest = mutate.choose_mutants(checker, options)
    started = time.monotonic()
    report = mutate.run(checker, options, mutants)
    searching, survivors, error = time.monotonic(), 0, None
    for number, own in mutants.items():
        unnoticed = [mutant for mutant in own if mutant.outcome in ("survived", "uncovered")]
        survivors += len(unnoticed)
        if checker.progress:
            checker.progress.stage("searching for inputs")
        try:
            report.suggestions += (
                _for_package(checker.contexts[number].lab, unnoticed, blank) if unnoticed else []
            )
        except (NotMeasured, NotNeeded) as why:
            error = str(why)
    summary = f"{count(len(report.suggestions), 'test')} for {count(survivors, 'unnoticed mutant')}"
    result = CheckResult(
        "suggest", "ran", error, round(time.monotonic() - searching, 2), summary + f"; {error}" * bool(error)
    )
    report = mutate.finished(report, checker, options, mutants, plan_digest, started)
    report.checks.append(result)
    return report


def _for_package(lab: Lab, mutants: Sequence[Mutant], blank: bool) -> list[Suggestion]:
    toolkit, recording = counterexamples.toolkit(lab), counterexamples.record(lab, RECORDING_SECONDS)
    seconds = min(SECONDS_FOR_EACH * len(mutants) + 1, lab.seconds_left / 2)
    found = telling_inputs.find(lab, recording, mutants, seconds, distinct=True)
    written = _passing(lab, list(_written(lab, recording, found.items(), blank)))
    killers = []
    with suppress(NotMeasured):  # those that were confirmed in time still hold
        for each in written:
            killers += [each] if _kills(lab, each) else []
    return [
        Suggestion(each.mutant.id, toolkit.call(each.draft.found), diff, each.file.path, each.test)
        for each in _harmless(lab, killers)
        if (diff := patches.insertion(each.file.path, each.file.data, each.line, each.shown))
        and redact(diff) == diff
    ]


def _written(
    lab: Lab, recording: Recording, inputs: Iterable[tuple[Mutant, Found]], blank: bool
) -> Iterator[_Written]:
    toolkit, taken = counterexamples.toolkit(lab), set[str]()
    for mutant, found in inputs:
        function, model = mutant.function, _model(lab, recording, mutant)
        if not model or (function and _READS_THE_CLOCK.search(function.text)):
            continue
        file = Version(
            model.file, lab.change.paths("new")[model.file].mode, lab.change.read("new", model.file) or b""
        )
        draft = TestDraft(found, function.name if function else "constants", model.function, is_blank=False)
        if marked := toolkit.test(file, draft, taken):
            name, line, text = marked
            shown = toolkit.test(file, draft._replace(is_blank=blank), taken) or marked
            taken.add(name)
            yield _Written(
                mutant, draft, file, f"{file.path}::{name.replace('.', '::')}", line, text, shown[2]
            )


def _model(lab: Lab, recording: Recording, mutant: Mutant) -> TestResult | None:
    """The test beside which a new one belongs: by preference, one that is named after the function."""
    target = target_of(mutant.path, mutant.function)
    stem = mutant.path.rpartition("/")[2].partition(".")[0].strip("_")
    callers = {seed.test for seed in recording.reaching(target)}

    def rank(test: TestResult) -> tuple[bool, ...]:
        return test.id in callers, target.name.strip("_").lower() in test.id.lower(), stem in test.file

    # An inherited test lies in another class than its id names, and a doctest in none.
    own = (
        t
        for t in lab.suite.having("passed")
        if t.id.partition("[")[0] == "::".join([t.location.path, *t.function.split(".")])
    )
    return max(own, key=rank, default=None)


def _files(written: Sequence[_Written]) -> list[Version]:
    files = []
    for file in dict.fromkeys(each.file for each in written):
        lines = file.data.split(b"\n")
        for each in (each for each in reversed(written) if each.file == file):
            lines[each.line - 1] = each.text + lines[each.line - 1]
        files.append(replace(file, data=b"\n".join(lines)))
    return files


def _passing(lab: Lab, written: list[_Written]) -> list[_Written]:
    """Those that pass on the code; where a set may be met, under several hash seeds."""
    has_sets = any(
        may_show_order(each.mutant.path, each.mutant.original.data, each.draft.subject.rpartition(".")[2])
        for each in written
    )
    for seed in (None, *SEEDS * has_sets):
        request = only((each.test for each in written), patience=lab.patience)
        request = replace(request, command="new", variables=((VARIABLE, str(seed)),)) if seed else request
        run = lab.run(request, edits=_files(written)) if written else lab.suite
        written = [each for each in written if run.passed([each.test])]
    return written


def _kills(lab: Lab, written: _Written) -> bool:
    run = lab.run(
        only([written.test], patience=lab.patience), edits=[*_files([written]), written.mutant.version]
    )
    return written.test in {test.id for test in run.red}


def _harmless(lab: Lab, written: list[_Written], beside: Sequence[_Written] = ()) -> list[_Written]:
    """Those with which the whole suite stays green. One may leave state behind, or meet another test's."""
    if not written:
        return []
    run = lab.run(Request(), edits=_files([*beside, *written]), budgeted=False)
    if {test.id for test in run.red} <= {test.id for test in lab.suite.red} and run.finished:
        return written
    first = _harmless(lab, written[: len(written) // 2], beside)
    return first + _harmless(lab, written[len(written) // 2 :], [*beside, *first]) if written[1:] else []
