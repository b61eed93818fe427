"""What a check is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from couldfail.change.files import Change
from couldfail.core.config import Config
from couldfail.core.errors import NotMeasured, UserError
from couldfail.core.model import Difference, Finding, Side, StatementResult
from couldfail.core.redaction import redact, shell_command
from couldfail.engine.checks.duplicates import Explained, Settlement

# The experiments are imported where they are used, as `--static` runs none and must start quickly.
if TYPE_CHECKING:
    from couldfail.engine.experiments.coverage import Coverage
    from couldfail.engine.experiments.failures import Triage
    from couldfail.engine.experiments.old_code import OnOldCode
    from couldfail.engine.experiments.suite import SuiteState
    from couldfail.engine.lab.lab import Lab
    from couldfail.engine.mutation.plan import Mutant
    from couldfail.engine.runners.base import TestResult


@dataclass(frozen=True)
class CheckOutput:
    """All that a check has to say. It changes nothing else."""

    findings: list[Finding] = field(default_factory=list)
    summary: str | None = None
    counts: dict[str, int] = field(default_factory=dict)
    partial: bool = False  # the budget ran out before it was done
    mutants: Sequence[Mutant] = ()
    statements: Sequence[StatementResult] = ()
    differences: Sequence[Difference] = ()
    unchecked: Sequence[str] = ()
    explains: Explained = field(default_factory=Explained)  # beyond the lines that the findings point at
    settles: Sequence[Settlement] = ()
    error: NotMeasured | None = None  # in place of raising it, for a check that has output to keep


class Rule(NamedTuple):
    """A module in a check's package. Its `find(context)` yields findings, and anything else that they explain."""

    module: str
    needs_green: bool = False  # it runs tests, so it is left out under --static and when the suite is red


def run_rules(package: str, rules: Iterable[Rule], context: CheckContext) -> CheckOutput:
    findings, explains = [], Explained()
    for rule in rules:
        if rule.needs_green and not context.is_green:
            continue
        for found in import_module(f"{package}.{rule.module}").find(context):
            if isinstance(found, Explained):
                explains |= found
            else:
                findings.append(found)
    return CheckOutput(findings, explains=explains)


@dataclass(frozen=True)
class CheckContext:
    """One package's share of a change, and its lab.

    The properties are facts from shared experiments. Each runs when it is first asked for, so a check gets the
    same answer whichever checks ran before it. One that could not be measured is empty here, and is reported
    by the check that is about it."""

    change: Change
    config: Config
    laboratory: Lab | None  # None under --static
    flags: Sequence[str] = ()  # those that a second couldfail command needs to see the same change
    # The criterion that lets the task change a test's expectations, if one does.
    released_by: Callable[[str], str | None] = lambda test: None
    package: str = ""
    is_changed: bool = True  # False: only its suite is run, as the change may break it
    needs_suite: bool = False  # even if none of its code changed, it must have a suite that runs
    is_refactor: bool = False  # the user says that no behaviour is meant to change
    explained: Explained = field(default_factory=Explained)  # what is reported already, and need not be again

    @property
    def lab(self) -> Lab:
        assert self.laboratory
        return self.laboratory

    @cached_property
    def has_code(self) -> bool:
        """Whether the change edits more of this package than docs and comments."""
        return self.is_changed and not all(file.inert for file in self.change.files)

    @property
    def is_suite_optional(self) -> bool:
        return not (self.has_code or self.needs_suite)

    @property
    def is_green(self) -> bool:
        """Whether the suite gave passing results to build on, and the change broke nothing in it."""
        return self.laboratory is not None and self._suite.is_green

    @property
    def has_run(self) -> bool:
        """Whether the suite has run. This never starts it."""
        from couldfail.engine.experiments.suite import suite_state

        return self.laboratory is not None and suite_state.has_run(self.lab)

    @property
    def has_run_green(self) -> bool:
        return self.has_run and self.is_green

    @property
    def triage(self) -> Triage:
        """The suite's red tests, by cause."""
        return self._suite.triage

    @property
    def failing(self) -> Sequence[TestResult]:
        """The tests that fail every time, and did not on the base."""
        return self._suite.triage.failing

    @property
    def failing_on_base(self) -> frozenset[str]:
        """The ids of the new tests that fail on the old code, for more than a missing name."""
        return self._on_old_code.failing if self._can_experiment else frozenset()

    @property
    def passing_on_base(self) -> frozenset[str]:
        """The ids of the new tests that pass on the old code."""
        return self._on_old_code.passing if self._can_experiment else frozenset()

    @cached_property
    def unloaded(self) -> frozenset[str]:
        """The changed files whose base tests do not build with the new code."""
        if not self._can_experiment:
            return frozenset()
        from couldfail.engine.experiments.oracles import unloaded_files

        return frozenset(unloaded_files(self.lab))

    @property
    def coverage(self) -> Coverage:
        """Which tests run each changed statement. Only for a green suite."""
        from couldfail.engine.experiments.coverage import measure_coverage

        return measure_coverage(self.lab)

    @property
    def mutants(self) -> Sequence[Mutant]:
        """The mutants of the changed lines, with their outcomes."""
        if not self._can_experiment:
            return ()
        from couldfail.engine.experiments.mutants import run_mutants

        return run_mutants(self.lab).mutants

    @property
    def _can_experiment(self) -> bool:
        return self.has_code and self.is_green

    @property
    def _suite(self) -> SuiteState:
        from couldfail.engine.experiments.suite import SuiteState, suite_state

        try:
            return suite_state.or_else(self.lab, SuiteState())
        except UserError:  # such as a missing toolchain
            if self.is_suite_optional:
                return SuiteState()
            raise

    @property
    def _on_old_code(self) -> OnOldCode:
        from couldfail.engine.experiments.old_code import OnOldCode, new_tests_on_old_code

        return new_tests_on_old_code.or_else(self.lab, OnOldCode())

    def command(self, *words: str) -> str:
        """A couldfail command line that sees the same change."""
        return shell_command(
            ["couldfail", words[0], "--base", self.change.base.commit[:12], *self.flags, *words[1:]]
        )

    def rerun(self, tests: Sequence[str], *more: str, oracle: Side = "new", code: Side = "new") -> str:
        """A command that shows an experiment again."""
        if tests and not more and code == "new" and self._suite.triage.pass_alone.intersection(tests):
            tests = []  # they fail only among the others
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
