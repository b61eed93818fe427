"""Describes a linter or a type checker that can be run. Each toolchain lists its own."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple


class Complaint(NamedTuple):
    path: str
    line: int
    code: str
    message: str
    source: str = ""  # the line that it is about
    is_warning: bool = False  # it fails the tool only under a flag

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {' '.join(filter(None, (self.code, self.message)))}"


class Linter(NamedTuple):
    name: str  # of its program, and of its settings
    kind: str  # of the suppressions that it obeys
    suffixes: tuple[str, ...]
    homes: tuple[str, ...]  # the files that may configure it
    args: tuple[str, ...]  # `{cache}` is a folder of ours, and `{python}` the project's interpreter
    read: Callable[[str], list[Complaint]]
    # Options that are carried over from the project's own command. `=` marks those that take a value.
    carried: str = ""
    scope_keys: tuple[str, ...] = ()  # settings that name the files to look at
    needs: str | None = None  # a program without which it would download one
    marks: tuple[str, ...] = ()  # files that configure it by being there
    is_whole: bool = False  # it takes no names of files
    finds_files: bool = False  # given no names, it looks at the whole project
    subcommands: tuple[str, ...] = ()  # the words after its name in a project's own command
    strict_flags: str = ""  # a pattern for the arguments and settings under which a warning fails it
    replaces: str = ""  # a linter that cannot read all that this one does
    generators: tuple[tuple[str, ...], ...] = ()  # commands that write types for it, run first if installed
    # Its first arguments, given the text of a file in its folder and the arguments of the project's commands.
    leading_args: Callable[[Callable[[str], str], Sequence[Sequence[str]]], Sequence[str]] | None = None
    # Files in which it passes over code without annotations, unless one of the settings is on.
    lax_suffixes: tuple[str, ...] = ()
    thorough_keys: tuple[str, ...] = ()


def line_reader(pattern: str) -> Callable[[str], list[Complaint]]:
    """Return a reader of output in which each complaint matches a pattern with the groups below.

    A group named `warning` is optional."""

    def read(output: str) -> list[Complaint]:
        return [
            Complaint(
                m["path"],
                int(m["line"] or 1),
                m["code"] or "",
                m["message"],
                is_warning=bool(m.groupdict().get("warning")),
            )
            for m in re.finditer(pattern, output, re.MULTILINE)
        ]

    return read
