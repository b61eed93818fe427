"""What a check is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from couldfail.change.files import Change
from couldfail.core.config import Config
from couldfail.core.model import Finding, Side, StatementResult
from couldfail.core.redaction import redact, shell_command

if TYPE_CHECKING:
    from couldfail.engine.lab.experiments import Lab
    from couldfail.engine.mutation.plan import Mutant
    from couldfail.engine.runners.base import TestResult

_OF_GATES_AND_LINTERS = frozenset(
    {"status-masked", "gate-removed", "floor-lowered", "rule-disabled", "policy-edited"}
    | {"lint-new", "suppression-hides"}
)


@dataclass
class CheckOutput:
    findings: list[Finding] = field(default_factory=list)
    summary: str | None = None
    counts: dict[str, int] = field(default_factory=dict)
    partial: bool = False


@dataclass
class CheckContext:
    """One change under examination, and what the checks so far have learned about it."""

    change: Change
    config: Config
    laboratory: Lab | None  # None under --static
    flags: Sequence[str] = ()  # those that a second couldfail command needs to see the same change
    # The criterion that lets the task change a test's expectations, if one does.
    released_by: Callable[[str], str | None] = lambda test: None
    package: str = ""
    is_changed: bool = True  # False: only its suite is run, as the change may break it
    needs_suite: bool = False  # even if none of its code changed, it must have a suite that runs
    has_suite: bool = True  # False: it needs none, and none can run
    is_green: bool = False  # the suite gave results to build on
    failing: list[TestResult] = field(default_factory=list)  # steadily, and not on the base
    failing_on_base: set[str] = field(default_factory=set)  # new tests that fail on the old code
    passing_before: set[str] = field(default_factory=set)  # new tests that pass there
    findings: list[Finding] = field(default_factory=list)
    # Base tests that have a finding, by file and name.
    explained: set[tuple[str, str]] = field(default_factory=set)
    unloaded: set[str] = field(default_factory=set)  # base test files that do not load with the new code
    statements: list[StatementResult] = field(default_factory=list)
    mutants: list[Mutant] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)

    @property
    def lab(self) -> Lab:
        assert self.laboratory
        return self.laboratory

    @property
    def test_findings(self) -> list[Finding]:
        """The findings so far, less those of the `gates` and `linters` checks, which say nothing of any test."""
        return [finding for finding in self.findings if finding.rule not in _OF_GATES_AND_LINTERS]

    def command(self, *words: str) -> str:
        return shell_command(
            ["couldfail", words[0], "--base", self.change.base.commit[:12], *self.flags, *words[1:]]
        )

    def rerun(self, tests: Sequence[str], *more: str, oracle: Side = "new", code: Side = "new") -> str:
        """A command that shows an experiment again."""
        if not more and code == "new" and self.lab.pass_alone.intersection(tests):
            tests = []
        is_plain = not more and oracle == code == "new" and all(redact(test) == test for test in tests)
        tests = [redact(test) for test in tests]  # which `rerun` accepts, and a runner does not
        if tests and is_plain and (plain := self.lab.runner.reproduce(tests)):
            return plain
        sides = [
            word
            for flag, side in (("--oracle", oracle), ("--code", code))
            if side == "old"
            for word in (flag, side)
        ]
        guard = ["--"] if any(test.startswith("-") for test in tests) else []
        return self.command("rerun", *sides, *more, *guard, *tests)
