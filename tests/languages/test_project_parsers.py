import ast
import gc
import threading
import weakref

from couldfail.change.lineage import lineage
from couldfail.languages import language_of, project_parsers
from tests.reading import MemoryChange

PYTHON = language_of("a.py")
NEWER = b"def test_a():\n    assert f(1) == 2 $\n"


def newer_python(data):
    return ast.parse(data.replace(b" $", b""))


def what_is_read():
    return PYTHON.syntax_fault(NEWER) is None, bool(PYTHON.outline(NEWER)), bool(PYTHON.tests(NEWER))


def test_a_projects_parser_serves_only_its_own_check():
    with project_parsers.scope():
        assert what_is_read() == (False, False, False)
        project_parsers.register("python", newer_python)
        assert what_is_read() == (True, True, True)
        with project_parsers.scope():
            assert what_is_read() == (False, False, False)
        assert what_is_read() == (True, True, True)
    assert what_is_read() == (False, False, False)


def test_a_check_in_another_thread_keeps_its_own_parser():
    def other_check():
        with project_parsers.scope():
            project_parsers.register("python", lambda data: None)
            registered.set()
            finished.wait()

    registered, finished = threading.Event(), threading.Event()
    with project_parsers.scope():
        project_parsers.register("python", newer_python)
        threading.Thread(target=other_check, daemon=True).start()
        registered.wait()
        found = what_is_read()
        finished.set()
    assert found == (True, True, True)


def test_no_cache_keeps_a_change_alive():
    change = MemoryChange({"test_a.py": "def test_a(): ..."}, {"test_a.py": "def test_b(): ..."})
    assert lineage(change) is lineage(change)
    reference = weakref.ref(change)
    del change
    gc.collect()
    assert reference() is None
