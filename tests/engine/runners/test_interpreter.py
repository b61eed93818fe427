import os
import sys

import pytest

from couldfail.core.errors import UserError
from couldfail.engine.runners.python import interpreter
from tests.engine.runners.samples import (
    NEW_TEST,
    OLD_TEST,
    assert_proven,
    find_python,
    fix,
    make_venv,
    unittests,
)
from tests.support import TOOLS, require


@pytest.fixture
def root(tmp_path, monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV", "UV_PROJECT_ENVIRONMENT"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return tmp_path


def test_each_way_of_finding_the_interpreter_outranks_the_next(root, monkeypatch):
    def found(named=None):
        python = interpreter.find(named, [root])
        return os.path.relpath(python.executable, root), python.reason

    (root / "bin/python3").symlink_to(os.path.realpath(sys.executable))
    assert found() == ("bin/python3", "python3 on PATH")

    make_venv(root / "poetic")
    (root / "poetry.lock").touch()
    (root / "bin/poetry").write_text(f"#!/bin/sh\necho '{root}/poetic'\n")
    (root / "bin/poetry").chmod(0o755)
    assert found() == ("poetic/bin/python", "Poetry's environment")

    make_venv(root / ".venv")
    assert found() == (".venv/bin/python", "the project's .venv")

    make_venv(root / "active")
    monkeypatch.setenv("VIRTUAL_ENV", str(root / "active"))
    assert found() == ("active/bin/python", "the active virtual environment")

    assert found((str(root / "poetic"), "--python")) == ("poetic/bin/python", "--python")


def test_uvs_project_environment_is_found(root, monkeypatch):
    make_venv(root / "managed")
    monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", "managed")
    assert interpreter.find(None, [root]).reason == "uv's project environment"


def test_no_interpreter_is_a_user_error(root):
    with pytest.raises(UserError, match="--python"):
        interpreter.find(None, [root])


@pytest.mark.parametrize("script", [None, "#!/bin/sh\nexit 1\n", "#!/bin/sh\necho hello\n", "#!/gone\n"])
def test_a_program_that_is_no_python_is_a_user_error(root, script):
    if script:
        (root / "fake").write_text(script)
        (root / "fake").chmod(0o755)
    with pytest.raises(UserError, match="fake"):
        interpreter.find((str(root / "fake"), "--python"), [root])


def test_an_environment_whose_python_is_gone_is_not_passed_over_in_silence(root):
    (root / "bin/python3").symlink_to(os.path.realpath(sys.executable))
    make_venv(root / ".venv")
    (root / ".venv/bin/python").unlink()
    (root / ".venv/bin/python").symlink_to(root / "gone")
    with pytest.raises(UserError, match=r"\.venv"):
        interpreter.find(None, [root])


@pytest.mark.parametrize("version", ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14"])
def test_an_honest_fix_is_proven_on_every_supported_python(project, version):
    make_venv(fix(project, {".gitignore": ".venv\n"}).root / ".venv", find_python(version))
    report = project.check()
    assert_proven(report)
    assert report["environment"]["python"] == str(project.root / ".venv/bin/python")


def test_syntax_newer_than_the_tools_own_python_is_measured(project):
    source = """
        type Number = int | float

        class Box[T]:
            def label[U](self, row: dict[str, U]) -> str:
                return f"{row["name"]}!"

        def double[T: Number](n: T) -> T:
            return n + 2
    """
    head = "type Row = dict"
    project.commit({"calc.py": source, "test_calc.py": unittests(OLD_TEST, head=head)})
    project.edit("calc.py", "n + 2", "n * 2").edit("calc.py", '}!"', '}" + "!"')
    new = f"{NEW_TEST}; self.assertEqual(Box().label({{'name': 'a'}}), 'a!')"
    project.write({"test_calc.py": unittests(OLD_TEST, new, head=head)})
    assert_proven(project.check("--python", find_python("3.12")))


def test_tests_that_need_a_missing_pytest_are_a_user_error(project):
    fix(project, {".gitignore": ".venv\n", "test_plain.py": "def test_it():\n    pass\n"})
    make_venv(project.root / ".venv")
    for flags in ((), ("--test-command", "python -m pytest")):
        done = project.couldfail("check", *flags)
        assert done.returncode == 2
        assert "no-pytest" in done.stderr


def test_an_honest_fix_is_proven_with_the_oldest_supported_pytest(project):
    python = TOOLS / "pytest7/bin/python"
    require(python.exists(), f"{python}, as .ci/run installs it")
    assert_proven(fix(project).check("--python", str(python), "--test-command", "python -m pytest"))
