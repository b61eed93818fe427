"""Every outcome must agree with applying the mutant's patch on disk and running the plain suite."""

import contextlib
import json
import subprocess
import sys
import textwrap

import pytest

from couldfail.engine.mutation.selection import TINY_SUITE_SECONDS

SITES = """
    import functools

    LIMIT = 3 + 4

    def traced(function):
        @functools.wraps(function)
        def wrapper(*args):
            return function(*args)
        return wrapper

    @traced
    def decorated(n):
        return n + 11

    class Box:
        @property
        def size(self):
            return 2 + 12

    @functools.lru_cache
    def cached(n):
        return n + 13

    def at_import(n):
        return n + 14

    TABLE = at_import(1)

    def in_subprocess(n):
        return n + 15

    def for_fixture(n):
        return n + 16

    def unasserted(n):
        return n + 17
"""
SITE_TESTS = """
    class Test(unittest.TestCase):
        def test_a_first_callers(self):
            cached(1), unasserted(1), self.shared
        def test_constant(self):
            assert LIMIT == 7
        def test_decorated(self):
            assert decorated(1) == 12
        def test_property(self):
            assert Box().size == 14
        def test_second_caller(self):
            assert cached(1) == 14
        def test_import(self):
            assert TABLE == 15
        def test_subprocess(self):
            code = "import sites; print(sites.in_subprocess(1))"
            assert subprocess.check_output([sys.executable, "-c", code]) == b"16\\n"
        def test_second_user(self):
            assert self.shared == 17
"""
SHARED = {
    "unittest": """
        def setUpModule():
            Test.shared = for_fixture(1)
    """,
    "pytest": """
        import pytest
        @pytest.fixture(scope="session")
        def shared():
            return for_fixture(1)
        @pytest.fixture(autouse=True)
        def share(shared):
            Test.shared = shared
    """,
}

SHAPES = """
    import contextlib, functools

    def adder(step):
        def add(n):
            return n + step + 11
        return add

    ADD = adder(1)

    def numbers(n):
        yield n + 12

    STARTED = numbers(1)

    async def fetch(n):
        return n + 13

    @contextlib.contextmanager
    def entered(n):
        yield n + 14

    _memo = {}

    def compute(n):
        return n + 15

    def remembered(n):
        if n not in _memo:
            _memo[n] = compute(n)
        return _memo[n]

    def count_to(limit):
        n = 0
        while n < limit:
            n = n + 16
        return n

    class Base:
        def size(self):
            return 1

    class Child(Base):
        __hidden = 1
        def size(self):
            return super().size() * self.__hidden + 17
        @functools.cached_property
        def weight(self):
            return 1 + 18

    CHILD = Child()
    REGISTRY = []

    def register(n):
        REGISTRY.append(n + 19)

    def scaled(n, by=1 + 20):
        return n * by

    HANDLERS = {"a": lambda n: n + 21}

    def unasserted(n):
        return n + 22
"""
SHAPE_TESTS = """
    class Test(unittest.TestCase):
        def test_a_first_callers(self):
            remembered(1), CHILD.weight, register(1), unasserted(1)
        def test_closure(self):
            assert ADD(1) == 13
        def test_generator(self):
            assert next(STARTED) == 13
        def test_async(self):
            with self.assertRaises(StopIteration) as stop:
                fetch(1).send(None)
            assert stop.exception.value == 14
        def test_context(self):
            with entered(1) as n:
                assert n == 15
        def test_memo(self):
            assert remembered(1) == 16
        def test_loop(self):
            assert count_to(20) == 32
        def test_super(self):
            assert CHILD.size() == 18
        def test_weight(self):
            assert CHILD.weight == 19
        def test_order(self):
            register(2)
            assert REGISTRY[:2] == [20, 21]
        def test_default(self):
            assert scaled(1) == 21
        def test_lambda(self):
            assert HANDLERS["a"](1) == 22
"""
HEAD = "import subprocess, sys, unittest\nfrom sites import *\n"
# Slow enough that tests are selected for each mutant, and not all run.
PADDING = f"""
    import time, unittest
    class Test(unittest.TestCase):
        def test_slow(self):
            end = time.process_time() + {TINY_SUITE_SECONDS * 1.2}
            while time.process_time() < end:
                pass
"""


def change(project, source, *tests, padded=True, files=None):
    """A change that edits every line with a ` + `."""
    test_file = HEAD + "".join(map(textwrap.dedent, tests))
    base = {"sites.py": source.replace(" + ", " - 0 * "), "test_sites.py": HEAD, **(files or {})}
    project.commit(base | ({"test_zz.py": PADDING} if padded else {}))
    return project.write({"sites.py": source, "test_sites.py": test_file})


