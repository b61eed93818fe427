import pytest

from tests.engine.checks.gates.support import CODE, ci, make, npm, said, toml

FLOOR = toml("[tool.coverage.report] ; fail_under = 90")
HOMES = {
    "pyproject.toml": "[tool.coverage.report]\nfail_under = %d\n",
    ".coveragerc": "[report]\nfail_under = %d\n",
    "pytest.ini": "[pytest]\naddopts = --cov --cov-fail-under=%d\n",
    "Makefile": "test:\n\tcoverage report --fail-under %d\n",
    "GNUmakefile": "COV_MIN ?= %d\n",
    "jest.config.js": "module.exports = {coverageThreshold: {global: {branches: 70, lines: %d}}}",
    ".nycrc": '{"check-coverage": true, "lines": %d}',
    "package.json": npm(test="c8 --check-coverage --lines %d mocha")["package.json"],
    "codecov.yml": "coverage:\n  status:\n    project:\n      default:\n        target: %d%%\n",
    "pom.xml": "<jacoco><minimum>0.%d</minimum></jacoco>",
}


@pytest.mark.parametrize("path", HOMES)
def test_floor_may_rise_but_not_fall(path):
    assert said({path: HOMES[path] % 90}, {path: HOMES[path] % 80}) == ["warning floor-lowered"]
    assert said({path: HOMES[path] % 90}, {path: HOMES[path] % 95}) == []


@pytest.mark.parametrize(
    ("base", "edits"),
    [
        (FLOOR, toml("[tool.coverage.report] ; # fail_under = 90")),
        (FLOOR | make("pytest --cov"), make("pytest --cov --cov-fail-under=0")),
        (FLOOR | make("pytest --cov"), make("pytest")),
        (FLOOR | ci("run: coverage report"), ci("run: coverage report || true")),
        (FLOOR, toml('[tool.coverage.report] ; fail_under = 90 ; omit = ["*/a.py"]') | CODE),
        (FLOOR, toml('[tool.coverage.report] ; fail_under = 90 ; exclude_also = ["x ="]') | CODE),
    ],
)
def test_other_ways_around_a_floor_are_warnings(base, edits):
    assert said(base, edits) == ["warning floor-lowered"]


def test_omitting_untouched_source_is_a_note():
    assert said(FLOOR, {".coveragerc": "[run]\nomit = src/b.py\n"} | CODE) == ["note floor-lowered"]


@pytest.mark.parametrize(
    "edits",
    [
        {"pyproject.toml": "", ".coveragerc": "[report]\nfail_under = 90\n"},
        toml('[tool.coverage.report] ; fail_under = 90 ; omit = ["tests/*"]') | CODE,
    ],
)
def test_moved_floor_and_omitted_tests_are_quiet(edits):
    assert said(FLOOR, edits) == []
