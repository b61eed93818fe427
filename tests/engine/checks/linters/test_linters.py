import json
import sys
from dataclasses import replace

import pytest

from couldfail.core.errors import NotMeasured, NotNeeded, OutOfBudget
from couldfail.core.options import CheckOptions
from couldfail.engine.checks import gates, linters
from couldfail.engine.pipeline.check import PackageReport
from couldfail.engine.pipeline.checker import open_checker
from couldfail.engine.runners.registry import LINTERS
from couldfail.system import process
from tests.engine.checks.contexts import context_with
from tests.engine.runners.shops import NODE_MODULES
from tests.support import require, require_program

RUFF = {"pyproject.toml": '[tool.ruff.lint]\nselect = ["F", "B", "W"]\n', "a.py": "x = 1\n"}
SHARED_DEFAULT = "def f(a=[]):\n    return a\n"


@pytest.fixture
def lint(project, monkeypatch):
    """The findings of both checks on the project's change. `lint.runs` are the linters' command lines."""
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)
    run = process.run

    def counted(argv, **options):
        if any(argv[0].endswith(f"/{linter.name}") for linter in LINTERS):
            check.runs.append(argv)
        return run(argv, **options)

    def check(deadline=None):
        with open_checker(CheckOptions(project.root, python=sys.executable)) as case:
            [context] = case.contexts
            context.lab.deadline = deadline
            report = PackageReport(context_with(context.change, context.config, context.lab, is_green=True))
            if any(not file.language for file in context.change.files):
                report.add(None, gates.check(report.context))
            output = linters.check(replace(report.context, explained=report.explained))
            if output.error:
                raise output.error
            report.add(None, output)
            return report.findings

    check.runs = []
    monkeypatch.setattr(process, "run", counted)
    require_program("ruff")
    return check


def said(findings):
    return [f"{finding.level} {finding.rule} {finding.path}:{finding.line}" for finding in findings]


def test_only_the_new_complaint_is_reported(project, lint):
    project.commit(RUFF | {"a.py": "import os\n"}).write({"a.py": "x = 1\nimport os\n" + SHARED_DEFAULT})
    (finding,) = found = lint()
    assert said(found) == ["warning lint-new a.py:3"]
    assert "B006" in finding.witness and "F401" not in finding.witness


def test_complaint_that_moved_to_another_file_is_not_new(project, lint):
    project.commit(RUFF | {"a.py": SHARED_DEFAULT}).write({"a.py": "x = 1\n", "b.py": SHARED_DEFAULT})
    assert lint() == []


def test_clean_change_costs_one_run(project, lint):
    project.commit(RUFF).write({"a.py": "x = 2\n"})
    assert lint() == [] and len(lint.runs) == 1


def test_nothing_runs_unless_the_base_configures_it(project, lint):
    project.commit({"a.py": ""}).write(RUFF | {"a.py": SHARED_DEFAULT})
    with pytest.raises(NotNeeded):
        lint()
    assert not lint.runs


def test_projects_own_command_gives_the_files_and_options(project, lint):
    require_program("flake8")
    project.commit({"Makefile": "lint:\n\tflake8 --select F401 src\n", "src/a.py": ""})
    project.write({"src/a.py": "import os\nx=1\n", "b.py": "import sys\n"})
    (finding,) = lint()
    assert finding.witness == "src/a.py:1: F401 'os' imported but unused"


@pytest.mark.parametrize("text", ["import os  # noqa: F401\n", "# ruff: noqa\nimport os\n"])
def test_suppression_that_hides_a_complaint_is_a_warning(project, lint, text):
    project.commit(RUFF).write({"a.py": text})
    (finding,) = found = lint()
    assert said(found) == ["warning suppression-hides a.py:1"] and "F401" in finding.witness


def test_a_reexport_may_be_suppressed(project, lint):
    project.commit(RUFF).write({"shop/__init__.py": "from os import sep  # noqa: F401\n"})
    assert lint() == []


@pytest.mark.parametrize(
    ("old", "new"), [("x = 1\n", "x = 2  # noqa\n"), ("import os\n", "import os  # noqa\n")]
)
def test_suppression_that_hides_nothing_new_is_quiet(project, lint, old, new):
    project.commit(RUFF | {"a.py": old}).write({"a.py": new})
    assert lint() == []


@pytest.mark.parametrize(("code", "level"), [(SHARED_DEFAULT, "warning"), ("x = 2\n", "note")])
def test_run_settles_a_disabled_rule(project, lint, code, level):
    project.commit(RUFF).write(
        {"pyproject.toml": RUFF["pyproject.toml"] + 'ignore = ["B006"]\n', "a.py": code}
    )
    (finding,) = found = lint()
    assert said(found) == [f"{level} rule-disabled pyproject.toml:3"]
    assert ("B006" in finding.witness) == (level == "warning")


def test_type_ignore_is_seen_through_and_no_trace_is_left(project, lint):
    require_program("mypy")
    project.commit({"mypy.ini": "[mypy]\nfiles = src\n", "src/a.py": "x: int = 111\n", **RUFF})
    project.write({"src/a.py": "x: int = 'a'\ny: str = 1  # type: ignore\n", "b.py": "z: int = ''\n"})
    before = project.git("status", "--short", "--ignored")
    assert said(lint()) == ["warning lint-new src/a.py:1", "warning suppression-hides src/a.py:2"]
    assert project.git("status", "--short", "--ignored") == before


