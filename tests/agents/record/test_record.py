"""What the hooks record, and how claims are graded from it."""

import json
import os
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

import platformdirs
import psutil
import pytest

from couldfail.system import repo_paths
from tests.agents.hooks.agents import BREAK, CALC, MEND, REWORD, Agent, events, faults, install
from tests.support import COULDFAIL


def record_of(project):
    return next(Path(project.env["HOME"]).rglob("record.sqlite3"))


@pytest.mark.parametrize(
    ("commands", "grade"),
    [
        ([REWORD, "pytest -q"], "proven"),
        (["pytest -q", REWORD], "stale"),
        ([f"{REWORD} && pytest -q"], "proven"),
        ([f"pytest -q && {REWORD}"], "stale"),
        (["pytest -q", BREAK, MEND], "proven"),
        (["pytest -q", BREAK, "pytest -q", MEND], "proven"),
        ([REWORD, "pytest -q", "git commit -qam work", "echo more > README.md"], "proven"),
        (["pytest -q", f"{REWORD}; git commit -qam work"], "stale"),
        ([REWORD], "untested"),
        ([BREAK, "pytest -q > ../out.txt 2>&1; true"], "contradicted"),
        ([BREAK, "pytest -q >/dev/null || true"], "unknown"),
    ],
)
def test_a_claim_is_graded_by_the_code_that_its_run_saw(calc, commands, grade):
    agent = Agent(calc)
    for command in commands:
        agent.sh(command)
    assert agent.grade() == grade


def test_an_edit_that_fires_no_hook_counts(calc):
    agent = Agent(calc).sh("pytest -q")
    calc.edit("calc.py", "a + b", "b + a")
    assert agent.grade() == "stale"
    assert [edit["paths"] for edit in events(calc, "edit")] == [["calc.py"]]


def test_a_front_end_edit_does_not_void_a_back_end_run(project):
    files = {f"api/{name}": text for name, text in CALC.items()}
    project.commit(files | {"web/package.json": "{}", "web/app.ts": "export {}\n"})
    agent = Agent(project).sh("cd api && pytest -q").sh("echo 'let a = 1' >> web/app.ts")
    assert agent.grade() == "proven"
    assert agent.sh(f"cd api; {REWORD}").grade() == "stale"


def test_worktrees_share_a_mode_and_not_their_runs(calc, tmp_path):
    install(calc, "claude", "--mode", "warn")
    calc.git("worktree", "add", "-q", str(other := tmp_path / "other"))
    first, second = Agent(calc).sh("pytest -q"), Agent(calc, "s2", other).sh(BREAK).sh("pytest -q")
    assert "the last test run failed" in second.stop()["systemMessage"]
    assert first.grade() == "proven"


def test_run_keeps_the_status_and_records_the_runners_counts(calc):
    calc.run("sh", "-c", BREAK)
    done = calc.couldfail("run", "--", "pytest", "-q")
    assert (done.returncode, done.stderr) == (1, "couldfail-run: status=1 passed=0 failed=1\n")
    assert "1 failed" in done.stdout
    assert [(run["outcome"], run["status"]) for run in events(calc, "run")] == [("fail", 1)]
    assert calc.couldfail("run", "--", "sh", "-c", "exit 7").returncode == 7
    assert calc.couldfail("run", "--", "no-such-program").returncode == 127


def test_no_secret_reaches_the_store(calc):
    secret = "hunter2swordfish"
    test = "import os, pytest\n@pytest.mark.parametrize('a', [os.environ.get('KEY')])\ndef test_key(a):\n    assert not a\n"
    install(calc.commit({"tests/test_key.py": test}), "claude", "--mode", "enforce", "--settle", "--freeze")
    agent = Agent(calc)
    agent.prompt(f"Use {secret}.")
    agent.sh(
        f"KEY={secret} pytest -q -k 'key or {secret}' --junit-prefix {secret} tests | tee ../{secret}.log"
    )
    agent.sh(f"echo \"assert 0, '{secret}'\" >> calc.py").sh(f"mkdir ../{secret}; cd ../{secret}; pytest")
    assert agent.stop(f"All tests pass with {secret}.")["decision"] == "block"
    stored = [file.read_bytes() for file in record_of(calc).parents[2].rglob("*") if file.is_file()]
    assert any(b"test_key" in data for data in stored)
    assert not any(secret.encode() in data for data in stored)


def test_fifty_hooks_at_once_lose_no_acknowledged_event_when_some_are_killed(calc):
    hooks = {}
    for number in range(50):
        payload = {
            "hook_event_name": "PreToolUse",
            "session_id": "s",
            "cwd": str(calc.root),
            "tool_name": "Bash",
        }
        hook = subprocess.Popen([*COULDFAIL, "hook", "claude"], stdin=subprocess.PIPE, env=calc.env)
        hook.stdin.write(
            json.dumps(payload | {"tool_use_id": str(number), "tool_input": {"command": "make"}}).encode()
        )
        hooks[str(number)] = hook
    for hook in hooks.values():
        hook.stdin.close()
    doomed = list(hooks.values())[::3]
    while doomed := [hook for hook in doomed if hook.poll() is None]:
        for hook in (hook for hook in doomed if has_the_record_open(hook.pid)):
            hook.send_signal(signal.SIGKILL)
    acknowledged = {name for name, hook in hooks.items() if hook.wait() == 0}
    with sqlite3.connect(record_of(calc)) as db:
        assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        assert {call for (call,) in db.execute("SELECT call FROM events")} >= acknowledged
    assert len(acknowledged) >= 33
    assert not faults(calc)


def has_the_record_open(pid):
    try:
        return any("record.sqlite3" in file.path for file in psutil.Process(pid).open_files())
    except psutil.Error:
        return False


@pytest.mark.parametrize(
    "given",
    ["", "[]", "{not json", '{"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": 3}'],
)
def test_a_fault_of_ours_is_logged_and_never_shown(calc, given):
    done = calc.couldfail("hook", "claude", input=given)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert faults(calc)


def test_a_damaged_record_is_set_aside_and_a_later_one_is_refused(calc):
    Agent(calc)
    record_of(calc).write_bytes(b"rubbish" * 1000)
    assert Agent(calc, "s2").sh("pytest -q").grade() == "proven"
    assert [file.read_bytes()[:7] for file in record_of(calc).parent.glob("*.damaged-*")] == [b"rubbish"]
    with sqlite3.connect(record_of(calc)) as db:
        db.execute("PRAGMA user_version = 99")
    done = calc.couldfail("log")
    assert done.returncode == 2
    assert "upgrade" in done.stderr


def test_old_sessions_can_be_pruned(calc):
    Agent(calc, "old").sh("pytest -q")
    with sqlite3.connect(record_of(calc)) as db:
        db.execute("UPDATE events SET time = ?", (time.time() - 40 * 86400,))
    Agent(calc, "new")
    assert calc.couldfail("log", "--prune", "30").returncode == 0
    assert [
        each["id"] for each in json.loads(calc.couldfail("log", "--format", "json").stdout)["sessions"]
    ] == ["new"]


@pytest.mark.parametrize("variable", ["HOME", "XDG_DATA_HOME", "COULDFAIL_HOME"])
def test_the_data_folder_is_the_platforms_own_unless_one_is_named(monkeypatch, tmp_path, variable):
    for name in ("XDG_DATA_HOME", "COULDFAIL_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, str(tmp_path))
    home = os.environ.get("COULDFAIL_HOME")
    expected = (
        os.path.join(os.path.expanduser(home), "data") if home else platformdirs.user_data_dir("couldfail")
    )
    assert repo_paths.data_folder() == expected
