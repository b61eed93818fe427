"""Which packages a change reaches, and what becomes of a test command that fails before its runner."""

import json

import pytest

from couldfail.change.files import Change
from couldfail.engine.runners import dependents
from couldfail.engine.runners.base import Run, SuiteCommand
from couldfail.engine.runners.packages import Packages
from tests.engine.runners.samples import fix
from tests.support import require_program

TEST = "def test_a(): pass\n"


def python(name, needs=""):
    return {
        f"{name}/pyproject.toml": f'[project]\nname = "{name}"\n{needs}\n[tool.pytest.ini_options]\n',
        f"{name}/{name}.py": "X = 1\n",
        f"{name}/tests/test_{name}.py": TEST,
    }


def script(name, **needs):
    manifest = {"name": f"@acme/{name}", "scripts": {"test": "node --test"}, "dependencies": needs}
    return {f"{name}/package.json": json.dumps(manifest), f"{name}/a.js": "", f"{name}/a.test.js": ""}


def go(name, more=""):
    return {f"{name}/go.mod": f"module acme.test/{name}\n{more}", f"{name}/a.go": "package a\n"}


def rust(name, more=""):
    return {
        f"{name}/Cargo.toml": f'[package]\nname = "{name}"\n[dependencies]\n{more}',
        f"{name}/src/lib.rs": "",
    }


