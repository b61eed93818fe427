"""Traces code that bypasses the import system, beside whatever tracer the project runs."""

from __future__ import annotations

import _ast
import builtins
import sys
import threading

from .order import HIT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

    # The running code's name and a line -> statements. A function's first line, negated, is its entry.
    Lines = dict[tuple[str, int], list[int]]

_files: dict[str, Lines] = {}


def follow(file: str, spots: dict[tuple[int, int], int]) -> None:
    if file not in _files:
        try:
            with open(file, "rb") as stream:
                tree = compile(stream.read(), file, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
        except (OSError, SyntaxError):
            return
        _map(tree, "<module>", spots, _files.setdefault(file, {}))
    if not isinstance(tracer := sys.gettrace(), _Tracer):
        sys.settrace(_Tracer(tracer))
    if not isinstance(hook := threading._trace_hook, _ThreadStarter):  # type: ignore[attr-defined]
        threading.settrace(_ThreadStarter(hook))


def _map(node: Any, scope: str, spots: dict[tuple[int, int], int], lines: Lines) -> None:
    """Any line of a statement's header shows that it ran, and that those before it in its block did.
    The second matters for `global`, `try` and the like, which may compile to nothing."""
    if isinstance(node, (_ast.FunctionDef, _ast.AsyncFunctionDef, _ast.ClassDef)):
        scope = node.name
    for name in ("body", "handlers", "orelse", "finalbody", "cases"):
        before: list[int] = []
        for child in getattr(node, name, ()):
            _map(child, scope, spots, lines)
            if not isinstance(child, _ast.stmt):
                continue
            number = spots.get((child.lineno, child.col_offset))
            before += [] if number is None else [number]
            for line in _header(child) if before else ():
                lines.setdefault((scope, line), []).extend(before)
            if not isinstance(child, (_ast.Global, _ast.Nonlocal, _ast.AnnAssign, _ast.Pass, _ast.Expr)):
                before = []
    if isinstance(node, (_ast.FunctionDef, _ast.AsyncFunctionDef)):
        first = node.body[0]
        if (number := spots.get((first.lineno, first.col_offset))) is not None:
            lines[scope, -min(part.lineno for part in (node, *node.decorator_list))] = [number]


def _header(statement: Any) -> range:
    if hasattr(statement, "subject"):
        return range(statement.lineno, statement.subject.end_lineno + 1)
    if hasattr(statement, "body"):
        return range(statement.lineno, max(statement.lineno + 1, statement.body[0].lineno))
    return range(statement.lineno, statement.end_lineno + 1)


class _Tracer:
    """Passes every event on to the tracer that it displaced."""

    def __init__(self, other: Any) -> None:
        self.other = other

    def __call__(self, frame: FrameType, event: str, arg: Any) -> Any:
        theirs = self.other(frame, event, arg) if self.other else None
        if sys.gettrace() is not self:  # coverage.py's puts itself back whenever it is called
            self.other = sys.gettrace()
            sys.settrace(self)
        code = frame.f_code
        lines = _files.get(code.co_filename)
        if lines is None:
            return theirs

        def hit(line: int) -> None:
            for number in lines.get((code.co_name, line), ()):
                getattr(builtins, HIT)[number] += 1

        def step(frame: FrameType, event: str, arg: Any) -> Any:
            nonlocal theirs
            theirs = theirs(frame, event, arg) if theirs else None
            if event == "line":
                hit(frame.f_lineno)
            return step

        hit(-code.co_firstlineno)
        return step


class _ThreadStarter:
    def __init__(self, other: Any) -> None:
        self.other = other

    def __call__(self, frame: FrameType, event: str, arg: Any) -> Any:
        sys.settrace(tracer := _Tracer(self.other))
        return tracer(frame, event, arg)
