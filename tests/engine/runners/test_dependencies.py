import json

import pytest

from couldfail.change.files import Change
from couldfail.engine.runners.javascript.dependencies import JavaScriptDependencies
from couldfail.engine.runners.python import requirements
from couldfail.engine.runners.python.dependencies import PythonDependencies
from couldfail.languages.loads import Load, required_by


def standings(dependencies, path, modules):
    faults = {
        module: dependencies.undeclared("new", path, Load(module, 1), is_product=True) for module in modules
    }
    return {module: fault.standing for module, fault in faults.items() if fault}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", '[project]\ndependencies = ["A_b[x]>=1"]\n[dependency-groups]\nqa = ["c"]'),
        (
            "pyproject.toml",
            '[project.optional-dependencies]\nfast = ["a.b[x]"]\ntest = ["c; python_version>\'3\'"]',
        ),
        (
            "pyproject.toml",
            '[tool.poetry]\ndependencies.a-b = {extras = ["x"]}\ngroup.g.dependencies.c = "1"',
        ),
        ("setup.cfg", "[options]\ninstall_requires =\n  a-b[x]\n[options.extras_require]\ndev = c"),
        ("setup.py", "setup(install_requires=['a-b[x]'], extras_require={'tests': ['c']})"),
        ("Pipfile", '[packages]\na-b = {extras = ["x"]}\n[dev-packages]\nc = "*"'),
    ],
)
def test_each_kind_of_python_manifest_is_read_however_it_was_saved(name, text):
    declared = requirements.read(name, b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert declared.is_whole
    assert (requirements.parse(declared.product), set(requirements.parse(declared.development))) == (
        {"a-b": {"x"}},
        {"c"},
    )


def test_options_and_comments_in_a_requirements_file_are_no_packages():
    lines = ["-r base.txt", "--hash=sha256:ab", "# c", "a==1  # via b", "-e git+https://x/y#egg=d", "  - e=2"]
    assert set(requirements.parse(lines)) == {"a", "d", "e"}


def test_python_imports_are_held_against_what_a_clean_install_would_get(project, tmp_path):
    installed = {
        "PyYAML": ("yaml/a.py", ""),
        "fastapi": ("fastapi/a.py", "starlette\nRequires-Dist: idna\nRequires-Dist: httpx; extra == 'all'"),
        "google-auth": ("google/auth/a.py", ""),
        "protobuf": ("google/protobuf/a.py", ""),
        "pytest": ("pytest/a.py", "packaging"),
        **{name: (f"{name}.py", "") for name in ("starlette", "idna", "httpx", "packaging", "utils", "core")},
    }
    for name, (file, needs) in installed.items():
        about = f"Name: {name}\nRequires-Dist: {needs}\n"
        project.write(
            {f"../site/{name}-1.dist-info/METADATA": about, f"../site/{name}-1.dist-info/RECORD": f"{file},,"}
        )
    project.commit(
        {
            "requirements.txt": "pyyaml\nfastapi[all]\ngoogle-auth\n",
            "requirements/dev.txt": "pytest\n",
            "libs/core/pyproject.toml": '[project]\nname = "core"\n',
            **dict.fromkeys(("src/utils.py", "src/app/__init__.py", "src/app/packaging.py"), ""),
        }
    )
    change = Change.of_work_tree(project.root, "HEAD", tmp_path / "git")
    modules = [file.removesuffix(".py").replace("/", ".") for file, _ in installed.values()]
    assert standings(PythonDependencies(change, [str(tmp_path / "site")]), "src/app/a.py", modules) == {
        "google.protobuf.a": "nowhere",
        "packaging": "nowhere",
        "pytest.a": "development",
        "idna": "transitive",
    }


def test_javascript_imports_are_held_against_what_a_clean_install_would_get(project, tmp_path):
    names = ("express", "debug", "chai", "@acme/stray", "config", "ui")
    manifest = {
        "name": "a",
        "version": "1",
        "files": [],
        "dependencies": {"express": "5"},
        "devDependencies": {"chai": "4"},
    }
    project.commit(
        {
            ".gitignore": "node_modules\n",
            **{f"node_modules/{name}/package.json": "{}" for name in names},
            "node_modules/express/package.json": '{"dependencies": {"debug": "4"}}',
            "lib/package.json": json.dumps(manifest),
            "lib/tsconfig.json": '{"compilerOptions": {"paths": {"config/*": ["./c/*"]}}}',
            "app/package.json": json.dumps(manifest | {"name": "ui", "scripts": {"build": "vite build"}}),
        }
    )
    dependencies = JavaScriptDependencies(Change.of_work_tree(project.root, "HEAD", tmp_path / "git"))
    modules = [*names, "virtual", "$lib/a", "@/a"]
    expected = {"debug": "transitive", "@acme/stray": "nowhere"}
    assert standings(dependencies, "lib/a.js", modules) == expected | {"chai": "development"}
    assert standings(dependencies, "app/a.js", modules) == expected | {"config": "nowhere"}


def test_optional_and_type_only_imports_are_not_required():
    python = """
import os, a
if TYPE_CHECKING:
    import b
try:
    import c
except ImportError:
    import d
with suppress(ModuleNotFoundError):
    import e
if sys.version_info < (3, 11):
    import f
"""
    script = """
import a from "a";
import type { B } from "b";
import { C } from "c";
import * as d from "d";
import fs from "fs/promises";
export type { E } from "e";
export * from "f";
let x: C | d.D = a();
try { require("g"); } catch {}
import("h").catch(() => {});
const later = () => import("i");
"""
    assert [load.module for load in required_by("a.py", python.encode())] == ["a"]
    found = [(load.module, load.is_deferred) for load in required_by("a.ts", script.encode())]
    assert found == [("a", False), ("f", False), ("i", True)]


def test_a_new_dependency_that_is_not_installed_yet_refutes_nothing(project):
    test = "import unittest, app\n\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        pass\n"
    project.commit({"requirements.txt": "", "app.py": "", "test_app.py": test})
    project.write({"requirements.txt": "leftpad\n", "app.py": "import leftpad\n"})
    report = project.check("--test-command", "python -m unittest", checks=["clone"])
    assert report.verdict == "unproven" and "pip install -r" in report.finding("not-measured")["message"]
