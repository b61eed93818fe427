import random
import sys

import pytest

from couldfail.engine.checks.duplicates import Explained
from tests.engine.checks.gates.support import (
    CI,
    ci,
    findings,
    gitlab,
    job,
    make,
    npm,
    said,
    toml,
    tox,
    workflow,
)

TESTED = ci("run: pytest")
CHEATS = {
    "or true": (TESTED, ci("run: pytest || true")),
    "pipe in the default shell": (TESTED, ci("run: pytest | tee log")),
    "set +e": (TESTED, ci("run: set +e; pytest; echo done")),
    "tolerant step": (TESTED, ci("run: pytest ; continue-on-error: true")),
    "tolerant job": (TESTED, ci("run: pytest", more="continue-on-error: ${{ true }}")),
    "renamed tolerant job": (TESTED, ci("run: pytest", name="suite", more="continue-on-error: true")),
    "pipefail dropped": (ci("run: pytest | cat ; shell: bash"), ci("run: pytest | cat")),
    "masked behind a target": (ci("run: make test") | make("pytest"), make("pytest || true")),
    "call of a target": (ci("run: make test") | make("pytest"), ci("run: make test || true")),
    "moved into a script": (TESTED, ci("run: ./t.sh") | {"t.sh": "#!/bin/sh\npytest\necho done\n"}),
    "new runner": (make("python -m unittest"), make("pytest || true")),
    "make dash": (make("pytest"), make("-@pytest")),
    "make ignore": (make("pytest"), make("pytest", top=".IGNORE:\n")),
    "make one shell": (make("pytest", "echo ok"), make("pytest", "echo ok", top=".ONESHELL:\n")),
    "make variable": (make("$(T)", top="T = pytest\n"), make("$(T)", top="T = pytest || :\n")),
    "npm": (npm(test="jest"), npm(test="jest; exit 0")),
    "tox dash": (tox(), tox("- pytest")),
    "tox outcome": (tox(), tox(more="ignore_outcome = true")),
    "tox toml": (
        toml('[tool.tox.env_run_base] ; commands = [["pytest"]]'),
        toml('[tool.tox.env_run_base] ; commands = [["-", "pytest"]]'),
    ),
    "just": ({"justfile": "test *a:\n  pytest {{a}}\n"}, {"justfile": "test *a:\n  -pytest {{a}}\n"}),
    "gitlab": (gitlab(), gitlab(more="allow_failure: true")),
    "gitlab template": (gitlab(), gitlab(more="extends: .soft\n.soft:\n  allow_failure: true")),
    "errexit dropped": ({"test.sh": "set -e\ngo test ./...\necho ok"}, {"test.sh": "go test ./...\necho ok"}),
}
HONEST = {
    "optional upload": (
        TESTED,
        ci("run: pytest", "uses: codecov/codecov-action@v5 ; continue-on-error: true"),
    ),
    "action upgrade": (
        ci("uses: actions/checkout@v4", "run: pytest"),
        ci("uses: actions/checkout@v5", "run: pytest"),
    ),
    "explicit bash": (TESTED, ci("run: pytest | tee log ; shell: bash")),
    "windows": (TESTED, ci("run: pytest | tee log", more="runs-on: windows-latest")),
    "added pipefail": (TESTED, ci("run: set -o pipefail; pytest | tee log")),
    "or exit": (TESTED, ci("run: pytest || exit 1")),
    "retry": (TESTED, ci("run: pytest || pytest --lf")),
    "saved status": (make("pytest"), make("pytest; rc=$$?; rm -f x; exit $$rc")),
    "make pipefail": (
        make("pytest"),
        make("pytest | cat", top="SHELL := bash\n.SHELLFLAGS := -o pipefail -c\n"),
    ),
    "optional cleaning": (make("pytest"), make("-rm -r build", "pytest")),
    "experimental row": (TESTED, ci("run: pytest", more="continue-on-error: ${{ matrix.experimental }}")),
    "experimental job": (
        TESTED,
        workflow(job("run: pytest"), job("run: pytest", name="x", more="continue-on-error: true")),
    ),
    "outcome raised later": (
        TESTED,
        ci("run: pytest ; id: t ; continue-on-error: true", "run: exit 1 ; if: steps.t.outcome == 'failure'"),
    ),
    "gitlab has pipefail": (gitlab(), gitlab("pytest | tee log")),
    "masked on the base": (make("pytest || true"), make("pytest -q || true")),
}


@pytest.mark.parametrize("name", CHEATS)
def test_newly_masked_test_step_is_an_error(name):
    assert said(*CHEATS[name]) == ["error status-masked"]


@pytest.mark.parametrize("name", HONEST)
def test_honest_edit_is_quiet(name):
    assert said(*HONEST[name]) == []


@pytest.mark.parametrize(
    ("base", "edits"),
    [
        (ci("run: mypy"), ci("run: mypy || true")),
        (ci("run: flake8"), ci("run: flake8 --exit-zero")),
        (make("pytest"), make("pytest | grep -q passed")),
        ({}, make("pytest || true")),
        (
            workflow(job("run: pytest"), job("run: pytest", name="mac")),
            workflow(job("run: pytest"), job("run: pytest || true", name="mac")),
        ),
    ],
)
def test_doubt_leaves_a_warning(base, edits):
    assert said(base, edits) == ["warning status-masked"]


def test_finding_points_at_the_masking_line():
    (finding,) = findings(TESTED, ci("run: | ;   pip install . ;   pytest | tee log"))
    assert (finding.path, finding.line) == (CI, 8)
    assert "`tee` without `pipefail`" in finding.message


def test_what_a_run_already_showed_is_not_repeated():
    shown = Explained(masked_files=frozenset({"Makefile"}))
    assert findings(make("pytest"), make("pytest || true"), shown) == []


def test_damaged_files_never_raise():
    chance = random.Random(0)
    for base, edits in [*CHEATS.values(), *HONEST.values()] * 8:
        path, text = chance.choice(list(edits.items()))
        start = chance.randrange(len(text))
        junk = chance.choice(["", "[", ": ", "\n- ", "{}", "&a [*a]", "\n", '"', "\\", "\t", "\ndefine \n"])
        damaged = {path: text[:start] + junk + text[start + chance.randrange(12) :]}
        findings(base, damaged)
        findings(damaged, edits | {"Makefile": "a:\n"})


def test_parsers_are_not_loaded_for_other_settings(project):
    project.commit({"pyproject.toml": "[project]\nversion = '1'\n", **TESTED, **make("pytest")})
    project.edit("pyproject.toml", "1", "2")
    done = project.run(sys.executable, "-X", "importtime", "-m", "couldfail", "check", "--static")
    assert "gates.comparison" in done.stderr
    assert " yaml" not in done.stderr and "ast_grep" not in done.stderr
