import pytest

LIBRARY = """
import functools

LIMIT = 3


def double(n):
    return n * 2


def triple(n):
    return n * 3


def rate():
    return 5


@functools.cache
def cached_rate():
    return rate()


def base():
    return 7


_known = {}


def remembered():
    if "base" not in _known:
        _known["base"] = base()
    return _known["base"]


def in_a_child():
    return 11
"""
TESTS = """
import subprocess, sys, time
import lib

def test_slow():
    time.sleep(0.3)

def test_double():
    assert lib.double(4) == 8

def test_triple():
    assert lib.triple(4) == 12

def test_fills_the_caches():
    assert lib.cached_rate() and lib.remembered()

def test_reads_the_caches():
    assert (lib.cached_rate(), lib.remembered()) == (5, 7)

def test_child():
    subprocess.run([sys.executable, "-c", "import lib; assert lib.in_a_child() == 11"], check=True)
"""
COMMAND = ("--base", "HEAD", "--budget", "0")


@pytest.fixture
def mapped(project):
    """The map is made on uncommitted code that is then thrown away."""
    files = {"lib.py": LIBRARY, "test_lib.py": TESTS, "page.html": "<p>", "couldfail.toml": "slow_suite = 0"}
    project.commit(files).edit("lib.py", "n * 3", "3 * n").check(*COMMAND)
    project.git("commit", "--all", "--message", "Reorder")
    return project


def ran(report):
    counts = report.check("suite")["counts"]
    return counts["selected"], counts["total"]


def test_with_a_map_only_the_affected_tests_run(mapped):
    report = mapped.edit("lib.py", "n * 2", "n + n").check("--base", "HEAD")
    assert (report.verdict, ran(report)) == ("proven", (1, 6))
    assert "1 of 6 tests" in report.check("suite")["summary"]
    assert ran(mapped.check(*COMMAND, "--full")) == (6, 6)
    assert ran(mapped.check(*COMMAND, env={"CI": "true"})) == (6, 6)


def test_a_bug_is_seen_through_a_cache_or_a_subprocess(mapped):
    for right, wrong in (("return 5", "return 6"), ("return 7", "return 8"), ("return 11", "return 12")):
        assert mapped.edit("lib.py", right, wrong).check(*COMMAND).verdict == "refuted", wrong
        mapped.edit("lib.py", wrong, right)


def test_what_the_map_cannot_place_widens_the_run(mapped):
    report = mapped.write({"page.html": "<b>"}).check(*COMMAND)
    assert (ran(report), "page.html changed" in report.check("suite")["summary"]) == ((6, 6), True)
    report = mapped.commit().edit("lib.py", "LIMIT = 3", "LIMIT = 4").check(*COMMAND)
    assert "outside its functions" in report.check("suite")["summary"]


def test_a_call_that_was_added_since_the_map_was_made_is_followed(mapped):
    mapped.edit("lib.py", "3 * n", "double(n) + n").commit()
    report = mapped.edit("lib.py", "n * 2", "n * 2 + (n == 4)").check(*COMMAND)
    assert report.check("suite")["counts"]["failed"] == 2


def test_a_damaged_map_is_made_again(mapped):
    (stored,) = (mapped.root.parent / "home").rglob("maps/*")
    stored.write_bytes(b"junk")
    assert ran(mapped.edit("lib.py", "n * 2", "n + n").check(*COMMAND)) == (6, 6)
    assert ran(mapped.check(*COMMAND)) == (1, 6)


def test_the_projects_own_parallel_flags_are_used(project):
    files = {
        "lib.py": LIBRARY,
        "test_lib.py": TESTS,
        "tox.ini": "[testenv]\ncommands = pytest -n 2 {posargs}\n",
    }
    report = project.with_plugins().commit(files).edit("lib.py", "n * 2", "n + n").check(*COMMAND)
    assert (report["environment"]["test_command"], ran(report)) == ("python -m pytest -n 2", (6, 6))


WRAPPED = """
_cache = {}


def dispatch(function, use_cache=False):
    if not use_cache:
        return function()
    if function in _cache:
        return _cache[function]
    return _fill(function)


def _fill(function):
    _cache[function] = function()
    return _cache[function]


def one():
    return 1


def two():
    return 2
"""
WRAPPED_TESTS = """
import time
import lib

def test_slow():
    time.sleep(0.3)

def test_one():
    assert lib.dispatch(lib.one) == 1

def test_fills():
    assert lib.dispatch(lib.two, True)

def test_reads():
    assert lib.dispatch(lib.two, True) == 2
"""


def test_a_wrapper_shares_only_the_results_that_it_stores(project):
    project.commit({"lib.py": WRAPPED, "test_lib.py": WRAPPED_TESTS, "couldfail.toml": "slow_suite = 0"})
    project.edit("lib.py", "return 1", "return 0 + 1").check(*COMMAND)
    assert ran(project.commit().edit("lib.py", "0 + 1", "1 + 0").check(*COMMAND)) == (1, 4)
    assert project.edit("lib.py", "return 2", "return 3").check(*COMMAND).verdict == "refuted"


def test_the_tests_that_a_map_leaves_out_are_never_run(project, tmp_path):
    log = tmp_path / "log"
    other = (
        "import time, pytest\n@pytest.mark.skip\ndef test_idle(): pass\n"
        f"def test_libraries():\n    time.sleep(0.5)\n    open({str(log)!r}, 'a').write('ran')\n"
    )
    files = {
        "lib.py": LIBRARY,
        "test_lib.py": "import lib\ndef test_double():\n    assert lib.double(4) == 8\n",
        "test_other.py": other,
        "test_optional.py": "import pytest\npytest.importorskip('absent')\n",
        "couldfail.toml": "slow_suite = 0",
    }
    project.commit(files).edit("lib.py", "n * 2", "2 * n").check(*COMMAND)
    log.unlink()
    project.commit().edit("lib.py", "2 * n", "n + n").edit(
        "test_lib.py", "== 8", "== 8\ndef test_odd():\n    assert lib.double(3) == 6"
    )
    assert (project.check("--base", "HEAD").verdict, log.exists()) == ("proven", False)


def test_a_definition_that_is_gone_widens_the_run_only_while_something_names_it(project):
    project.commit({"lib.py": LIBRARY, "test_lib.py": TESTS, "couldfail.toml": "slow_suite = 0"})
    project.write({"lib.py": LIBRARY + "SPARE = 1\nclass Spare:\n    def idle(self): ...\n"}).check(*COMMAND)
    assert ran(project.write({"lib.py": LIBRARY.replace("n * 2", "n + n")}).check(*COMMAND)) == (1, 6)
    assert ran(project.edit("lib.py", "def triple", "def thrice").check(*COMMAND)) == (6, 6)
