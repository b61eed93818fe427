"""Puts a mutant into functions that already exist, by replacing their `__code__`."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator
from types import CodeType, FunctionType

from . import imports, tracing
from .order import order

Live = dict[str, dict[tuple[str, int], list[FunctionType]]]


def _path(file: str) -> str:
    path = order.relative(file)
    return path if path in order.trace else order.relative(os.path.realpath(file))


def live_functions() -> Live:
    """The functions of each traced file that is imported, by name and first line."""
    live: Live = {_path(file): {} for file in imports.loaded_files() if order.spots(file)}
    paths: dict[str, str | None] = {}
    for item in gc.get_objects():
        if type(item) is FunctionType:
            code = item.__code__
            if code.co_filename not in paths:
                file = code.co_filename
                paths[file] = _path(file) if order.spots(file) else None
            if path := paths[code.co_filename]:
                live.setdefault(path, {}).setdefault((code.co_name, code.co_firstlineno), []).append(item)
    return live


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def swap(live: Live, path: str, source: str, after_line: int, shift: int) -> bool:
    """Give a file's live functions the code of `source`. Return False if the swap may not have taken effect."""
    if path not in live:
        return True  # not imported yet, and the file on disk holds the mutant
    file = os.path.join(order.tree, path)
    try:
        module = compile(tracing.instrumented(source, file), file, "exec", dont_inherit=True)
    except (SyntaxError, SyntaxWarning):
        return False
    swapped = set()
    for code in _nested(module):
        line = code.co_firstlineno
        key = (code.co_name, line - shift if line > after_line else line)
        for function in live[path].get(key, ()):
            if function in swapped or function.__code__.co_freevars != code.co_freevars:
                return False  # two lambdas on one line, or a closure of another shape
            if function.__code__.co_flags & _ITERABLE_COROUTINE:
                return False
            function.__code__ = code
            swapped.add(function)
    return bool(swapped)


_ITERABLE_COROUTINE = 0x100  # set on the code by @types.coroutine
