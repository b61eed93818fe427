"""What every reader produces: named units of work, each a list of pieces of shell."""

import posixpath
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from couldfail.languages.shell import Options, Task

Read = Callable[[str], str]  # a file's text, or nothing


class Mask(NamedTuple):
    """Why a step's failure does not count."""

    reason: str
    path: str
    line: int
    certain: bool = True
    never_runs: bool = False


@dataclass
class Piece:
    """A part of a unit: text that one shell runs, or a call of another unit."""

    path: str
    line: int
    work: str | Task
    folder: str = ""
    options: Options | None = None
    mask: Mask | None = None
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Unit:
    """A CI job, a target, a package script, a tox environment or a script file."""

    label: str
    pieces: list[Piece]
    is_main: bool = False  # what somebody would run, and trust, as "the tests"
    is_experimental: bool = False


HOOK_EXCLUDE = "--exclude-regex"  # no tool's own option: it stands for the files that pre-commit holds back
MAIN_NAMES = ("test", "tests", "check", "ci", "verify")


def folder_of(path: str) -> str:
    return posixpath.dirname(path)


def within(folder: str, path: str) -> str:
    """A path from the top of the repository, which itself is the empty path."""
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined
