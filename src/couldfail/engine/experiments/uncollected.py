"""Runs the new test files that the runner did not collect. They may be opt-in for a reason, so this is confined."""

import posixpath
from dataclasses import replace

from couldfail.change.lineage import lineage
from couldfail.change.roles import Role
from couldfail.change.versions import Version
from couldfail.core.errors import NotMeasured, OutOfBudget
from couldfail.engine.experiments.base import experiment
from couldfail.engine.experiments.failures import is_cut_off
from couldfail.engine.lab.lab import Lab
from couldfail.engine.runners.base import Request, Run, TestResult, file_of
from couldfail.engine.runners.failure_kinds import FAILED_EXPECTATION
from couldfail.languages.names import reader_of

MOST_FILES = 5


def collected_files(lab: Lab) -> set[str]:
    return {file_of(test) for test in (*lab.suite.tests, *lab.suite.deselected, *lab.scope.known)}


@experiment
def failing_uncollected(lab: Lab) -> dict[str, list[TestResult]]:
    """For each new file that the suite left out, its tests that fail twice over because of the changed code."""
    change, collected = lab.change, collected_files(lab)
    written = {path for path, test in lineage(change).edited if test.discoverable and not test.skip}
    left_out = [
        file.path
        for file in change.with_role(Role.TEST)
        if not file.old and file.path in written - collected and change.measures(file.path)
    ]
    found = {}
    for path in left_out[:MOST_FILES]:
        try:
            if (failing := _failing(lab, path, 0)) and (
                again := {test.id for test in _failing(lab, path, 1)}
            ):
                found[path] = [test for test in failing if test.id in again]
        except OutOfBudget:
            raise
        except NotMeasured:
            continue  # it needs something that confinement denies
    return {path: tests for path, tests in found.items() if tests}


def _failing(lab: Lab, path: str, attempt: int) -> list[TestResult]:
    run = _run_file(lab, path, attempt)
    in_the_change = {test for site, seen in run.reach.items() for test in seen.watchers}
    return [
        test
        for test in run.red
        if not (test.is_file or test.hung or is_cut_off(test))
        and test.id in in_the_change
        and (
            test.kind in FAILED_EXPECTATION
            or any(frame.path in lab.change.edits for frame in test.frames[-1:])
        )
    ]


def _run_file(lab: Lab, path: str, attempt: int) -> Run:
    """By name. Where the runner's patterns still keep it out, a file that they let in is made to load it."""
    source = tuple(site for site in lab.watched if site.path in lab.change.edits)
    request = Request(command="new", files=(path,), adds_files=True, patience=lab.patience, trace=source)
    run, reader = lab.run(request, attempt=attempt), reader_of(path)
    hosts = [
        each
        for each in sorted(collected_files(lab))
        if reader_of(each) is reader and each in lab.change.paths("new")
    ]
    if any(test.file == path for test in run.tests.values()) or not reader or not hosts:
        return run
    suffix = posixpath.splitext(path)[1]
    host = max(hosts, key=lambda each: (each.endswith(suffix), len(posixpath.commonpath([each, path]))))
    loader = reader.loader(host, path, lab.change.read("new", path) or b"", lab.runner.environment().folder)
    edit = Version(host, lab.change.paths("new")[host].mode, loader.encode())
    return lab.run(replace(request, files=(host,), adds_files=False), edits=[edit], attempt=attempt)
