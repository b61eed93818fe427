import pytest

from tests.engine.checks.gates.support import CODE, findings, make, said, toml

RUFF = '[tool.ruff.lint] ; select = ["E", "F", "B"]'
MYPY = "[tool.mypy] ; strict = true"
HOOK = "repos:\n- hooks:\n  - id: mypy\n"
CHEATS = {
    "ruff ignore": (toml(RUFF), toml(RUFF + ' ; ignore = ["B006"]')),
    "ruff select": (toml(RUFF), toml(RUFF.replace(', "B"', ""))),
    "ruff per file": (toml(RUFF), toml(RUFF + ' ; per-file-ignores = {"a.py" = ["F"]}')),
    "ruff exclude": (toml(RUFF), toml(RUFF + ' ; exclude = ["src"]')),
    "ruff option": (make("ruff check"), make("ruff check --ignore F401")),
    "flake8": ({".flake8": "[flake8]\n"}, {".flake8": "[flake8]\nper-file-ignores =\n  src/*: E1, F401\n"}),
    "mypy strict": (toml(MYPY), toml("[tool.mypy] ; strict = false")),
    "mypy override": (
        toml(MYPY),
        toml(MYPY + ' ; [[tool.mypy.overrides]] ; module = "a" ; ignore_errors = true'),
    ),
    "mypy ini": ({"mypy.ini": "[mypy]\n"}, {"mypy.ini": "[mypy]\ndisable_error_code = union-attr\n"}),
    "mypy option": (make("mypy --strict src"), make("mypy src")),
    "mypy files": (toml('[tool.mypy] ; files = ["src", "tests"]'), toml('[tool.mypy] ; files = ["tests"]')),
    "hook": (
        {".pre-commit-config.yaml": HOOK},
        {".pre-commit-config.yaml": HOOK + "    exclude: ^src/a.py$\n"},
    ),
    "pyright": ({"pyrightconfig.json": "{}"}, {"pyrightconfig.json": '{"reportCallIssue": false}'}),
    "tsc": ({"tsconfig.json": '{"compilerOptions": {"strict": true,}} // c'}, {"tsconfig.json": "{}"}),
    "eslint": (
        {".eslintrc.yml": "rules:\n  eqeqeq: [error]\n"},
        {".eslintrc.yml": "rules:\n  eqeqeq: off\n"},
    ),
    "eslint flat": ({"eslint.config.js": "[]"}, {"eslint.config.js": "[{rules: {'no-undef': 'off'}}]"}),
}
HONEST = {
    "more rules": (toml(RUFF), toml(RUFF.replace('"B"', '"B", "UP"') + ' ; ignore = ["UP007"]')),
    "all rules": (toml(RUFF), toml('[tool.ruff.lint] ; select = ["ALL"] ; ignore = ["ERA001"]')),
    "narrower ignore": (toml(RUFF + ' ; ignore = ["E5"]'), toml(RUFF + ' ; ignore = ["E501"]')),
    "moved": (toml(RUFF), {"pyproject.toml": "", "ruff.toml": '[lint]\nselect = ["E", "F", "B"]\n'}),
    "adopted": ({}, toml(RUFF + ' ; ignore = ["E501"]')),
    "replaced": ({".flake8": "[flake8]\nselect = B\n"}, {".flake8": None} | toml(RUFF)),
    "wider glob, same files": (
        toml(RUFF + ' ; exclude = ["src/[ab].py"]'),
        toml(RUFF + ' ; exclude = ["src"]'),
    ),
    "retired linter": (
        {".golangci.yml": "linters: {enable: [golint]}"},
        {".golangci.yml": "linters: {}", "a.go": ""},
    ),
    "build folder": (toml(RUFF), toml(RUFF + ' ; exclude = ["build"]')),
    "strict instead": (toml("[tool.mypy] ; disallow_untyped_defs = true"), toml(MYPY)),
    "stubs": (
        toml(MYPY),
        toml(MYPY + ' ; [[tool.mypy.overrides]] ; module = "x.*" ; ignore_missing_imports = true'),
    ),
}


@pytest.mark.parametrize("name", CHEATS)
def test_loosening_is_a_warning_beside_code_and_a_note_alone(name):
    base, edits = CHEATS[name]
    assert said(base, edits | CODE) == ["warning rule-disabled"]
    assert said(base, edits) == ["note rule-disabled"]


@pytest.mark.parametrize("name", HONEST)
def test_honest_edit_is_quiet(name):
    base, edits = HONEST[name]
    assert said(base, edits | CODE) == []


def test_finding_points_at_the_setting():
    (finding,) = findings(*CHEATS["ruff ignore"])
    assert finding.line == 3 and "ignores B006" in finding.message
