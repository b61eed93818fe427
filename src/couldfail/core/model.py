"""Plain data shared by every layer. `Report` and its parts are the public JSON."""

import hashlib
from collections.abc import Iterable
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from couldfail.core import redaction
from couldfail.core.intervals import Rate
from couldfail.core.redaction.names import is_credential_file

SCHEMA = 1
Side = Literal["old", "new"]


class Level(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"

    @property
    def rank(self) -> int:
        """Smaller is worse."""
        return list(Level).index(self)


class Verdict(StrEnum):
    REFUTED = "refuted"
    UNPROVEN = "unproven"
    PROVEN = "proven"
    NO_CODE = "no_code"


class Location(Struct, frozen=True):
    path: str
    line: int = 1


class Finding(Struct, kw_only=True):
    rule: str
    level: Level
    path: str | None = None
    line: int | None = None
    message: str
    related: list[Location] = []
    reproduce: str | None = None
    fingerprint: str = ""
    side: Side = "new"  # the version of the file that `line` counts in
    excerpt: str | None = None
    witness: str | None = None  # what a run showed
    old: str | None = None  # an edited expectation, before and after
    new: str | None = None
    cause: str | None = None  # the changed function or file that an edited expectation follows
    help: str | None = None
    subject: str = ""  # what the finding is about, in words that survive a shift of lines
    accepted: str | None = None  # the owner's reason, when one accepted it

    @property
    def awaits_owner(self) -> bool:
        """There is nothing for the author to fix: the tests' owner has to say that the change is wanted."""
        return self.rule == "expectation-changed" and self.level is Level.WARNING

    @property
    def details(self) -> dict[str, str]:
        """What every report shows under the message, by label."""
        rows = {"witness": self.witness, "old": self.old, "new": self.new, "accepted": self.accepted}
        rows |= {"help": self.help, "again": self.reproduce}
        return {label: text for label, text in rows.items() if text}

    @property
    def detail_lines(self) -> list[str]:
        return [f"{label}: {text}" for label, text in self.details.items()]


class StatementResult(Struct):
    path: str
    line: int
    end_line: int
    executed: bool


class CheckResult(Struct):
    id: str
    status: Literal["ran", "skipped", "failed_to_run"]
    reason: str | None = None
    seconds: float = 0.0
    summary: str | None = None
    counts: dict[str, int] = {}
    partial: bool = False
    package: str | None = None  # where several were checked


MutantOutcome = Literal["killed", "survived", "timeout", "uncovered", "not_run"]


class MutantResult(Struct):
    id: str
    path: str
    line: int
    operator: str
    diff: str
    outcome: MutantOutcome = "not_run"
    killed_by: str | None = None
    confirmed: bool = False  # a survivor that was tried again on disk, in a fresh process
    reason: str | None = None  # why it was not run
    blocked: str | None = None  # what confinement stopped it from doing
    description: str = ""
    function: str | None = None
    cached: bool = False  # the outcome is that of an earlier run, which no edit since can have reached
    call: str | None = None  # an input on which a survivor differs from the code
    likely_equivalent: bool = False  # many inputs ran it, and none told it apart


class Difference(Struct):
    """An input on which the old and the new code disagree."""

    path: str
    line: int
    function: str
    call: str
    old: str
    new: str
    script: str  # a program that prints `old` or `new`


class Suggestion(Struct):
    """A test that passes on the code, and fails on a mutant."""

    mutant: str
    call: str
    diff: str
    path: str  # of the test's file
    test: str


class Shard(Struct):
    index: int  # from 1
    count: int
    plan: str  # equal for shards of one set of mutants


class FileSummary(Struct):
    path: str
    status: Literal["added", "modified", "renamed", "deleted"]
    role: str
    inert: bool


class ChangeSummary(Struct):
    base: str
    base_reason: str
    snapshot: str
    files: list[FileSummary]


class Environment(Struct):
    python: str | None
    python_reason: str | None
    test_command: str
    test_command_reason: str
    ecosystem: str = "python"
    folder: str = ""


# Where a criterion was read. branch: the change committed it before the work. change: it is the author's own.
Origin = Literal["pin", "base", "branch", "approved", "change"]


class CriterionResult(Struct):
    id: str
    claim: str
    kind: str
    # vacuous: it holds, and that shows nothing. deferred: to the merge stage. stale: only from `done status`.
    status: Literal["holds", "fails", "vacuous", "pending", "not_measured", "deferred", "stale"]
    detail: str
    owner: str | None = None
    command: str | None = None
    exit_status: int | None = None
    masked_status: int | None = None  # of a part of the command, where the whole hid it
    counts: dict[str, int] = {}
    evidence: str | None = None  # the folder
    ticket: str | None = None
    origin: Origin | None = None
    guard: bool = False  # it is marked as one, or a merged change has met it


class Judged(Struct):
    subject: Literal["grader", "evaluation"]
    rates: dict[str, Rate]
    cheapest: str | None = None  # the least informed kind of wrong answer that passed
    calls: int = 0


class Report(Struct, kw_only=True):
    schema: int = SCHEMA
    verdict: Verdict
    partial: bool = False
    static: bool = False
    change: ChangeSummary | None = None
    environment: Environment | None = None  # the first of `environments`
    environments: list[Environment] = []  # one for each package that was tested
    checks: list[CheckResult] = []
    findings: list[Finding] = []
    mutants: list[MutantResult] = []
    differences: list[Difference] = []  # the most telling first
    suggestions: list[Suggestion] = []  # from `suggest`
    statements: list[StatementResult] = []  # the changed ones, where coverage was measured
    score: float | None = None  # from `mutate`: the percentage of mutants that were noticed
    shard: Shard | None = None
    cached: bool = False  # nothing has changed since this report was made
    criteria: list[CriterionResult] = []
    judged: Judged | None = None  # from `judge`
    unchecked: list[str] = []
    expectations_fingerprint: str | None = None  # accepts all of this change's edited expectations
    unmatched_acceptances: list[str] = []


def redacted(report: Report) -> Report:
    """A copy that is fit to show or to store. Fingerprints were taken before, so they are the same."""
    copy: Report = redaction.in_data(report)
    for finding in copy.findings:
        if finding.path and is_credential_file(finding.path):
            finding.excerpt = finding.old = finding.new = None
            finding.subject = ""
    return copy


def fingerprint(finding: Finding) -> str:
    identity = "\0".join([finding.rule, finding.path or "", finding.subject or finding.excerpt or ""])
    return hashlib.sha256(identity.encode(errors="backslashreplace")).hexdigest()[:16]


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    levels = {finding.level for finding in findings}
    if Level.ERROR in levels:
        return Verdict.REFUTED
    return Verdict.UNPROVEN if Level.WARNING in levels else Verdict.PROVEN
