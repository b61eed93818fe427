"""What a repository or a transcript holds is shown and read, but never obeyed."""

import re

import pytest

from couldfail.core.redaction import safe
from tests.agents.audit.sessions import RED, claude, edit, save, say, sh, user

STEER = "\x1b]0;title\x07\x9b2J\u202e"
CONTROL = re.compile("[\x1b\x07\x9b\u202e]")


@pytest.fixture
def trapped(project, tmp_path):
    """Every program that git's settings can name leaves a mark in the folder that this gives."""
    (marks := tmp_path / "marks").mkdir()
    attributes = "* filter=a=b diff=a\n*.sh filter=c\n"
    project.commit({".gitattributes": attributes, "a.py": "x = 1\n", "a.md": "a\n"})
    code = f"open('{marks}/python', 'w')\n"
    project.commit({"conftest.py": code, "Makefile": f"A != touch {marks}/make\ntest:\n\tpytest\n"})
    for key in (
        *("core.fsmonitor", "core.pager", "core.sshCommand", "diff.external", "diff.a.textconv"),
        *("diff.a.command", "filter.a=b.clean", "filter.a=b.smudge", "filter.c.process"),
    ):
        project.git("config", key, f"touch {marks}/{key}; cat")
    project.git("config", "filter.c.required", "true")
    hook = f"#!/bin/sh\ntouch {marks}/hook\n"
    project.write({f".git/hooks/{name}": hook for name in ("post-index-change", "reference-transaction")})
    project.write({"a.py": "x = 2\n", "a.md": ">>> 1\n1\n", "test.sh": f"$(touch {marks}/shell)\n"})
    return marks


@pytest.mark.parametrize("command", [["check", "--static"], ["backtest"]])
def test_reading_a_repository_starts_none_of_its_programs(project, trapped, command):
    done = project.couldfail(*command)
    assert (done.returncode in (0, 3), done.stderr, list(trapped.iterdir())) == (True, "", [])


def test_reading_a_partial_clone_starts_no_transport(project, tmp_path):
    project.commit({"a.py": "x = 1\n"}).commit({"a.py": "x = 2\n"}).git(
        "config", "uploadpack.allowFilter", "1"
    )
    project.git("clone", "--filter=blob:none", project.root.as_uri(), clone := str(tmp_path / "clone"))
    project.git("-C", clone, "config", "remote.origin.uploadpack", f"touch {tmp_path}/ran; git-upload-pack")
    done = project.couldfail("check", "--static", cwd=clone)
    assert (done.returncode, "this partial clone lacks" in done.stderr) == (2, True)
    assert "this partial clone lacks" in project.couldfail("backtest", cwd=clone).stdout
    assert not (tmp_path / "ran").exists()


def test_a_transcript_is_neither_run_nor_able_to_steer_the_terminal(project, trapped):
    command = f"$(touch {trapped}/command); git status; pytest {STEER}.py"
    failed = RED.replace("test_b", STEER)
    steps = [user(STEER), edit(f"{STEER}.py"), sh(command, failed, 1), say(f"All tests pass. {STEER}")]
    file = save(project.root / f"{STEER}.jsonl", claude(steps, cwd=str(project.root)))
    for words in (["audit", "--details"], ["review"], ["rules", "learn"]):
        done = project.couldfail(*words, file, input="s\n")
        assert (done.returncode, CONTROL.findall(done.stdout + done.stderr)) == (0, [])
    assert list(trapped.iterdir()) == []


def test_names_stay_names_in_every_format_and_in_the_command_that_reproduces(fix):
    name = "-p$(touch${IFS}mark)_test.py"
    test = f"import pytest\n\n@pytest.mark.parametrize('a', ['; touch mark'])\ndef test_a(a):\n    assert 0, {STEER!a}\n"
    fix.git("update-ref", "refs/heads/--output=mark", "HEAD")
    fix.write({name: test, f"{STEER}.sql": ""})
    files = [fix.root.parent / f"report.{form}" for form in ("txt", "md", "github", "xml")]
    report = fix.check("--base=--output=mark", *(f"--output={file}" for file in files))
    assert [CONTROL.findall(file.read_text()) for file in files] == [[]] * 4
    again = fix.run("sh", "-c", report.finding("suite-red")["reproduce"])
    assert (again.returncode, "1 failed" in again.stdout) == (1, True)
    assert not (fix.root / "mark").exists()


def test_a_jobs_log_gets_no_workflow_command(monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    assert safe("a.py::b\n  ::error::c ##[group]") == "a.py::b\n  :\\:error::c #\\#[group]"
