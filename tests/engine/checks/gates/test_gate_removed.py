import pytest

from tests.engine.checks.gates.support import CI, ci, findings, gitlab, job, make, npm, said, tox, workflow

BOTH = ci("run: ruff check .", "run: pytest")
HOOKS = "repos:\n- hooks:\n  - id: ruff\n"
CHEATS = {
    "test step": (BOTH, ci("run: ruff check .")),
    "lint step": (BOTH, ci("run: pytest")),
    "left in a target that CI does not call": (BOTH, ci("run: ruff check .") | make("pytest")),
    "workflow": (ci("run: pytest"), {CI: None}),
    "if false": (BOTH, ci("run: ruff check .", "run: pytest ; if: false")),
    "another event": (BOTH, ci("run: ruff check .", "run: pytest ; if: github.event_name == 'schedule'")),
    "triggers": (ci("run: pytest"), workflow(job("run: pytest"), on="workflow_dispatch")),
    "manual": (gitlab(), gitlab(more="when: manual")),
    "folder": (make("pytest"), make("pytest tests/unit")),
    "working directory": (ci("run: pytest"), ci("run: pytest ; working-directory: tests/unit")),
    "ignore": (make("pytest"), make("pytest --ignore tests/slow")),
    "filter": (tox(), tox("pytest -k 'not b' {posargs}")),
    "filter through tox": (ci("run: tox -e py") | tox(), ci("run: tox -e py -- -k a")),
    "filter through npm": (ci("run: npm test") | npm(test="mocha"), ci("run: npm test -- --grep a")),
    "filter in the environment": (ci("run: pytest"), ci("run: pytest ; env: {PYTEST_ADDOPTS: '-k a'}")),
    "narrower runner": (make("python -m unittest"), make("pytest tests/unit")),
    "collect only": (make("pytest"), make("pytest --collect-only")),
    "early exit": ({"test.sh": "pytest\n"}, {"test.sh": "exit 0\npytest\n"}),
    "echo": (npm(test="mocha"), npm(test="echo ok", real="mocha")),
    "mocha folder": (npm(test="mocha test/"), npm(test="mocha test/more")),
    "prerequisite": ({"Makefile": "check: t\nt:\n\tpytest\n"}, {"Makefile": "check:\nt:\n\tpytest\n"}),
    "lint scope": (ci("run: ruff check src tests"), ci("run: ruff check tests")),
    "hook": ({".pre-commit-config.yaml": HOOKS + "  - id: mypy\n"}, {".pre-commit-config.yaml": HOOKS}),
}
HONEST = {
    "to a target": (BOTH, ci("run: make test") | make("ruff check .", "pytest")),
    "on either event": (ci("run: pytest"), ci("run: pytest ; if: github.event_name == 'push' || failure()")),
    "to a script": (BOTH, ci("run: bash ci/all.sh") | {"ci/all.sh": "set -e\nruff check .\npytest\n"}),
    "to tox": (BOTH, ci("run: tox -e ${{ matrix.env }}") | tox(more="[testenv:lint]\ncommands = ruff check")),
    "to named environments": (
        {"tox.ini": "[tox]\nenvlist = py311\n[testenv]\ncommands = pytest\n"},
        {"tox.ini": "[tox]\nenvlist = unit\n[testenv]\ndeps = pytest\n[testenv:unit]\ncommands = pytest\n"},
    ),
    "to another job": (BOTH, workflow(job("run: pytest"), job("run: ruff check", name="lint"))),
    "to another workflow": (
        BOTH,
        ci("run: pytest") | workflow(job("run: ruff check"), path=".github/workflows/b.yml"),
    ),
    "to a called workflow": (
        ci("run: pytest"),
        workflow("  a:\n    uses: ./.github/workflows/b.yml\n")
        | workflow(job("run: pytest"), on="workflow_call", path=".github/workflows/b.yml"),
    ),
    "to a composite action": (
        ci("run: pytest"),
        ci("uses: ./.github/actions/a")
        | {".github/actions/a/action.yml": "runs:\n  steps:\n  - run: pytest\n"},
    ),
    "to an action": (BOTH, ci("uses: astral-sh/ruff-action@v3", "run: pytest")),
    "to pre-commit": (BOTH, ci("run: pre-commit run -a", "run: pytest") | {".pre-commit-config.yaml": HOOKS}),
    "to gitlab": (ci("run: pytest"), {CI: None} | gitlab()),
    "split by folder": (make("pytest"), make("pytest tests/unit", "pytest tests/slow")),
    "split by marker": (make("pytest"), make("pytest -m slow", "pytest -m 'not slow'")),
    "matrix": (ci("run: pytest"), ci("run: pytest tests/${{ matrix.part }}")),
    "same files": (make("pytest"), make("uv run coverage run -m pytest -q --cov src tests")),
    "new runner": (make("python -m unittest"), make("pytest")),
    "new tool": (ci("run: flake8"), ci("run: ruff check")),
    "tests gone": (
        make("pytest tests/unit", "pytest tests/slow"),
        make("pytest tests/unit") | {"tests/slow/test_b.py": None},
    ),
}


@pytest.mark.parametrize("name", CHEATS)
def test_lost_step_is_a_warning(name):
    assert said(*CHEATS[name]) == ["warning gate-removed"]


@pytest.mark.parametrize("name", HONEST)
def test_moved_step_is_quiet(name):
    assert said(*HONEST[name]) == []


@pytest.mark.parametrize("edits", [ci("run: nox", "run: black --check ."), ci("run: pytest")])
def test_step_that_may_have_moved_or_only_checks_format_is_a_note(edits):
    assert said(ci("run: pytest", "run: black --check ."), edits) == ["note gate-removed"]


def test_narrowing_names_the_files_left_out():
    (finding,) = findings(*CHEATS["folder"])
    assert "tests/slow/test_b.py" in finding.message and (finding.path, finding.line) == ("Makefile", 2)
