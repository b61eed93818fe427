"""Named tests, judged by the runner's own results."""

import re
from dataclasses import replace

from couldfail.core.errors import NotMeasured
from couldfail.core.words import clip, count, tail
from couldfail.engine.done import evidence
from couldfail.engine.done.criteria import plain_name
from couldfail.engine.done.criterion_run import CriterionOutcome, CriterionRun
from couldfail.engine.done.lint import misspelt
from couldfail.engine.lab.confined import require_unrefused
from couldfail.engine.lab.lab import require_own_code
from couldfail.engine.runners.base import Request, Run, TestResult, file_of


def _is_named(test: TestResult, name: str) -> bool:
    """A name stands for its rows, its subtests, and all that a file or a folder holds."""
    return bool(re.match(rf"{re.escape(name.rstrip('/'))}($|[\[:/]| > )", plain_name(test.id))) or (
        test.is_file and test.is_red
    )


def run(attempt: CriterionRun) -> CriterionOutcome:
    for reason in misspelt(attempt.criterion.check):
        raise NotMeasured(reason)
    names = attempt.criterion.check.test_names
    results: dict[str, list[TestResult]] = {}
    outcome, logs = CriterionOutcome("holds", ""), []
    for lab in dict.fromkeys(attempt.lab_for(file_of(name)) for name in names):
        own = [name for name in names if attempt.lab_for(file_of(name)) is lab]
        ran, artefacts = _run_in_one_package(attempt, own)
        outcome.files |= artefacts
        outcome.command, outcome.exit_status = lab.runner.environment().test_command, ran.status
        results |= {name: [test for test in ran.tests.values() if _is_named(test, name)] for name in own}
        logs.append(ran.output)
    outcome.files["log.txt"] = "\n".join(logs).encode()
    return _judged(outcome, results)


def _run_in_one_package(attempt: CriterionRun, names: list[str]) -> tuple[Run, dict[str, bytes]]:
    """Run the files that hold the named tests. Returns the run, and the files to keep as evidence."""
    paths = {*attempt.change.paths("new"), *attempt.overlay}
    files = sorted(
        path for path in paths for name in names if f"{path}/".startswith(f"{file_of(name).rstrip('/')}/")
    )
    request = Request(
        command="new", files=tuple(files), adds_files=True, explain=True, stall=attempt.criterion.timeout
    )
    with attempt.copy(file_of(names[0])) as worker:
        ran = worker.executor.run(request) if files else Run(reached_runner=True, finished=True)
        artefacts = evidence.artefacts(attempt.criterion, worker.workspace.tree)
    require_own_code(ran)
    require_unrefused(ran)
    if not ran.reached_runner and not ran.timed_out and attempt.side == "new":
        raise NotMeasured(f"the test command ran no test: {tail(ran.output, 2)}")
    return ran, artefacts


def _judged(outcome: CriterionOutcome, results: dict[str, list[TestResult]]) -> CriterionOutcome:
    """The outcome with its status. `results` has the tests that each of the criterion's names matched."""
    tests = list({test.id: test for found in results.values() for test in found}.values())
    passed = [test for test in tests if test.outcome == "passed"]
    outcome.counts = {"passed": len(passed), "total": len(tests)}
    if red := next((test for test in tests if test.is_red), None):
        return replace(outcome, status="fails", detail=f"{red.id} fails", witness=clip(red.failure, 240))
    if hung := next((test for test in tests if test.outcome in ("unfinished", "not_run")), None):
        return replace(outcome, status="no_answer", detail=f"{hung.id} did not finish")
    if missing := next((name for name, found in results.items() if not found), None):
        return replace(outcome, status="fails", detail=f"no test matches {missing}")
    if idle := next(
        (name for name, found in results.items() if not any(test in passed for test in found)), None
    ):
        return replace(
            outcome, status="pending", detail=f"{idle} is {results[idle][0].outcome}, so it shows nothing"
        )
    return replace(outcome, detail=f"{count(len(passed), 'test')} passed")
