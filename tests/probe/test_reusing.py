"""A reused process puts back what a run has changed, or else says that it cannot."""

import json
import subprocess
from pathlib import Path

import pytest

import couldfail
from tests.engine.runners.samples import find_python

SUBJECT = """
import collections, contextlib, decimal, functools, io, itertools, json, logging, mimetypes, os, random
import signal, sqlite3, string, sys, threading, warnings

COUNT, ROWS, TABLE, SEEN = 0, [1], {"a": None}, {1}
ORDERED, QUEUE = collections.OrderedDict(a=1, b=2), collections.deque([1], 2)
TEXT, DICE, LOCK, IDS = io.StringIO("a"), random.Random(1), threading.Lock(), itertools.count()
LETTERS, DEPTH, HELD, STOP = iter("abc"), [0], [], threading.Event()
DATABASE = sqlite3.connect(":memory:")
DATABASE.executescript("CREATE TABLE t (n); INSERT INTO t VALUES (1)")

class Box:
    size = 1
    @functools.cached_property
    def weight(self):
        return COUNT

class Slotted:
    __slots__ = ("set", "unset")

BOX, SLOTTED = Box(), Slotted()
SLOTTED.set = 1

def counter(n=0):
    def step(by):
        nonlocal n
        n += by
        return n
    return step

def collect(found=[]):
    return found

@functools.lru_cache
def cached(n):
    return COUNT

@functools.lru_cache
def singleton(n):
    return object()

def nested():
    DEPTH[0] += 1
    try:
        yield
        yield
    finally:
        DEPTH[0] -= 1

def enter(manager):
    with manager as value:
        return value

STEP, ONE, STARTED = counter(), singleton(1), nested()
MANAGER = contextlib.contextmanager(lambda: (yield 1))()
"""
# What a run does, and an expression that shows it.
PUT_BACK = {
    "global": ("COUNT = 5", "COUNT"),
    "new global": ("NEW = 1", "'NEW' in globals()"),
    "equal value": ("ROWS[0] = True", "ROWS"),
    "renamed key": ("TABLE['b'] = TABLE.pop('a')", "TABLE"),
    "set": ("SEEN.add(2)", "SEEN"),
    "order": ("ORDERED.move_to_end('a')", "ORDERED"),
    "deque": ("QUEUE.extend([2, 3])", "QUEUE"),
    "class attribute": ("Box.size = 2", "BOX.size"),
    "special method": ("Box.__bool__ = lambda self: False", "bool(BOX)"),
    "cached property": ("BOX.weight", "vars(BOX)"),
    "slots": ("del SLOTTED.set; SLOTTED.unset = 1", "hasattr(SLOTTED, 'set'), hasattr(SLOTTED, 'unset')"),
    "closure": ("STEP(1)", "STEP(0)"),
    "default argument": ("collect().append(1)", "collect()"),
    "cache": ("cached(1)", "cached.cache_info()"),
    "half-finished generator": ("HELD.append(nested()); next(HELD[0])", "DEPTH"),
    "context manager": ("enter(MANAGER)", "MANAGER.gen.gi_frame is None"),
    "buffer": ("TEXT.write('bc')", "TEXT.getvalue(), TEXT.tell()"),
    "random": ("DICE.random()", "hash(DICE.getstate())"),
    "database": ("DATABASE.executescript('DELETE FROM t')", "DATABASE.execute('SELECT * FROM t').fetchall()"),
    "patched library": ("json.dumps = None", "json.dumps"),
    "patched class of a library": ("string.Template.delimiter = '%'", "string.Template.delimiter"),
    "patched built-in": ("import builtins; builtins.round = abs", "round(1.6)"),
    "registry of a library": ("mimetypes.types_map['.zz'] = 'a/b'", "'.zz' in mimetypes.types_map"),
    "logger": ("logging.getLogger('a').setLevel(5)", "logging.getLogger('a').level"),
    "import": ("import colorsys", "'colorsys' in sys.modules"),
    "warnings": ("warnings.simplefilter('error')", "warnings.filters"),
    "variable": ("os.environ['LEFT'] = '1'", "os.getenv('LEFT'), os.system('test -z $LEFT')"),
    "folder": ("os.chdir('/')", "os.getcwd()"),
    "signal": ("signal.signal(signal.SIGUSR1, print)", "signal.getsignal(signal.SIGUSR1)"),
    "precision": ("decimal.getcontext().prec = 3", "decimal.Decimal(1) / 3"),
}
FOR_GOOD = {
    "thread": "threading.Thread(target=STOP.wait, daemon=True).start()",
    "process": "os.posix_spawnp('true', ['true'], {})",
    "open file": "os.open(os.devnull, os.O_RDONLY)",
    "lock": "LOCK.acquire()",
    "counter": "next(IDS)",
    "iterator": "next(LETTERS)",
    "generator": "next(STARTED)",
    "cache that the import filled": "singleton(2)",
    "closed database": "DATABASE.close()",
}
DRIVER = """
import json, os, sys
sys.path.append(sys.argv[1])
from probe.order import order
order.tree, order.trace, order._traced_names = os.getcwd(), {}, set()
from probe import reusing
import subject

def main(cases, dumps=json.dumps):
    state = reusing._State(None)
    for name, (action, look) in cases.items():
        if not os.fork():
            before = repr(eval(look, vars(subject)))
            state.restore()
            exec(action, vars(subject))
            during = repr(eval(look, vars(subject)))
            is_fit = state.restore()
            print(dumps([name, is_fit, before, during, repr(eval(look, vars(subject)))]), flush=True)
            os._exit(0)
        os.wait()

main(json.load(sys.stdin))
"""


@pytest.fixture(scope="module", params=["3.9", "3.13", "3.14"])
def seen(request, tmp_path_factory):
    """Python has changed how it lays objects out."""
    folder = tmp_path_factory.mktemp("reusing")
    (folder / "subject.py").write_text(SUBJECT)
    source = str(Path(couldfail.__file__).parent)
    cases = PUT_BACK | {name: (action, "0") for name, action in FOR_GOOD.items()}
    argv = [find_python(request.param), "-B", "-c", DRIVER, source]
    done = subprocess.run(
        argv, cwd=folder, input=json.dumps(cases), capture_output=True, text=True, check=False
    )
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return {name: rest for name, *rest in map(json.loads, done.stdout.splitlines())}


def test_what_a_run_changes_is_put_back(seen):
    for name in PUT_BACK:
        is_fit, before, during, after = seen[name]
        assert is_fit and before == after != during, (name, seen[name])


def test_what_cannot_be_put_back_ends_the_process(seen):
    assert [name for name in FOR_GOOD if seen[name][0]] == []
