"""A script that starts parts of a project, each in a fork of this bare interpreter, and prints how they ended.

It also runs on a project's oldest Python, without the rest of the probe.
"""

from __future__ import annotations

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


def _run_test(test: str) -> None:
    """With pytest where this Python can load it. Otherwise only a test that needs no runner can run."""
    try:
        pytest = import_module("pytest")
    except Exception:
        import runpy

        path, *owners, name = test.split("::")
        namespace = runpy.run_path(path)
        if not owners:
            namespace[name]()
        elif hasattr(namespace[owners[0]], "debug"):  # of unittest
            namespace[owners[0]](name).debug()
        else:
            getattr(namespace[owners[0]](), name)()
        return
    first = _FirstFailure()
    status = pytest.main([test, "-p", "no:cacheprovider", "-o", "addopts="], [first])
    raise first.error or SystemExit(int(status))


_KINDS: dict[str, Any] = {
    "import": import_module,
    "find": _find,
    "call": _call,
    "module": _run_module,
    "test": _run_test,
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


def main(order: dict[str, Any]) -> None:
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(os.path.realpath(__file__))]
    deadline, report = time.monotonic() + order["seconds"], os.dup(1)
    for stream in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    for number, (root, *start) in enumerate(order["starts"]):
        if (left := deadline - time.monotonic()) <= 0:
            break
        if not (child := os.fork()):
            own = os.getpid()
            signal.setitimer(signal.ITIMER_REAL, min(left, SECONDS_EACH))
            result = {"number": number, **_start(root, order["borrowed"], *start)}
            if os.getpid() == own:
                os.write(report, f"{MARK}{json.dumps(result)}\n".encode())
            os._exit(0)
        os.waitpid(child, 0)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
