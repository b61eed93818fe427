"""Runs the base's tests on the new code, and finds out which tests are new.

An oracle is all that judges the code on one side of the change: tests, baselines and their settings.
"""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from couldfail.change.files import Change
from couldfail.change.lineage import lineage
from couldfail.change.renames.applying import adapted_tests, for_new_code
from couldfail.change.roles import Role
from couldfail.change.versions import Version
from couldfail.core.ecosystems import INLINE_TEST_SUFFIXES
from couldfail.core.errors import OutOfBudget
from couldfail.engine.experiments.base import experiment
from couldfail.engine.experiments.test_ids import base_name, request_for
from couldfail.engine.lab.confined import RefusedRun
from couldfail.engine.lab.lab import Lab
from couldfail.engine.runners.base import Request, Run, Site, TestResult, file_of
from couldfail.engine.runners.failure_kinds import FAILED_IMPORT
from couldfail.languages import Language, language_of
from couldfail.languages.base import Spot
from couldfail.languages.tampering import tampering_of


def inline_tests_changed(change: Change) -> dict[str, list[str]]:
    """For each source file, the inline tests that differ."""
    return {
        file.path: names
        for file in change.with_role(Role.SOURCE)
        if file.measurable
        and change.measures(file.path)
        and (names := file.measurable.changed_inline_tests(file.data("old"), file.data("new")))
    }


def _holds_tests(language: Language, data: bytes) -> bool:
    return any(test.discoverable for test in language.tests(data) or ())


def _had_inline_tests(change: Change, path: str) -> bool:
    language, data = language_of(path), change.read("old", path) or b""
    if language and language.has_inline_tests(data):
        return _holds_tests(language, data)
    return b">>>" in data and change.runs_doctests


@experiment
def original_request(lab: Lab) -> Request | None:
    """A request for the base's tests that the change may have altered, or None if there are none."""
    change = lab.change
    if lab.settings_differ or any(file.old for file in change.with_role(Role.BASELINE)):
        return Request(patience=lab.patience)
    if any(test.focused for _, test in lineage(change).new):  # under Mocha, that silences every file
        return Request(patience=lab.patience)
    edited = [file for file in change.with_role(Role.TEST) if file.old]
    owners = {test.file for test in lab.suite.tests.values()}
    files = {path for path in inline_tests_changed(change) if _had_inline_tests(change, path)}
    for file in edited:
        assert file.old
        if file.language and file.path not in owners and not _holds_tests(file.language, file.old.data):
            return Request(patience=lab.patience)  # a helper, which any test may use
        stem = file.old.path.rpartition("/")[2].partition(".")[0]
        named = re.compile(rb"\b%b\b" % re.escape(os.fsencode(stem)))
        files.add(file.old.path)
        files.update(path for path in owners if named.search(change.read("new", path) or b""))
    return Request(files=tuple(sorted(files)), patience=lab.patience) if files else None


def _first_original(lab: Lab) -> Run | None:
    request = original_request(lab)
    source = tuple(site for site in lab.watched if site.path in lab.change.edits)
    renamed = list(adapted_tests(lab.change, "old").values())
    return lab.run(replace(request, trace=source), oracle="old", edits=renamed) if request else None


@experiment
def _lenient_files(lab: Lab) -> list[Version]:
    """The base's test files that fail to import, rewritten to go on past the failed import.

    One import of a name that is gone would otherwise hide what every test in its file does."""
    change, run = lab.change, _first_original(lab)
    broken = [t for t in run.red if t.is_file and t.kind in FAILED_IMPORT] if run else []
    paths = {test.frames[-1].path for test in broken if test.frames}
    versions = (
        for_new_code(change, Version(path, change.paths("old")[path].mode, data))
        for path in sorted(paths)
        if change.role(path).is_oracle and (data := change.read("old", path))
    )
    return [
        replace(v, data=tampering.lenient(v.data)) for v in versions if (tampering := tampering_of(v.path))
    ]


def run_original(lab: Lab, request: Request, attempt: int = 0, edits: Sequence[Version] = ()) -> Run:
    """Run some of the base's tests on the new code, with the change's renames applied."""
    renamed = adapted_tests(lab.change, "old").values()
    return lab.run(request, oracle="old", edits=[*renamed, *_lenient_files(lab), *edits], attempt=attempt)


@experiment
def original(lab: Lab) -> Run | None:
    """The run of the base's tests on the new code. Its failures show nothing if it has anything in `blocked`."""
    try:
        return _original(lab)
    except RefusedRun as refused:
        return refused.run


def _original(lab: Lab) -> Run | None:
    run = _first_original(lab)
    if not run or not _lenient_files(lab):
        return run
    broken = [test for test in run.red if test.is_file]
    again = run_original(lab, replace(request_for(broken), patience=lab.patience))
    return replace(
        run, tests={name: test for name, test in run.tests.items() if test not in broken} | again.tests
    )


def unloaded_files(lab: Lab) -> set[str]:
    """The changed files for which the base's tests gave no result, as they do not build with the new code."""
    run = original.or_else(lab, None)
    if not run or not run.unbuilt:
        return set()
    return {file.path for file in lab.change.files} - {t.file for t in run.tests.values() if not t.is_file}


def base_has_tests(change: Change) -> bool:
    return any(
        change.role(path) is Role.TEST or path.endswith(INLINE_TEST_SUFFIXES) for path in change.paths("old")
    )


def by_definition(run: Run) -> dict[tuple[str, str], list[TestResult]]:
    """A run's results by the file and name of the function behind them."""
    found: dict[tuple[str, str], list[TestResult]] = {}
    for test in run.tests.values():
        found.setdefault((test.location.path, test.function), []).append(test)
    return found


def watched(change: Change) -> Iterator[Site]:
    """The assertions of new and edited tests, to learn whether they are ever reached."""
    for path, test in lineage(change).edited:
        spots = (Spot(a.line, a.column) for a in test.assertions if a.column is not None)
        yield from (Site(path, spot) for spot in spots if test.discoverable and change.measures(path))


@experiment
def new_tests(lab: Lab) -> list[TestResult]:
    """The passing tests that the change added or edited, new rows and new expectations included."""
    change = lab.change
    functions = {(path, test.name) for path, test in lineage(change).edited}
    request, before = original_request(lab), original(lab)
    inline = inline_tests_changed(change)

    def is_new(test: TestResult) -> bool:
        file = change.file(test.file)
        if (test.location.path, test.function) in functions or (file and not file.old):
            return True
        old_name = base_name(change, test.id)
        if (
            not request
            or not before
            or (request.files is not None and file_of(old_name) not in request.files)
        ):
            return False
        was = before.result(old_name)
        if test.is_doctest and any(test.id.endswith(name) for name in inline.get(test.file, ())):
            return True
        if was is None and before.unbuilt:  # one file that does not compile hides its whole package
            return False
        return was is None or (was.outcome != "passed" and not was.is_file)

    return [test for test in lab.suite.having("passed") if is_new(test)]


def new_test_ids(lab: Lab) -> set[str]:
    """The ids of `new_tests`, or none if the budget ran out before they were known."""
    try:
        return {test.id for test in new_tests(lab)}
    except OutOfBudget:
        return set()
