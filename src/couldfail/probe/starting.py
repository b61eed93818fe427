"""A script that starts parts of a project, each in a fork of this bare interpreter, and prints how they ended.

It also runs on a project's oldest Python, without the rest of the probe.
"""

from __future__ import annotations

import contextlib
import json
import os
import signal
import sys
import time
from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MARK = "couldfail-start "
SECONDS_EACH = 15


def _find(target: str) -> Any:
    module, _, attributes = target.partition(":")
    found: Any = import_module(module)
    for name in attributes.split("."):
        found = getattr(found, name)
    return found


def _call(target: str, *args: str) -> None:
    sys.argv = [target, *args]
    _find(target)()


def _run_module(module: str, *args: str) -> None:
    import runpy

    sys.argv = [module, *args]
    runpy.run_module(module, run_name="__main__", alter_sys=True)


class _FirstFailure:
    """A plugin for pytest."""

    error: BaseException | None = None

    def pytest_exception_interact(self, call: Any) -> None:
        error = call.excinfo.value
        self.error = self.error or (error.__cause__ if type(error).__name__ == "CollectError" else error)


def _run_alone(tests: tuple[str, ...]) -> None:
    """With no runner but unittest, which gives a class its set-up."""
    import unittest

    suite = unittest.TestSuite()
    for test in tests:
        path, *owners, name = test.split("::")
        folder, module = os.path.split(os.path.abspath(path)[:-3])
        while os.path.exists(f"{folder}/__init__.py"):
            folder, package = os.path.split(folder)
            module = f"{package}.{module}"
        sys.path[:0] = [folder] * (folder not in sys.path)
        found = _find(f"{module}:{owners[0] if owners else name}")
        if not owners:
            found()
        elif issubclass(found, unittest.TestCase):
            suite.addTest(found(name))
        else:
            getattr(found(), name)()
    with contextlib.suppress(unittest.SkipTest):
        suite.debug()


def _run_tests(*tests: str) -> None:
    """With pytest where this Python can load it. Otherwise only a test that needs no runner can run."""
    try:
        pytest = import_module("pytest")
    except Exception:
        _run_alone(tests)
        return
    first = _FirstFailure()
    status = pytest.main([*tests, "-x", "-p", "no:cacheprovider", "-o", "addopts="], [first])
    raise first.error or SystemExit(int(status))


_KINDS: dict[str, Any] = {
    "import": import_module,
    "find": _find,
    "call": _call,
    "module": _run_module,
    "test": _run_tests,
}


def _describe(error: BaseException, tree: str) -> dict[str, Any]:
    places, raiser, step = [], "", error.__traceback__
    while step:
        places.append((step.tb_frame.f_code.co_filename, step.tb_lineno))
        raiser, step = step.tb_frame.f_globals.get("__name__", ""), step.tb_next
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno or 1))
    return {
        "error": type(error).__name__,
        "message": str(error).replace(tree + "/", "")[:500],
        "missing": (error.name if isinstance(error, ModuleNotFoundError) else None) or "",
        "raiser": raiser,
        "places": [(path.replace(tree + "/", "", 1), line) for path, line in places[-100:]],
    }


def _start(root: str, borrowed: list[str], kind: str, *args: str) -> dict[str, Any]:
    """An installed package wins over a folder of the same name, unless the packages are borrowed."""
    own = [os.getcwd(), os.path.abspath(root)]
    sys.path[:] = [*own, *sys.path, *borrowed] if borrowed else [own[0], *sys.path, own[1]]
    sys.argv = [args[0]]
    try:
        _KINDS[kind](*args)
    except BaseException as error:
        if not isinstance(error, SystemExit) or error.code:
            return _describe(error, own[0])
    return {}


def _in_a_fork(order: dict[str, Any], numbers: list[int], report: int, seconds: float) -> bool:
    """Make these starts as one, and return whether that was reported. The failure of several is not."""
    if not (child := os.fork()):
        own, starts = os.getpid(), [order["starts"][number] for number in numbers]
        signal.setitimer(signal.ITIMER_REAL, min(seconds, SECONDS_EACH))
        words: list[str] = starts[0] + [start[-1] for start in starts[1:]]
        ending = _start(words[0], order["borrowed"], *words[1:])
        if os.getpid() != own or (ending and len(numbers) > 1):
            os._exit(1)
        os.write(report, "".join(f"{MARK}{json.dumps({'number': n, **ending})}\n" for n in numbers).encode())
        os._exit(0)
    return not os.waitpid(child, 0)[1]


def main(order: dict[str, Any]) -> None:
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(os.path.realpath(__file__))]
    deadline, report = time.monotonic() + order["seconds"], os.dup(1)
    for stream in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    # Tests are tried together first, as each start of their runner costs more than they do.
    tests = [number for number, start in enumerate(order["starts"]) if start[1] == "test"]
    waiting = [[number] for number in range(len(order["starts"])) if number not in tests] + [tests] * bool(
        tests
    )
    for numbers in waiting:
        if (left := deadline - time.monotonic()) <= 0:
            break
        if not _in_a_fork(order, numbers, report, left) and len(numbers) > 1:
            waiting += [[number] for number in numbers]


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
