"""A check on a machine that is full, read-only, busy or has damaged state ends cleanly."""

import contextlib
import json
import os
import random
import signal
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from couldfail.agents.record.store import Store
from couldfail.system import janitor, state
from tests.engine.runners import samples
from tests.support import COULDFAIL, require, require_linux, require_program
from tests.traces import changed_since, eventually, is_running, state_of

CHECK = ("--jobs", "1", "--test-command", "python -m unittest")


@pytest.fixture
def fixed(project):
    samples.fix(project)
    before = state_of(project.root)
    yield project
    assert changed_since(before, project.root) == []
    assert eventually(lambda: not os.listdir(project.env["TMPDIR"]))


def mounted(project, *mounts):
    """Runs commands with other mounts, which bind root too."""
    prefix = [require_program("bwrap"), "--dev-bind", "/", "/", *mounts]
    require(project.run(*prefix, "true").returncode == 0, "bubblewrap that can mount")
    return lambda *argv, **options: project.run(*prefix, *argv, **options)


@pytest.mark.parametrize("kilobytes", [4, 60])
def test_a_disk_that_fills_while_copying_is_named(fixed, kilobytes):
    run = mounted(fixed, "--size", str(kilobytes * 1024), "--tmpfs", fixed.env["TMPDIR"])
    done = run("sh", "-c", '"$@"; echo $? $(ls "$TMPDIR")', "sh", *COULDFAIL, "check", *CHECK)
    assert (done.stdout, "[no-space]" in done.stderr) == ("2\n", True)


def test_a_disk_that_fills_during_the_tests_blames_none_of_them(project):
    samples.fix(project).write({"test_a.py": samples.unittests("open('a', 'w').write('a' * 30_000_000)")})
    run = mounted(project, "--size", str(20 << 20), "--tmpfs", project.env["TMPDIR"])
    done = run("sh", "-c", '"$@"; echo $? $(ls "$TMPDIR")', "sh", *COULDFAIL, "check", *CHECK)
    assert (done.stdout, "[no-space]" in done.stderr) == ("2\n", True)


def test_a_write_that_does_not_fit_keeps_the_old_contents(tmp_path, monkeypatch):
    require_linux("/dev/full")
    state.write_atomically(file := tmp_path / "labels", b"old")
    monkeypatch.setattr(state, "open", lambda _, mode: open("/dev/full", mode), raising=False)  # noqa: SIM115
    with pytest.raises(OSError, match="No space"):
        state.write_atomically(file, b"new")
    assert (file.read_bytes(), os.listdir(tmp_path)) == (b"old", ["labels"])


def test_a_read_only_home_and_work_tree_cost_only_the_caches_and_the_record(fixed):
    home, temporary = fixed.env["HOME"], fixed.env["TMPDIR"]
    run = mounted(fixed, "--ro-bind", *[str(Path(home).parent)] * 2, "--bind", temporary, temporary)
    assert run(*COULDFAIL, "check", *CHECK).stdout.startswith("PROVEN")
    hook = run(*COULDFAIL, "hook", "claude", input=json.dumps({"hook_event_name": "SessionStart"}))
    assert (hook.returncode, hook.stderr) == (0, "")
    assert run(*COULDFAIL, "run", "--", "sh", "-c", "exit 7").returncode == 7
    log = run(*COULDFAIL, "log")
    assert (log.returncode, "COULDFAIL_HOME" in log.stderr) == (2, True)


def test_two_checks_at_once_agree_and_their_damaged_caches_are_made_again(fixed):
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda _: fixed.check(*CHECK).verdict, range(2))) == ["proven"] * 2
    files = [file for file in Path(fixed.env["HOME"], ".cache").rglob("*") if file.is_file()]
    assert {"reports", "mutants"} <= {file.parent.name for file in files}
    for file in files:
        data = file.read_bytes()
        file.write_bytes(data[: len(data) // 2] + random.Random(0).randbytes(300))
    again = fixed.check(*CHECK)
    assert (again.verdict, again["cached"]) == ("proven", False)


def test_a_daemon_that_a_test_left_is_ended_with_the_check(project, tmp_path):
    require_linux("setsid")
    daemon = f"""os.system("setsid sh -c 'trap : TERM; echo $$ > {tmp_path}/pid; exec sleep 100' &")"""
    wait = f"\n        while not os.path.exists('{tmp_path}/pid'): time.sleep(0.01)"
    samples.fix(project).write({"test_a.py": samples.unittests(daemon + wait)})
    assert project.couldfail("rerun", *CHECK[2:]).returncode == 0
    pid = int((tmp_path / "pid").read_text())
    try:
        assert eventually(lambda: not is_running(pid))
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def test_a_sweep_ends_the_processes_of_its_own_folder_alone(tmp_path):
    require_linux("a `sleep` that shows its environment")
    (folder := tmp_path / "dead").mkdir()
    with (
        subprocess.Popen(["sleep", "100"], env={"TMPDIR": f"{folder}/0/tmp"}) as stray,
        subprocess.Popen(["sleep", "100"], env={"TMPDIR": f"{folder}2/0/tmp"}) as other,
    ):
        janitor.remove_scratch(str(folder))
        other.terminate()
        stray.terminate()
        assert (stray.wait(), other.wait()) == (-signal.SIGKILL, -signal.SIGTERM)


def test_a_report_that_does_not_fit_is_no_verdict(fixed):
    require_linux("/dev/full")
    done = fixed.run("sh", "-c", '"$@" > /dev/full', "sh", *COULDFAIL, "check", "--static")
    assert (done.returncode, done.stderr.endswith("[no-space]\n")) == (2, True)


@pytest.mark.parametrize("damage", [b"\0", b"\xff"])
def test_a_record_with_a_damaged_row_is_set_aside(tmp_path, damage):
    with contextlib.closing(Store(str(tmp_path))) as store:
        store.add("claude", "s", "/a", "rule", {"rule": "proven"})
    file = Path(store.file)
    file.write_bytes(damaged := file.read_bytes().replace(b"proven", damage * 6))
    with contextlib.closing(Store(str(tmp_path))) as store:
        with pytest.raises(sqlite3.DatabaseError, match="set aside"):
            store.entries()
        assert store.entries() == []
    assert [kept.read_bytes() for kept in tmp_path.glob("*.damaged-*")] == [damaged]
