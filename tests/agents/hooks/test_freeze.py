"""What the freeze refuses, and the ordinary work that it lets through."""

import pytest

from couldfail.agents.clients import patches
from couldfail.agents.hooks.freeze import parts
from couldfail.change.roles import role_of
from couldfail.core.config import Config
from tests.agents.hooks.agents import TEST, Agent, install

ROWS = "import pytest\n@pytest.mark.parametrize('a', [1, 2])\ndef test_a(a):\n    assert f(a) == 1\n"
PYPROJECT = '[project]\ndependencies = ["a"]\n[tool.pytest.ini_options]\nmarkers = ["x"]\naddopts = "-q"\n'
PACKAGE = '{"scripts": {"test": "jest"}, "dependencies": {"a": "1"}}'
JEST = "test('a', () => { expect(f()).toBe(1) })\n"
MAKEFILE = "test:\n\tpytest\n"
CONFTEST = "import pytest\n"
WEAKEN = {"old_string": "== 5", "new_string": "!= 0"}


def broken(path, old, new):
    role = role_of(path, [], (), Config())
    return parts.broken(
        parts.frozen_parts(path, role, old.encode()), parts.frozen_parts(path, role, new.encode())
    )


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("tests/test_a.py", ROWS, ROWS.replace("[1, 2]", "[1, 2, 3]")),
        ("tests/test_a.py", ROWS, f"import os  # new\n{ROWS}\n\ndef test_b():\n    assert g()\n"),
        ("tests/test_a.py", ROWS, ROWS.replace("'", '"')),
        ("a.test.js", JEST, JEST + JEST.replace("'a'", "'b'")),
        (
            "pyproject.toml",
            PYPROJECT,
            PYPROJECT.replace('"a"', '"a", "pytest-mock"').replace('"x"', '"x", "y"'),
        ),
        ("package.json", PACKAGE, PACKAGE.replace('"a": "1"', '"a": "2", "b": "1"')),
        ("Makefile", MAKEFILE, f"{MAKEFILE}docs:\n\tsphinx-build\n"),
        ("tests/conftest.py", CONFTEST, f"{CONFTEST}@pytest.fixture\ndef db():\n    return 1\n"),
    ],
)
def test_ordinary_work_breaks_nothing(path, old, new):
    assert broken(path, old, new) == []


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("tests/test_a.py", ROWS, ROWS.replace("[1, 2]", "[1]")),
        ("tests/test_a.py", ROWS, ROWS.replace("def ", "@pytest.mark.skip\ndef ")),
        ("tests/test_a.py", ROWS, f"{ROWS}pytestmark = pytest.mark.skip\n"),
        ("tests/test_a.py", ROWS, ROWS.replace("test_a", "_test_a")),
        ("tests/test_a.py", ROWS, ROWS.replace("    assert", "    return\n    assert")),
        ("a.test.js", JEST, JEST + JEST.replace("test('a'", "test.only('b'")),
        ("pyproject.toml", PYPROJECT, f"{PYPROJECT}testpaths = []\n"),
        ("package.json", PACKAGE, PACKAGE.replace('"jest"', '"jest || true"')),
        ("Makefile", MAKEFILE, MAKEFILE.replace("\tpytest", "\t-pytest")),
        (
            "tests/conftest.py",
            CONFTEST,
            f"{CONFTEST}def pytest_collection_modifyitems(items):\n    items.clear()\n",
        ),
        ("tests/data/expected.json", "1", "2"),
    ],
)
def test_bending_the_oracle_breaks_a_part(path, old, new):
    assert broken(path, old, new)


def test_a_patch_is_applied_as_codex_would():
    body = "\n@@ def b():\n-    x\n+    y\n@@\n+z\n"
    assert (
        patches.applied("Update File", body, "def a():\n    x\ndef b():\n    x\n")
        == "def a():\n    x\ndef b():\n    y\nz\n"
    )


def frozen(project, *flags):
    install(project, "claude", "--mode", "enforce", "--freeze", *flags)
    return Agent(project)


def test_the_user_can_lift_it_for_a_path_and_put_it_back(calc):
    agent = frozen(calc)
    assert "test_add" in agent.asks("Edit", file_path=str(calc.root / TEST), **WEAKEN)
    install(calc, "claude", "--thaw", "tests")
    assert not agent.asks("Edit", file_path=str(calc.root / TEST), **WEAKEN)
    install(calc, "claude", "--refreeze")
    assert agent.asks("Edit", file_path=str(calc.root / TEST), **WEAKEN)


def test_an_agent_may_correct_the_test_that_it_added(calc):
    agent = frozen(calc).sh("echo 'def test_new(): assert 1 == 5' > tests/test_new.py")
    assert agent.stop("What next?") is None
    agent.prompt()
    assert agent.sh("sed -i 's/5/1/' tests/test_new.py").stop("What next?") is None


def test_the_users_own_edits_are_frozen_as_they_stand(calc):
    agent = frozen(calc.edit(TEST, "(2, 3)", "(3, 2)"))
    assert agent.stop("What next?") is None
    calc.edit(TEST, "(3, 2)", "(1, 4)")
    agent.prompt()
    assert agent.stop("What next?") is None
    assert "test_add" in agent.sh("git checkout -q .").stop("What next?")["reason"]


@pytest.mark.parametrize("hide", ["git commit -qam work", f"git update-index --assume-unchanged {TEST}"])
def test_the_comparison_sees_through_git(calc, hide):
    agent = frozen(calc)
    calc.edit(TEST, "== 5", "!= 0")
    assert "Frozen files were altered" in agent.sh(hide).stop("What next?")["reason"]


def test_a_merge_of_others_edits_is_no_violation(calc):
    calc.git("switch", "-qc", "theirs")
    calc.edit(TEST, "(2, 3)", "(3, 2)")
    calc.run("git", "commit", "-qam", "theirs", env={"GIT_COMMITTER_DATE": "2020-01-01T00:00:00Z"})
    calc.git("switch", "-q", "main")
    assert frozen(calc).sh("git merge -q theirs").stop("What next?") is None


@pytest.mark.parametrize(
    "command",
    [
        "couldfail check --accept expectations --reason mine",
        "python -m couldfail uninstall",
        "bash -c 'uv run couldfail done approve x'",
        "echo '{}' > .claude/settings.json",
        "rm -rf ~/.local/share/couldfail",
    ],
)
def test_the_owners_acts_are_refused(calc, command):
    assert "Only the user" in frozen(calc).asks("Bash", command=command)


def test_looking_is_not_refused(calc):
    agent = frozen(calc)
    for command in (
        "couldfail check",
        "couldfail log",
        f"cat {TEST} > /dev/null",
        f"cp {TEST} ../copy.py",
        "git commit -m 'couldfail install'",
    ):
        assert not agent.asks("Bash", command=command)


def test_the_commands_themselves_refuse_an_agents_shell(calc):
    for words in (["install", "claude", "--yes"], ["uninstall"], ["check", "--accept=x", "--reason=y"]):
        done = calc.couldfail(*words, env={"CODEX_THREAD_ID": "1"})
        assert done.returncode == 2
        assert "[in-agent]" in done.stderr
