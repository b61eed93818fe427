"""However a check ends, the repository is as it was, and no process or scratch folder is left."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from couldfail.system.janitor import at_exit
from tests.support import COULDFAIL
from tests.traces import changed_since, eventually, is_running, state_of

TESTS = """
    import os, pathlib, subprocess, sys, time
    from calc import double

    STUBBORN = "trap '' TERM; echo $$ >> $PIDS; exec sleep 100"

    def hang():
        for detached in (False, True):
            subprocess.Popen(["sh", "-c", STUBBORN], start_new_session=detached)
        with open(os.environ["PIDS"], "a") as pids:
            print(os.getpid(), os.getppid() if "MUTANT" in os.environ else "", file=pids)
        time.sleep(100)

    def test_double():
        for name in ("written.txt", "data.txt", ".env", "link"):
            pathlib.Path(name).write_text("by a test")
        os.makedirs("locked/inner", exist_ok=True)
        os.chmod("locked", 0o500)
        subprocess.run(["git", "tag", "--force", "by-a-test"], check=True)
        if "HANG" in os.environ or ("MUTANT" in os.environ and double(2) not in (4, 5)):
            hang()
        assert double(2) == 4
"""


@pytest.fixture
def pids(project, tmp_path):
    """Reads the ids of the processes that a hanging test left. Afterwards, checks for traces."""
    file = tmp_path / "pids"
    file.touch()
    project.env["PIDS"] = str(file)
    (project.root / "link").symlink_to(project.root / "data.txt")
    project.commit({"calc.py": "def double(n):\n    return n + 3\n", "data.txt": "", ".gitignore": ".env"})
    project.commit({"couldfail.toml": "confine = false"})  # a mutant must get to start its processes
    project.write({"calc.py": "def double(n):\n    return n * 2\n", "test_calc.py": TESTS, ".env": ""})
    project.git("add", "calc.py")

    def read():
        return [int(word) for word in file.read_text().split()]

    yield read
    for pid in filter(is_running, read()):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


@contextlib.contextmanager
def no_trace(project, pids):
    before = state_of(project.root)
    yield
    assert eventually(lambda: not any(map(is_running, pids())))
    assert eventually(lambda: not os.listdir(project.env["TMPDIR"]))
    assert changed_since(before, project.root) == []


def test_pass_leaves_no_trace(project, pids):
    with no_trace(project, pids):
        assert project.check().verdict == "proven"


def test_failure_leaves_no_trace(project, pids):
    project.edit("calc.py", "* 2", "* 3")
    with no_trace(project, pids):
        assert project.check().outcomes == {"failed": 1}


def test_timeout_leaves_no_trace(project, pids):
    with no_trace(project, pids):
        assert "suite-hangs" in project.check("--test-timeout", "3", env={"HANG": "1"}).rules()
        assert pids()


@pytest.mark.parametrize(
    ("during", "number", "status"),
    [
        ("HANG", signal.SIGINT, 130),
        ("HANG", signal.SIGTERM, 130),
        ("HANG", signal.SIGKILL, -signal.SIGKILL),
        ("MUTANT", signal.SIGINT, 130),
        ("MUTANT", signal.SIGKILL, -signal.SIGKILL),
    ],
)
def test_signal_leaves_no_trace(project, pids, during, number, status):
    with (
        no_trace(project, pids),
        subprocess.Popen(
            [*COULDFAIL, "check"],
            cwd=project.root,
            env=project.env | {during: "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
        ) as check,
    ):
        is_hanging = eventually(lambda: len(pids()) >= 3 + (during == "MUTANT"), 60)
        check.send_signal(number)
        stdout, stderr = check.communicate(timeout=20)
        assert is_hanging
        assert (check.returncode, stdout) == (status, b"")
        assert b"Traceback" not in stderr


def test_interrupted_clean_up_is_finished_after_exit(project):
    script = (
        "from couldfail.engine.lab import scratch\n"
        "def interrupt(path): raise KeyboardInterrupt\n"
        "scratch.remove_scratch = interrupt\n"
        "with scratch.scratch_folder(): pass"
    )
    assert "KeyboardInterrupt" in project.run(sys.executable, "-c", script).stderr
    assert eventually(lambda: not os.listdir(project.env["TMPDIR"]))


def test_folder_of_a_dead_check_is_swept_by_the_next(project):
    lock = Path(project.env["TMPDIR"], "couldfail-run-dead", "lock")
    lock.parent.mkdir(mode=0o700)
    at_exit(lock.parent, "teardown", f"touch {project.root}/../swept")
    lock.touch()
    os.utime(lock, (1, 1))
    project.commit().check("--static", "--base", "HEAD")
    assert (lock.parent.exists(), (project.root.parent / "swept").exists()) == (False, True)