UV = (
    {"pyproject.toml": "[tool.uv.workspace]\n", "uv.lock": "", "README.md": ""}
    | python("core")
    | python("other")
)
NEEDS_CORE = "require acme.test/core v1.0.0\n"
CASES = {
    "uv, through a member with no tests": (
        UV
        | python("api", 'dependencies = ["glue"]')
        | {"glue/pyproject.toml": 'name = "glue"\nx = ["core>=1"]'},
        ["core/core.py"],
        {"core", "api"},
    ),
    "poetry, by path": (UV | python("api", 'lib = { path = "../core" }'), ["core/core.py"], {"core", "api"}),
    "an undeclared import": (
        UV | python("api") | {"api/api.py": "import core\n"},
        ["core/core.py"],
        {"core", "api"},
    ),
    "a member that nothing uses": (UV | python("api", 'dependencies = ["core"]'), ["api/api.py"], {"api"}),
    "a member's tests": (
        UV | python("api", 'dependencies = ["core"]'),
        ["core/tests/test_core.py"],
        {"core"},
    ),
    "two members": (UV, ["core/core.py", "other/other.py"], {"core", "other"}),
    "a Makefile at the top": (
        UV | {"Makefile": "test:\n\tpytest core other\n"},
        ["core/core.py"],
        {"core", ""},
    ),
    "a workflow, beside an example": (
        {"pyproject.toml": "", "tests/test_a.py": TEST, ".github/workflows/ci.yml": ""} | python("examples"),
        [".github/workflows/ci.yml"],
        {""},
    ),
    "a workspace that only lists its members": (
        {"package.json": '{"workspaces": ["*"], "dependencies": {"@acme/core": "*"}}'} | script("core"),
        ["core/a.js"],
        {"core"},
    ),
    "an undeclared import in a Go workspace": (
        {"go.work": "use ./core"}
        | go("core")
        | go("app")
        | {"app/a.go": 'package a\nimport "acme.test/core/b"\n'},
        ["core/a.go"],
        {"core", "app"},
    ),
    "an undeclared import in an npm workspace": (
        {"package.json": '{"workspaces": ["*"]}'}
        | script("core")
        | script("app")
        | {"app/a.js": "import '@acme/core'"},
        ["core/a.js"],
        {"core", "app"},
    ),
    "a published npm package": (
        script("core") | script("app", **{"@acme/core": "^1"}),
        ["core/a.js"],
        {"core"},
    ),
    "a lock file": (UV, ["uv.lock"], {"core", "other"}),
    "a doc alone": (UV, ["README.md"], {"core", "other"}),
    "a doc beside code": (UV, ["README.md", "core/core.py"], {"core"}),
    "a doc that code names": (
        UV | {"other/other.py": "open('../README.md')"},
        ["README.md", "core/core.py"],
        {"core", "other"},
    ),
    "an example": (
        UV | {f"examples/{path}": text for path, text in python("api", 'x = ["core"]').items()},
        ["core/core.py"],
        {"core"},
    ),
    "npm, by file": (
        script("core") | script("app", **{"@acme/core": "file:../core"}) | script("other"),
        ["core/a.js"],
        {"core", "app"},
    ),
    "pnpm, by a relative import": (
        {"package.json": "{}", "pnpm-workspace.yaml": ""}
        | script("core")
        | script("app")
        | {"app/a.js": "import '../core/a.js'"},
        ["core/a.js"],
        {"core", "app"},
    ),
    "a Go workspace": (
        {"go.work": "use ./core"} | go("core") | go("app", NEEDS_CORE) | go("other"),
        ["core/a.go"],
        {"core", "app"},
    ),
    "a replaced Go module": (
        go("core") | go("app", NEEDS_CORE + "replace acme.test/core => ../core"),
        ["core/a.go"],
        {"core", "app"},
    ),
    "a published Go module": (go("core") | go("app", NEEDS_CORE), ["core/a.go"], {"core"}),
    "crates, by path": (
        rust("core") | rust("app", 'core = { path = "../core" }') | rust("other"),
        ["core/src/lib.rs"],
        {"core", "app"},
    ),
    "a Cargo workspace": (
        {"Cargo.toml": "[workspace]\n"} | rust("core") | rust("app", "core = 1"),
        ["core/src/lib.rs"],
        {""},
    ),
    "a schema outside every package": (
        python("api") | script("web") | {"schema/a.json": ""},
        ["schema/a.json"],
        {"api", "web"},
    ),
    "data in another package": (
        python("api") | script("web") | {"api/openapi.json": "", "web/a.js": "read('openapi.json')"},
        ["api/openapi.json"],
        {"api", "web"},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_every_package_that_a_change_can_break_is_tested(project, tmp_path, name):
    files, edited, expected = CASES[name]
    project.commit(files).write({path: files[path] + "\nY = 2\n" for path in edited})
    change = Change.of_work_tree(project.root, "HEAD", tmp_path / "git")
    packages = Packages(change, change.config, None)
    changed = packages.divide()
    assert {package.folder for package in (*changed, *dependents.find(packages, changed))} == expected


def test_a_dependent_that_goes_red_refutes_the_change(project):
    uses_core = "import sys\nsys.path.append('../core')\nimport core\ndef test_x():\n    assert core.X == 1\n"
    project.commit(UV | python("api") | {"api/tests/test_api.py": uses_core})
    report = project.write({"core/core.py": "X = 2\n"}).check("--budget", "0")
    assert (report.verdict, report.finding("suite-red")["path"]) == ("refuted", "api/tests/test_api.py")
    assert [each["folder"] for each in report["environments"]] == ["core", "api"]


def test_a_target_that_fails_before_its_runner_is_red(project):
    require_program("make")
    fix(project, {"Makefile": b"test:\n\ttest ! -e stop\n\tpython -m pytest\n"}).write({"stop": ""})
    report = project.check()
    assert (report.verdict, report["environment"]["test_command"]) == ("refuted", "make test")
    report = project.commit().edit("calc.py", "def ", "X = 1\ndef ").check()
    assert (report.verdict, report.exit_code) == ("unproven", 3)


@pytest.mark.parametrize(
    ("command", "status", "reached_runner", "gives_way"),
    [
        *(
            (own, status, False, False)
            for own in ("make test", "./test.sh", "npm test", "tox -e py")
            for status in (1, 127)
        ),
        ("make test", 5, True, False),
        ("python manage.py test --noinput", 1, False, False),
        ("python -m pytest", 4, False, False),
        ("python -m pytest", 5, True, True),
        ("jest", 127, False, True),
        ("npm test", 0, False, True),
    ],
)
def test_only_a_guess_of_ours_gives_way_after_it_fails(command, status, reached_runner, gives_way):
    assert SuiteCommand(command, "").may_be_replaced(Run(status, reached_runner=reached_runner)) == gives_way
