"""Facts about the two oracles that several checks share."""

from functools import cache

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.checks.failures import base_name
from couldfail.lab.experiments import Lab
from couldfail.languages.compare import compare
from couldfail.runners.base import Request, Run, TestResult, file_of


def inline_tests_changed(change: Change) -> dict[str, list[str]]:
    """For each source file, the functions whose doctests differ."""
    return {
        file.path: names
        for file in change.with_role(Role.SOURCE)
        if file.language and (names := file.language.changed_inline_tests(file.data("old"), file.data("new")))
    }


@cache
def original_request(lab: Lab) -> Request | None:
    """The base's tests that could answer differently from the new ones. None: there are none."""
    change = lab.change
    if lab.settings_differ or any(file.old for file in change.with_role(Role.BASELINE)):
        return Request(patience=lab.patience)
    edited = [file for file in change.with_role(Role.TEST) if file.old]
    owners = {test.file for test in lab.suite.tests.values()}
    files = set(inline_tests_changed(change)) if change.runs_doctests else set()
    files = {path for path in files if b">>>" in (change.read("old", path) or b"")}
    for file in edited:
        assert file.old
        if file.language and b"def test" not in file.old.data and file.path not in owners:
            return Request(patience=lab.patience)  # a helper, which any test may use
        stem = file.old.path.rpartition("/")[2].partition(".")[0].encode()
        files.add(file.old.path)
        files.update(path for path in owners if stem in (change.read("new", path) or b""))
    return Request(files=tuple(sorted(files)), patience=lab.patience) if files else None


def original(lab: Lab) -> Run | None:
    """The base's oracle on the new code."""
    request = original_request(lab)
    return lab.run(request, oracle="old") if request else None


@cache
def changed_test_functions(change: Change) -> set[tuple[str, str]]:
    found = set()
    for file in change.with_role(Role.TEST):
        if after := file.outline("new"):
            functions = compare(file.outline("old"), after, []).functions
            found |= {(file.path, function.name.partition(".<")[0]) for function in functions}
    return found


@cache
def new_tests(lab: Lab) -> list[TestResult]:
    """The passing tests that the change added or edited, new rows and new expectations included."""
    change = lab.change
    functions = changed_test_functions(change)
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
        return was is None or (was.outcome != "passed" and not was.is_file)

    return [test for test in lab.suite.having("passed") if is_new(test)]
