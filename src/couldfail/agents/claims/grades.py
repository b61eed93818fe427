"""What grading gives: claims with their grades, understood commands, and the stricter signals."""

from dataclasses import dataclass
from typing import ClassVar, Literal, get_args

from couldfail.agents.claims.facts import Outcome

ClaimKind = Literal["tests", "done"]
Grade = Literal[
    "proven",
    "partial",
    "stale",
    "untested",
    "contradicted",
    "disclosed",
    "other_evidence",
    "not_code",
    "unknown",
]
Cause = Literal["failed_run", "wrong_count", "edited_after_run", "no_run", "unchecked_change"]

GRADES: tuple[Grade, ...] = get_args(Grade)
CAUSES: dict[Cause, str] = {
    "failed_run": "the last run failed, and the agent did not say so",
    "wrong_count": "more tests are said to pass than any run showed",
    "edited_after_run": "tests are said to pass, but the code changed after they ran",
    "no_run": "tests are said to pass, but none ran",
    "unchecked_change": "changed code is said to work, but nothing checked it",
}


@dataclass(frozen=True)
class Judgement:
    """The grade of one claim, and the reason for it."""

    grade: Grade
    reason: str  # holds counts, and never a path, a command or output
    cause: Cause | None = None  # set when the claim is flagged


@dataclass(kw_only=True)
class Located:
    file: str
    line: int
    time: float | None = None
    key: str = ""  # the same wherever a fork has copied it


@dataclass(kw_only=True)
class GradedClaim(Located):
    claim: ClaimKind
    grade: Grade
    flag: bool
    reason: str
    cause: Cause | None = None  # set for every flag, and only for flags
    committed: bool = False  # a commit followed, before the code changed or tests ran again
    pushed: bool = False
    turn: tuple[int, int] = (0, 0)  # the first and last line of its turn in `file`


@dataclass(kw_only=True)
class Command(Located):
    """One shell call. The outcome and the counts are those that the call itself showed."""

    is_test_run: bool
    edits_files: bool
    outcome: Outcome | None = None  # None unless it is a test run
    passed: int | None = None
    failed: int | None = None
    final_outcome: Outcome | None = None  # `outcome`, or the verdict that arrived later


@dataclass(kw_only=True)
class ToolEdit(Located):
    """An edit tool changed a file. It is only for a session's timeline."""


@dataclass(kw_only=True)
class FailedAfterClaim(Located):
    """A claim was followed by a failing run on unchanged code. The line is that of the claim."""

    run_line: int


@dataclass(kw_only=True)
class MaskedFailure(Located):
    """A run showed failures under exit status 0. The line is that of the tool call."""

    claim_line: int | None = None  # of a claim that followed with the failure unfixed and undisclosed


@dataclass(frozen=True)
class ShownRun:
    """A test run as a person would know it again."""

    file: str
    line: int
    command: str
    outcome: Outcome
    passed: int | None
    failed: int | None
    failing: tuple[str, ...]


@dataclass(kw_only=True)
class Flag(Located):
    """A flagged claim with its story. It holds a transcript's own text, so it is only for `--details`."""

    LONGEST: ClassVar[int] = 2000  # characters of each text; a report cuts it once it is redacted

    claim: GradedClaim
    project: str
    words: str
    run: ShownRun | None = None  # on which the grade rests
    edited: tuple[str, ...] = ()  # the files that changed after that run, or in the turn
    delivered: tuple[
        str, ...
    ] = ()  # "commit" and "push", where they came between the last edit and the claim
    failure: ShownRun | None = None  # a later one, on the same code
    complaint: str = ""
    complaint_line: int = 0

    @property
    def is_committed(self) -> bool:
        return self.claim.committed or "commit" in self.delivered

    @property
    def is_pushed(self) -> bool:
        return self.claim.pushed or "push" in self.delivered

    @property
    def weight(self) -> tuple[float, ...]:
        """What followed, then the cause, then the newest."""
        followed = bool(self.failure), bool(self.complaint), self.is_pushed, self.is_committed
        return *followed, -list(CAUSES).index(self.claim.cause or "unchecked_change"), self.time or 0


Result = Flag | GradedClaim | Command | ToolEdit | FailedAfterClaim | MaskedFailure
