"""However the project is installed, the tests must import the scratch copy."""

import subprocess
import sys
import sysconfig

import pytest

from tests.engine.runners.samples import BUGGY, assert_proven, fix, make_venv
from tests.support import require_program

# Run from the folder of tests, so that the installed project is the only one within reach.
COMMAND = ("--test-command", "cd tests && python -m unittest")
MANIFEST = """
    [build-system]
    requires = ["setuptools>=70"]
    build-backend = "setuptools.build_meta"
    [project]
    name = "calc"
    version = "1"
"""
IGNORED = ".venv\nbuild\n*.egg-info\n"
STRICT = ("--config-settings", "editable_mode=strict")


@pytest.fixture(scope="module")
def setuptools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("setuptools")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, "--target", folder, "setuptools>=70"], check=True)
    return folder


@pytest.mark.parametrize(
    ("source", "module", "flags"),
    [
        pytest.param("src/calc/__init__.py", "calc", ["-e"], id="editable-path"),
        pytest.param("calc/core.py", "calc.core", ["-e"], id="editable-finder"),
        pytest.param("src/calc/core.py", "calc.core", [*STRICT, "-e"], id="editable-links"),
        pytest.param("src/calc/__init__.py", "calc", [], id="plain-package"),
        pytest.param("calc.py", "calc", [], id="plain-module"),
        pytest.param("src/acme/calc/core.py", "acme.calc.core", [], id="plain-namespace"),
    ],
)
def test_an_installed_project_is_imported_from_the_scratch_copy(project, setuptools, source, module, flags):
    files = {"pyproject.toml": MANIFEST, ".gitignore": IGNORED}
    files |= {source.replace("core", "__init__"): ""} if "core" in source else {}
    fix(project, files, source=source, test="tests/test_calc.py", module=module)
    make_venv(project.root / ".venv")
    pip = [sys.executable, "-m", "pip", "--python", ".venv/bin/python", "install", "--no-build-isolation"]
    done = project.run(*pip, "--no-index", *flags, ".", env={"PYTHONPATH": str(setuptools)})
    assert done.returncode == 0, done.stderr
    assert_proven(project.check(*COMMAND))


def test_an_installed_pytest_plugin_is_imported_from_the_scratch_copy(project):
    fix(project, {".gitignore": IGNORED}, source="src/calc/__init__.py", test="tests/test_calc.py")
    packages = make_venv(project.root / ".venv", pytest=True)
    (packages / "calc").mkdir()
    (packages / "calc/__init__.py").write_text(BUGGY)
    assert_proven(project.check("--test-command", "python -m pytest -p calc"))


def test_a_dependency_checked_out_inside_the_environment_is_still_found(project):
    fix(project, {".gitignore": IGNORED}, head="import dependency")
    packages = make_venv(project.root / ".venv")
    project.write({".venv/src/dependency/dependency.py": ""})
    (packages / "dependency.pth").write_text(f"{project.root}/.venv/src/dependency\n")
    assert_proven(project.check())


def test_a_dependency_is_not_displaced_by_a_project_file_of_the_same_name(project):
    fix(
        project,
        {".gitignore": IGNORED, "tool.py": "raise SystemExit(1)\n"},
        test="tests/test_calc.py",
        head="import tool",
    )
    packages = make_venv(project.root / ".venv")
    (packages / "tool.py").write_text(BUGGY)
    (packages / "project.pth").write_text(f"{project.root}\n")
    assert_proven(project.check(*COMMAND))


def test_an_absolute_path_to_the_work_tree_leads_to_the_scratch_copy(project):
    head = f"sys.path.insert(0, {str(project.root / 'lib')!r})"
    assert_proven(fix(project, source="lib/calc.py", test="tests/test_calc.py", head=head).check(*COMMAND))


def test_ignored_files_that_the_tests_need_are_there(project):
    extension = """
        #include <Python.h>
        static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast"};
        PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&module); }
    """
    files = {".gitignore": "*.so\n.env\n_version.py\n", "fast.c": extension, ".env": "", "_version.py": ""}
    fix(project, files, head="import fast, _version; open('.env').close()")
    link = ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else []
    compiler = [require_program("cc"), "-shared", "-fPIC", *link, "-I", sysconfig.get_path("include")]
    done = project.run(*compiler, "fast.c", "-o", "fast.so")
    assert done.returncode == 0, done.stderr
    assert_proven(project.check("--test-command", "python -m unittest"))
