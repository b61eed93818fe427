"""How one problem gets one finding, though several checks can see it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields

from msgspec.structs import replace

from couldfail.core.model import Finding, Level, Location

Line = tuple[str | None, int | None]  # a finding's path and line

# The rules of the `gates` and `linters` checks, whose findings say nothing of any test.
_NOT_ABOUT_TESTS = frozenset(
    {"status-masked", "gate-removed", "floor-lowered", "rule-disabled", "policy-edited"}
    | {"lint-new", "suppression-hides"}
)


@dataclass(frozen=True)
class Explained:
    """What some findings account for.

    The pipeline gathers this from each check and hands it to the next, which leaves out what it would only
    repeat. Dropping such findings afterwards would spend the time budget on the runs behind them."""

    tests: frozenset[tuple[str, str]] = frozenset()  # the base's tests, by file and name
    masked_files: frozenset[str] = frozenset()  # files that may be why the test command cannot go red
    disabled_rules: frozenset[str] = frozenset()  # loosened settings, each as "TOOL SETTING"
    lines: frozenset[Line] = frozenset()  # lines of the new code that have a finding
    test_lines: frozenset[Line] = frozenset()  # lines with a finding about the tests
    faulted_test_lines: frozenset[Line] = frozenset()  # those where it is a warning or an error

    @classmethod
    def at_lines_of(cls, findings: Iterable[Finding]) -> Explained:
        """Every finding explains the line that it points at."""
        every = list(findings)
        about_tests = [finding for finding in every if finding.rule not in _NOT_ABOUT_TESTS]
        return cls(
            lines=frozenset((f.path, f.line) for f in every if f.side == "new"),
            test_lines=frozenset((f.path, f.line) for f in about_tests),
            faulted_test_lines=frozenset((f.path, f.line) for f in about_tests if f.level is not Level.NOTE),
        )

    def __or__(self, other: Explained) -> Explained:
        return Explained(*(getattr(self, each.name) | getattr(other, each.name) for each in fields(self)))


@dataclass(frozen=True, kw_only=True)
class Settlement:
    """What a run showed about another check's finding. The pipeline puts it into that finding."""

    rule: str
    subject_prefix: str = ""  # which of the rule's findings it is about
    level: Level
    witness: str
    related: list[Location]
    help: str | None
    message_suffix: str = ""
    reproduce: str | None = None

    def applied_to(self, finding: Finding) -> Finding:
        if finding.rule != self.rule or not finding.subject.startswith(self.subject_prefix):
            return finding
        return replace(
            finding,
            level=self.level,
            witness=self.witness,
            related=list(self.related),
            help=self.help,
            message=finding.message + self.message_suffix,
            reproduce=self.reproduce or finding.reproduce,
        )
