"""Describes a linter or a type checker that can be run. Each toolchain lists its own."""

import re
from collections.abc import Callable
from typing import NamedTuple


class Complaint(NamedTuple):
    path: str
    line: int
    code: str
    message: str
    source: str = ""  # the line that it is about

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {' '.join(filter(None, (self.code, self.message)))}"


class Linter(NamedTuple):
    name: str  # of its program, and of its settings
    kind: str  # of the suppressions that it obeys
    suffixes: tuple[str, ...]
    homes: tuple[str, ...]  # the files that may configure it
    args: tuple[str, ...]  # `{cache}` is a folder of ours
    read: Callable[[str], list[Complaint]]
    # Options that are carried over from the project's own command. `=` marks those that take a value.
    carried: str = ""
    scope_keys: tuple[str, ...] = ()  # settings that name the files to look at
    needs: str | None = None  # a program without which it would download one
    marks: tuple[str, ...] = ()  # files that configure it by being there
    is_whole: bool = False  # it takes no names of files


def line_reader(pattern: str) -> Callable[[str], list[Complaint]]:
    """Return a reader of output in which each complaint matches a pattern with the groups below."""

    def read(output: str) -> list[Complaint]:
        found = re.finditer(pattern, output, re.MULTILINE)
        return [Complaint(m["path"], int(m["line"] or 1), m["code"] or "", m["message"]) for m in found]

    return read
