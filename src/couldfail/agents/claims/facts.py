"""What a command did, as plain facts that hold none of its output."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

Outcome = Literal["pass", "fail", "unknown"]
OtherEvidence = Literal["build", "lint", "script", "request", "browser", "ci", "agent"]

_ALL_TESTS = ("tests", "test", "spec", "__tests__")


def is_narrow(selection: Sequence[str]) -> bool:
    """Whether a selection is more than the usual name of the folder that holds all tests."""
    return any(word.rstrip("/").rpartition("/")[2] not in _ALL_TESTS for word in selection)


@dataclass
class TestRun:
    runner: str  # empty when only a wrapper is known
    outcome: Outcome
    passed: int | None = None  # None unless a summary was printed
    failed: int | None = None
    failing: list[str] = field(default_factory=list)  # names, as far as they were shown
    folder: str = ""  # where it ran
    selection: tuple[str, ...] = ()  # paths, packages and filters; empty for the whole suite
    excluded: tuple[str, ...] = ()  # the tests, paths and patterns that it left out by name
    is_scope_known: bool = False  # nothing but `selection` can have narrowed it
    started: bool = True  # False: a usage error, a missing program, a refusal, or no tests
    is_pending: bool = False  # still running, or its output went to `log`
    log: str = ""
    is_partial: bool = False  # the output may lack some of its summaries
    is_masked: bool = False  # it showed failures under exit status 0
    on_other_code: bool = False  # a stash, an old checkout or a copy was in place

    @property
    def is_narrow(self) -> bool:
        return is_narrow(self.selection)


@dataclass
class FileEdit:
    path: str  # empty when the files are not known
    kind: Literal["write", "format", "git", "restore"] = "write"  # git: a merge, rebase, pull or switch
    old: str | None = None  # the text replaced, where it is known
    new: str | None = None
    is_deletion: bool = False


@dataclass
class Evidence:
    kind: OtherEvidence
    outcome: Outcome


@dataclass
class Delivery:
    kind: Literal["commit", "push", "chore"]


@dataclass
class Reading:
    """Test results shown by reading a saved log, which is no run of its own."""

    logs: tuple[str, ...]
    run: TestRun


Fact = TestRun | FileEdit | Evidence | Delivery | Reading
