"""What a toolchain offers for finding out whether a database follows a change."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from msgspec import Struct

from couldfail.core.model import Level, Side


class Fault(Struct):
    # missing: the models are ahead of the migrations. conflict: these have no one order. fails: one raises.
    kind: Literal["missing", "conflict", "fails"]
    detail: str  # the same on both sides, if both have the fault
    files: list[str] = []  # where it may lie
    name: str = ""  # of the field or the table
    level: Level = Level.ERROR


class Schema(Struct):
    """The state of one side's migrations."""

    faults: list[Fault] = []
    gap: str = ""  # what could not be tried, and why


RunCommand = Callable[[str], str]  # runs a shell command on that side's files, and returns its output


class MigrationTool(NamedTuple):
    """One set of migrations that a change concerns."""

    name: str
    home: str  # a file without which a side does not have this set
    examine: Callable[[Side, RunCommand], Schema]
    how_to_add: str  # a missing migration
