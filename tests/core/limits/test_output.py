"""Whatever prints without end is stopped, and accuses nobody."""

import os
from types import SimpleNamespace

import pytest

from couldfail.core import limits
from couldfail.core.config import Config
from couldfail.core.errors import PastLimit
from couldfail.engine.runners.go.runner import GoExecutor
from couldfail.system import process
from tests.core.limits.support import capped
from tests.traces import eventually, is_running

ENDLESS = """
    import os, time

    def test_a():
        while True:
            os.write(1, b"x" * (1 << 20))
            os.ftruncate(1, os.fstat(1).st_size + (30 << 20))  # as if it had printed that, and spares the disk
            time.sleep(0.05)
"""


@pytest.mark.parametrize("command", ["python -m pytest", "python -m pytest -s"])
def test_a_test_that_prints_without_end_is_not_measured(project, command):
    project.commit({"a.py": "x = 1\n"}).write({"a.py": "x = 2\n", "test_a.py": ENDLESS})
    report = project.check("--test-command", command, preexec_fn=capped)
    assert "printed past the limit of 256 MB" in report.check("suite")["reason"]
    assert (report.verdict, os.listdir(project.env["TMPDIR"])) == ("unproven", [])


def test_an_answer_without_end_is_refused():
    with pytest.raises(PastLimit, match="printed past the limit of 64 MB"):
        process.run(["yes"])


def test_a_command_gets_all_of_a_long_input_while_it_answers():
    data = os.urandom(limits.MB)
    assert process.run(["cat"], stdin=data) == (0, data, b"")
    assert process.run(["true"], stdin=data) == (0, b"", b"")


def test_a_late_command_gives_what_it_had_printed():
    assert process.run(["sh", "-c", "echo a; sleep 100"], timeout=1) == (None, b"a\n", b"")


def test_a_short_command_leaves_no_child():
    pid = int(process.run(["sh", "-c", "trap '' TERM; sleep 100 >/dev/null 2>&1 & echo $!"]).stdout)
    assert eventually(lambda: not is_running(pid))


def test_events_are_counted_once_however_they_are_cut(tmp_path):
    runner = SimpleNamespace(config=Config(), change=SimpleNamespace(root=tmp_path), scratch=tmp_path)
    executor = GoExecutor(runner, SimpleNamespace(folder=tmp_path, tree=tmp_path, number=0))
    counts = []
    for data in (b"", b"xab", b"xabc", b"xabc", b"xabcabc" + b"abc" * limits.MB):
        executor.events.write_bytes(data)
        counts.append(executor.count(b"abc"))
    assert counts == [0, 0, 1, 1, 2 + limits.MB]
