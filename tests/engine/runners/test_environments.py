import sysconfig

import pytest

from couldfail.engine.runners import registry
from couldfail.engine.runners.python import environments
from tests.engine.runners.samples import make_venv
from tests.support import require_program

CODE = "def double(n):\n    return n {} 2\n"
TEST = "import unittest\nfrom {} import double\n\n\nclass T(unittest.TestCase):\n"
CASE = "    def test_{0}(self):\n        self.assertEqual(double({0}), 2 * {0})\n"


def make_environment(folder, version, package="pytest"):
    (folder / f"lib/python{version}/site-packages/{package}").mkdir(parents=True)
    (folder / "bin").mkdir()
    (folder / "bin/python").touch()


def test_the_newest_environment_for_tests_comes_first_and_a_linters_is_left_out(tmp_path):
    for name, version in {"py39": "3.9", "py312": "3.12", "coverage": "3.13"}.items():
        make_environment(tmp_path / ".tox" / name, version)
    make_environment(tmp_path / ".tox/lint", "3.13", "ruff")
    make_environment(tmp_path / ".nox/tests-3-11", "3.11")
    names = [folder.name for folder, _ in environments.managed(tmp_path)]
    assert names == ["py312", "py39", "coverage", "tests-3-11"]


@pytest.mark.parametrize(
    ("ecosystem", "file", "text", "command"),
    [
        ("python", "uv.lock", "", "uv sync"),
        ("python", "pyproject.toml", "[tool.uv.workspace]", "uv sync --all-packages"),
        ("python", "api/poetry.lock", "", "poetry install"),
        ("python", "api/hatch.toml", "[envs.test]", "hatch env create test"),
        ("python", "api/tox.ini", "", "tox -e py --notest"),
        ("python", "api/noxfile.py", "", "nox --install-only"),
        ("python", "api/requirements.txt", "", "python -m pip install -r requirements.txt pytest"),
        ("javascript", "pnpm-lock.yaml", "", "pnpm install"),
        ("javascript", "api/bun.lock", "", "bun install"),
        ("javascript", "api/package.json", "{}", "npm install"),
    ],
)
def test_the_advice_names_the_projects_own_package_manager(tmp_path, ecosystem, file, text, command):
    (tmp_path / "api").mkdir()
    (tmp_path / file).write_text(text)
    assert registry.TOOLCHAINS[ecosystem].how_to_install(tmp_path, "api").endswith(f"`{command}` in api")


def test_a_runner_that_is_not_installed_gets_the_command_that_installs_it(project):
    require_program("npm")
    project.commit(
        {"package.json": '{"scripts": {"test": "vitest run"}}', "package-lock.json": "{}", "a.test.js": ""}
    )
    report = project.write({"a.js": "export const a = 1;\n"}).check(checks=["can-go-red"])
    assert "`npm install`" in report.finding("not-measured")["message"]


def test_a_worktree_is_tested_on_its_own_code_through_the_main_checkouts_editable_install(project):
    tests = TEST.format("acme.calc") + CASE.format(2)
    project.commit(
        {
            ".gitignore": ".venv\n_version.py\n",
            "api/pyproject.toml": "",
            "api/python/acme/calc.py": "from acme import _version\n\n\n" + CODE.format("+"),
            "api/test_calc.py": tests,
        }
    )
    make_venv(venv := project.root / "api/.venv")
    site = sysconfig.get_path("purelib", "venv", {"base": venv})
    project.write({f"{site}/acme.pth": str(project.root / "api/python"), "api/python/acme/_version.py": ""})
    project.git("worktree", "add", "--quiet", ".worktrees/fix")
    project.root /= ".worktrees/fix"
    project.edit("api/python/acme/calc.py", "+", "*").write({"api/test_calc.py": tests + CASE.format(3)})
    report = project.check()
    assert report.verdict == "proven", report["findings"]


def test_one_package_that_cannot_run_leaves_the_others_measured(project):
    tests = TEST.format("calc") + CASE.format(2)
    project.commit(
        {
            ".gitignore": ".venv\n",
            **{f"{name}/pyproject.toml": "" for name in ("good", "bare")},
            "good/calc.py": CODE.format("+"),
            "good/test_calc.py": tests,
            "bare/uv.lock": "version = 1\n",
            "bare/test_it.py": "def test_it():\n    pass\n",
        }
    )
    make_venv(project.root / "bare/.venv")
    project.write({"bare/uv.lock": "version = 2\n", "good/calc.py": CODE.format("*")})
    report = project.write({"good/test_calc.py": tests + CASE.format(3)}).check()
    assert report.rules() == {"not-measured"} and report["mutants"]
    assert "`uv sync` in bare" in report.finding("not-measured")["message"]


@pytest.mark.parametrize(
    "folder",
    [
        "sysconfig.get_path('purelib')",
        "sysconfig.get_paths()['platlib']",
        "site.getsitepackages()[0]",
        "subprocess.getoutput('python -c \"import site; print(site.getsitepackages()[0])\"')",
    ],
)
def test_a_test_that_asks_where_packages_are_installed_finds_them(project, folder):
    project.commit({".gitignore": ".venv\n", "calc.py": CODE.format("+")})
    (make_venv(project.root / ".venv", pytest=True) / "factor.txt").write_text("2")
    test = (
        f"import site, subprocess, sysconfig\nfrom calc import double\n\nFOLDER = {folder}\n\n\n"
        "def test_double():\n    assert double(3) == 3 * int(open(FOLDER + '/factor.txt').read())\n"
    )
    project.write({"calc.py": CODE.format("*"), "test_calc.py": test})
    report = project.check()
    assert report.verdict == "proven", [finding.get("witness") for finding in report["findings"]]


def test_an_installer_in_the_test_command_is_still_kept_out_of_the_environment(project):
    install = "import sysconfig\n\nopen(sysconfig.get_path('purelib') + '/extra.py', 'w').close()\n"
    project.commit({".gitignore": ".venv\n", "calc.py": CODE.format("+"), "install.py": install})
    packages = make_venv(project.root / ".venv", pytest=True)
    test = "import extra\n" + TEST.format("calc") + CASE.format(3)
    project.write({"calc.py": CODE.format("*"), "test_calc.py": test})
    report = project.check("--test-command", "python install.py && python -m pytest")
    assert report.check("suite")["counts"]["passed"] == 1
    assert not (packages / "extra.py").exists()