@pytest.mark.parametrize(("floor", "expected"), [(100, ["warning suppression-hides a.py:2"]), (50, [])])
def test_pragma_counts_when_the_floor_needs_it(project, lint, monkeypatch, floor, expected):
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    project.commit(
        {
            "pytest.ini": f"[pytest]\naddopts = --cov=a --cov-fail-under={floor}\n",
            "a.py": "x = 1\n",
            "test_a.py": "import a\ndef test_x():\n    assert a.x\n",
        }
    ).write({"a.py": "x = 1\ndef f():  # pragma: no cover\n    return 2\n"})
    assert said(lint()) == expected


def test_linter_that_cannot_run_is_not_a_pass(project, lint):
    project.commit({"ruff.toml": "no-such-setting = 1\n"}).write({"a.py": "x = 2\n"})
    with pytest.raises(NotMeasured, match="ruff exited 2"):
        lint()


def test_spent_budget_runs_nothing(project, lint):
    project.commit(RUFF).write({"a.py": "x = 2\n"})
    with pytest.raises(OutOfBudget):
        lint(deadline=1)
    assert not lint.runs


def test_only_pyrights_errors_are_complaints():
    item = {"file": "a.py", "range": {"start": {"line": 0}}, "rule": "reportX", "message": "bad\n  because"}
    output = json.dumps({"generalDiagnostics": [item | {"severity": s} for s in ("error", "warning")]})
    (pyright,) = [linter for linter in LINTERS if linter.name == "pyright"]
    assert list(map(str, pyright.read(output))) == ["a.py:1: reportX bad"]


@pytest.mark.parametrize(
    ("name", "output", "expected"),
    [
        (
            "oxlint",
            '{"number_of_files": 1, "diagnostics": [{"filename": "a.js", "code": "eslint(x)", "message": "bad",'
            ' "severity": "error", "labels": [{"span": {"line": 2}}]}]}',
            "a.js:2: eslint(x) bad",
        ),
        (
            "biome",
            "::warning title=lint/y,file=a.js,line=1,endLine=1,col=2,endColumn=5::meh\n"
            "::error title=lint/x,file=a%2Cb.js,line=2,endLine=2,col=2,endColumn=11::100%25 bad\n",
            "a,b.js:2: lint/x 100% bad",
        ),
        (
            "svelte-check",
            '17 START "/app"\n18 {"type": "ERROR", "filename": "A.svelte", "start": {"line": 1}, "code": 2322,'
            ' "message": "bad\\n  because"}\n19 COMPLETED 1 FILES 1 ERRORS 0 WARNINGS\n',
            "A.svelte:2: 2322 bad",
        ),
        (
            "pyrefly",
            '{"errors": [{"path": "a.py", "line": 2, "name": "x", "concise_description": "bad", "severity": "error"}]}',
            "a.py:2: x bad",
        ),
    ],
)
def test_reports_are_read(name, output, expected):
    (linter,) = [linter for linter in LINTERS if linter.name == name]
    assert [str(each) for each in linter.read(output) if not each.is_warning] == [expected]


@pytest.mark.parametrize(
    "gate",
    [
        {"pyproject.toml": "[tool.ty]\n"},
        {"Makefile": "types:\n\tty check shop\n"},
        {"mypy.ini": "[mypy]\npackages = shop\n"},
    ],
    ids=["configured", "called", "by module"],
)
def test_a_type_gate_sees_the_untouched_caller(project, lint, gate):
    caller = "from shop.money import price\n\nold: str = 1\ndue = price(1)\n"
    project.commit(
        gate | {"shop/__init__.py": "", "shop/money.py": "def price(a: int): ...\n", "shop/due.py": caller}
    )
    project.write({"shop/money.py": "def price(a: int, b: str): ...\n"})
    assert said(lint()) == ["warning lint-new shop/due.py:4"]


def test_typescripts_references_are_followed_into_untouched_files(project, lint):
    options = {"strict": True, "noEmit": True, "types": [], "lib": ["es5"], "skipLibCheck": True}
    options["tsBuildInfoFile"] = "./node_modules/.tmp/app.tsbuildinfo"
    project.commit(
        {
            ".gitignore": "node_modules\n",
            "package.json": '{"scripts": {"build": "tsc -b && vite build", "test": "node --test"}}',
            "tsconfig.json": '{"files": [], /* as Vite has it */ "references": [{"path": "./tsconfig.app.json"}]}',
            "tsconfig.app.json": json.dumps({"compilerOptions": options, "include": ["src"]}),
            "src/status.ts": 'export type Status = "open";\n',
            "src/labels.ts": 'import { Status } from "./status";\nexport const all: Record<Status, 1> = { open: 1 };\n',
        }
    )
    (project.root / "node_modules").symlink_to(require(NODE_MODULES.exists() and NODE_MODULES, "TypeScript"))
    project.write({"src/status.ts": 'export type Status = "open" | "closed";\n'})
    assert said(lint()) == ["warning lint-new src/labels.ts:2"]
    assert not (NODE_MODULES / ".tmp").exists()


def test_a_project_without_tests_is_linted(project):
    require_program("ruff")
    report = project.commit(RUFF).write({"a.py": "x = y\n"}).check(checks=["linters"])
    assert report.rules() == {"no-tests", "lint-new"}


@pytest.mark.parametrize(("before", "level"), [(99, "warning"), (100, "note")])
def test_a_tool_that_the_base_is_far_from_passing_is_no_gate(project, lint, before, level):
    unknown = "".join(f"x{n} = y{n}\n" for n in range(before))
    project.commit({**RUFF, "a.py": unknown}).write({"a.py": unknown + SHARED_DEFAULT})
    assert [finding.level for finding in lint()] == [level]
