"""What settling found. The settler prints it, and the record keeps it without the details."""

from typing import Literal

import msgspec
from msgspec.structs import replace


class CheckFinding(msgspec.Struct):
    """Something that `check` found."""

    rule: str
    place: str  # path:line
    detail: str = ""  # never stored

    def __str__(self) -> str:
        return " at ".join(filter(None, [self.rule, self.place]))


class Settled(msgspec.Struct):
    # excused: what fails is flaky or failed before the session; or a criterion is not yet shown to hold
    outcome: Literal["green", "red", "excused", "unknown"]
    cause: str | None = None  # of an unknown
    passed: int | None = None
    failing: list[str] = []
    details: list[str] = []  # never stored
    faults: list[CheckFinding] = []  # errors
    already_red: list[str] = []
    flaky: list[str] = []
    rewritten: list[CheckFinding] = []  # tests that pass only since their expectation was edited
    silenced: list[str] = []  # tests that failed on the base, still would, and were kept from saying so
    # The rest is for `--require proven`.
    require: str = "green"
    gaps: list[CheckFinding] = []  # warnings that the agent can fix
    waiting: list[CheckFinding] = []  # the other warnings
    unnoticed: int = 0  # changed statements that no test runs, and mutants that survive

    def for_the_record(self) -> "Settled":
        lists = {name: getattr(self, name) for name in ("faults", "rewritten", "gaps", "waiting")}
        bare = {name: [replace(each, detail="") for each in found] for name, found in lists.items()}
        return replace(self, details=[], **bare)
