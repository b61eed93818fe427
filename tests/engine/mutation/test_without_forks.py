"""Without a fork, mutants share a process. What one leaves behind must not decide another's outcome."""

import json
from unittest import mock

import pytest

from couldfail.core.errors import OutOfBudget
from couldfail.engine.mutation.engine import MutationEngine
from couldfail.engine.mutation.plan import Mutant
from tests.support import Project

# In each function, a mutant leaves something behind or could profit from what was left.
TRAPS = """
    import functools, json, os

    SEEN, HELD, DEPTH = [], [], [0]

    class Mode:
        name = None

    def module_global():
        SEEN.append(1)

    def needless_when_fresh():
        SEEN.clear()

    def class_attribute():
        Mode.name = "on"

    @functools.lru_cache
    def cache(n):
        return -n

    def variable():
        os.environ["TRAP"] = "on"

    def patch(new):
        json.trap = new

    def generator():
        DEPTH.append(None)
        try:
            yield
        finally:
            DEPTH.clear()
"""
# These end the process, or leave what it can neither see nor put back.
BEYOND_REPAIR = """
    import csv, os, sys, threading

    STOP = threading.Event()

    def shown_and_so_confirmed(n):
        n = n + 1 + 2
        return 0

    def kept_in_c(limit):
        csv.field_size_limit(limit)
        return True

    def reset_in_c(old):
        sys.setswitchinterval(old)

    def unasserted(n):
        return n + 1

    def thread():
        STOP.set()

    def loop(rows):
        while rows:
            rows.pop()

    def crash(is_fine):
        is_fine or os._exit(3)
"""
LATE = "def late(n):\n    return -n\n"
TESTS = """
    import csv, json, os, sys, threading, unittest
    from traps import *
    from beyond import *

    SET_UP = []

    class Test(unittest.TestCase):
        @classmethod
        def setUpClass(cls):
            SET_UP.append(cls)
        def test_set_up_and_instance_are_new(self):
            assert len(SET_UP) == 1 and not hasattr(self, "used")
            self.used = True
        def test_global(self):
            needless_when_fresh(), module_global()
            assert SEEN == [1]
        def test_class(self):
            class_attribute()
            assert Mode.name
        def test_cache(self):
            assert cache(1) == -1
        def test_variable(self):
            variable()
            assert os.environ.get("TRAP")
        def test_patch(self):
            patch(1)
            assert json.trap == 1
        def test_generator(self):
            HELD.append(generator())
            next(HELD[-1])
            assert DEPTH == [0, None]
        def test_thread(self):
            assert threading.active_count() == 1
            (waiting := threading.Thread(target=STOP.wait, daemon=True)).start()
            thread()
            waiting.join(5 if STOP.is_set() else 0)
            assert not waiting.is_alive()
        def test_loop(self):
            loop(rows := [1])
            assert not rows
        def test_crash(self):
            crash(True)
        def test_kept(self):
            assert shown_and_so_confirmed(1) == 0
            assert kept_in_c(77)
            assert csv.field_size_limit() == 77
        def test_reset(self):
            assert (old := sys.getswitchinterval()) < 0.01
            sys.setswitchinterval(0.02)
            reset_in_c(old)
        def test_late(self):
            from late import late
            assert late(1) == -1
        def test_unasserted(self):
            unasserted(1)
"""
FIXTURES = """
    import pytest
    from traps import cache

    @pytest.fixture(scope="session")
    def session_rows():
        return []

    def test_session_fixture(session_rows):
        session_rows.append(cache(2))
        assert len(session_rows) == 1
"""
NO_FORKS = "import os\nos.register_at_fork(before=lambda: os._exit(9))\n"


def outcomes(folder, runner, *, fork):
    project = Project(folder / "project", folder / "home")
    files = {"traps.py": TRAPS, "beyond.py": BEYOND_REPAIR, "late.py": LATE, "test_traps.py": TESTS}
    files |= {"test_fixtures.py": FIXTURES} if runner == "pytest" else {}
    project.commit(
        files | {"couldfail.toml": f"fork = {str(fork).lower()}\n", "test_a.py": "" if fork else NO_FORKS}
    )
    flags = ("--test-command", f"python -m {runner}", "--jobs", "1", "--format", "json")
    done = project.couldfail(
        "mutate", "traps.py", "late.py", *(["beyond.py"] if runner == "unittest" else []), *flags
    )
    assert done.stdout, done.stderr
    return {mutant["diff"]: mutant["outcome"] for mutant in json.loads(done.stdout)["mutants"]}


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_every_mutant_has_the_outcome_that_it_has_in_a_fork(tmp_path, runner):
    forked = outcomes(tmp_path / "forked", runner, fork=True)
    assert set(forked.values()) >= {"killed", "survived"}
    assert outcomes(tmp_path / "reused", runner, fork=False) == forked


def test_a_survivor_of_a_reused_process_is_no_result_if_time_ends_before_its_rerun():
    doubted, certain = (
        Mutant(mock.Mock(), mock.Mock(), None, mock.Mock(), "survived", is_in_doubt=doubt)
        for doubt in (True, False)
    )
    engine = mock.Mock(is_partial=False, **{"_retry_survivors.side_effect": OutOfBudget})
    MutationEngine._run(engine, [doubted, certain])
    assert (doubted.outcome, certain.outcome, engine.is_partial) == ("not_run", "survived", True)