def on_disk(project, mutant, runner):
    project.run("git", "apply", input=mutant["diff"]).check_returncode()
    env = project.env | {"PYTHONDONTWRITEBYTECODE": "1"}
    limit = 2 if mutant["outcome"] == "timeout" else 120
    outcome = "timeout"
    with contextlib.suppress(subprocess.TimeoutExpired):
        argv = [sys.executable, "-m", runner, *(["-x", "--tb=no"] if runner == "pytest" else ["-f"])]
        done = subprocess.run(
            argv, cwd=project.root, env=env, capture_output=True, timeout=limit, check=False
        )
        outcome = "killed" if done.returncode else "survived"
    project.run("git", "apply", "--reverse", input=mutant["diff"]).check_returncode()
    return outcome


def assert_sound(project, runner, *flags, replay=True):
    """Only `unasserted` may have survivors."""
    mutants = project.check("--test-command", f"python -m {runner}", *flags)["mutants"]
    lines = (project.root / "sites.py").read_text().splitlines()
    assert {m["line"] for m in mutants} >= {
        n for n, line in enumerate(lines, 1) if " + " in line and "def " not in line
    }
    wrong = [
        mutant
        for mutant in mutants
        if mutant["outcome"]
        not in (["survived"] if mutant["line"] >= len(lines) - 1 else ["killed", "timeout"])
        or (replay and mutant["outcome"] != on_disk(project, mutant, runner))
    ]
    assert not wrong, "\n".join(f"{m['outcome']} {m['reason']}\n{m['diff']}" for m in wrong)


@pytest.mark.parametrize("padded", [False, True], ids=["tiny", "padded"])
@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_the_seven_guarded_sites_are_killed_and_the_eighth_survives(project, runner, padded):
    change(project, SITES, SITE_TESTS, SHARED[runner], padded=padded)
    assert_sound(project, runner, replay=padded)


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_closures_generators_caches_loops_and_ordered_tests_are_judged_as_on_disk(project, runner):
    assert_sound(change(project, SHAPES, SHAPE_TESTS), runner, replay=runner == "unittest")


def test_two_jobs_without_fork_give_the_same_outcomes(project):
    change(project, SHAPES, SHAPE_TESTS, files={"couldfail.toml": "fork = false\n"})
    assert_sound(project, "unittest", "--jobs", "2", replay=False)


def test_state_that_one_test_leaves_for_another_is_seen_for_every_survivor(project):
    """More survivors than the report shows, and so confirms."""
    setters = "".join(f"def set_{n}():\n    STATE[{n}] = 1 + {n + 2}\n" for n in range(5))
    tests = "class Test(unittest.TestCase):\n    def test_a(self):\n        unasserted(1)\n" + "".join(
        f"    def test_a{n}(self):\n        set_{n}()\n    def test_b{n}(self):\n        assert STATE[{n}] == {n + 3}\n"
        for n in range(5)
    )
    change(project, f"STATE = {{}}\n{setters}def unasserted(n):\n    return n + 1\n", tests)
    assert_sound(project, "unittest", replay=False)


def test_bytecode_that_a_python_without_the_probe_leaves_hides_no_mutant(project):
    tests = """
        class Test(unittest.TestCase):
            def test_bare(self):
                code = "import sites; assert sites.LIMIT == 7"
                subprocess.run([sys.executable, "-S", "-c", code], check=True)
            def test_size(self):
                assert (SIZE, DEPTH) == (5, 3)
    """
    source = "LIMIT = 3 + 4\nSIZE = 3 + 2\nDEPTH = 2 + 1\n"
    mutants = change(project, source, tests, padded=False).check("--test-command", "python -m unittest")[
        "mutants"
    ]
    assert [mutant["outcome"] for mutant in mutants] == ["killed"] * 3


def test_a_test_that_is_slow_only_when_it_runs_first_times_no_mutant_out(project):
    """By itself it takes about as long as its limit, so the unmutated code may just pass where a mutant just fails."""
    source = """
        import time

        def warm_up(done=[]):
            until = time.process_time() + (0 if done else 0.065)
            done.append(1)
            while time.process_time() < until:
                pass
    """
    tests = """
        import time
        from fees import fee
        from start import warm_up

        def test_start():
            warm_up()

        def test_fee():
            warm_up()
            until = time.process_time() + (0 if fee() == 5 else 0.03)
            while time.process_time() < until:
                pass
    """
    project.commit({"start.py": source, "fees.py": "def fee():\n    return 5\n", "test_fees.py": tests})
    done = project.couldfail("mutate", "fees.py", "--format", "json")
    assert {mutant["outcome"] for mutant in json.loads(done.stdout)["mutants"]} == {"survived"}
