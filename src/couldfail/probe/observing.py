"""Gathers what a test shows besides its result: warnings, errors that were raised, and uses of mocks."""

from __future__ import annotations

import sys

from .order import emit, order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType, TracebackType
    from typing import Any

_MOST_CALLERS = 30
_ERRORS = (NameError, AttributeError, TypeError)
_WRONG_SHAPE = (KeyError, ValueError)  # telling only when a real result has taken a mock's place

_seen: dict[object, dict[str, Any]] = {}
_is_gathering = False


def begin() -> None:
    global _is_gathering
    _is_gathering = order.observe
    _seen.clear()


def stop() -> None:
    """Disregard the rest of this test."""
    global _is_gathering
    _is_gathering = False


def end(test: str) -> None:
    stop()
    if _seen:
        emit("observed", name=test, observed=list(_seen.values()))
        _seen.clear()


def relative(file: str) -> str:
    """Unlike `order.relative`, it avoids `os.path`, which the running test may have replaced."""
    return file.removeprefix(order.tree + "/")


def _place(file: str, line: int | None) -> dict[str, Any]:
    return {"path": relative(file), "line": line or 1}


def is_own(file: str) -> bool:
    return file.startswith(order.tree + "/") and "/site-packages/" not in file


def is_test_file(file: str) -> bool:
    return relative(file) in order.test_files


def is_gathering() -> bool:
    return _is_gathering


def note(kind: str, file: str, line: int, **details: Any) -> None:
    if _is_gathering and is_own(file):
        _seen.setdefault(
            (kind, file, line, *details.values()), {"kind": kind, "at": _place(file, line), **details}
        )


def warned(message: Warning | str, category: type[Warning], file: str, line: int) -> None:
    """A warning that reached the runner, so no test expected it and no filter hid it."""
    if order.observe:
        seen = {"kind": "warned", "at": _place(file, line), "error": category.__name__}
        emit("observed", observed=[{**seen, "message": str(message)[:300]}])


def watch_warnings() -> None:
    """For a runner that prints warnings in the usual way."""
    import warnings

    show = warnings.showwarning

    def showwarning(
        message: Any, category: Any, filename: str, lineno: int, *more: Any, **named: Any
    ) -> None:
        warned(message, category, filename, lineno)
        show(message, category, filename, lineno, *more, **named)

    warnings.showwarning = showwarning


def raised() -> tuple[()]:
    """Note the exception on its way through traced code. As the type of an `except` clause, it matches none."""
    error = sys.exc_info()[1]
    is_telling = isinstance(error, _ERRORS) or (order.undo and isinstance(error, _WRONG_SHAPE))
    if _is_gathering and is_telling and error is not None and (traceback := error.__traceback__):
        frame = sys._getframe(1)
        key = (frame.f_code, frame.f_lasti, traceback.tb_lineno, type(error))
        if key not in _seen:
            _seen[key] = _describe(error, traceback, frame)
        _seen[key]["times"] += 1
    return ()


def _describe(error: BaseException, traceback: TracebackType, frame: FrameType) -> dict[str, Any]:
    origin = traceback
    while origin.tb_next:
        origin = origin.tb_next
    callers: list[dict[str, Any]] = []
    caller = frame.f_back
    while caller and len(callers) < _MOST_CALLERS:
        if is_own(caller.f_code.co_filename):
            callers.append(_place(caller.f_code.co_filename, caller.f_lineno))
        caller = caller.f_back
    return {
        "kind": "raised",
        "at": _place(frame.f_code.co_filename, traceback.tb_lineno),
        "origin": _place(origin.tb_frame.f_code.co_filename, origin.tb_lineno),
        "callers": callers,
        "error": type(error).__name__,
        "message": next((part[:300] for part in error.args if type(part) is str), ""),
        "times": 0,
    }
