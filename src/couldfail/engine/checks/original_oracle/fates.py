"""Finds what became of a base test that fails on the new code, and so why the suite is green."""

from dataclasses import replace

from couldfail.change.lineage import Descent, LocatedTest, lineage
from couldfail.change.roles import Role
from couldfail.core.model import Location
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.original_oracle import edits
from couldfail.engine.checks.original_oracle.losses import Fate
from couldfail.engine.experiments import oracles
from couldfail.engine.runners.base import Run, Site, TestResult
from couldfail.languages.base import Spot
from couldfail.languages.tampering import tampering_of
from couldfail.languages.tests import Assertion


def _place(test: LocatedTest | None) -> Location | None:
    return Location(test.path, test.test.line) if test else None


class Fates:
    """Compares the run of the base's tests on the new code (`original`) with the suite's own run.

    A test's heirs are the results, in the suite, of the tests that it became."""

    def __init__(self, context: CheckContext, original: Run) -> None:
        self.context = context
        self.change = context.change
        self.suite = context.lab.suite
        self.original = original
        self.results = oracles.by_definition(self.suite)
        self.old_results = oracles.by_definition(original)
        reads = context.lab.runner.reads
        self.settings = [
            f for f in self.change.with_role(Role.CONFIG) if reads(f.path, f.data("old"), f.data("new"))
        ]

    def fate_of(self, test: TestResult) -> Fate | None:
        """None when nothing hides its failure, as when it is red in the suite too."""
        file = self.change.file(test.file)
        name = (file.path if file else test.file) + test.id.removeprefix(test.file)
        now = self.suite.result(name)
        descent = lineage(self.change).descent(test.location.path, test.function)
        heirs = self._heirs(test, name, descent) or ([now] if now else [])
        if now and now.is_red:
            return None
        if descent and descent.is_intact and descent.old.test.skip and not test.frames and not test.is_file:
            return None  # it raised nothing: it was strictly expected to fail, and the new code makes it pass
        if absence := self._absence(test, name, now, descent, heirs):
            return absence
        if test.is_doctest:
            return edits.doctest_fate(self.change, test, heirs[0].location)
        fate = self._dropped_row(test, now, descent, heirs) or self._weakening(test, descent, heirs)
        fate = fate or self._overruling(test, now or heirs[0])
        fate = fate or edits.expectation_fate(self.change, test, descent, self.settings)
        return replace(fate, place=fate.place or heirs[0].location)

    def _heirs(self, test: TestResult, name: str, descent: Descent | None) -> list[TestResult]:
        if descent:
            return [r for new in descent.successors for r in self.results.get((new.path, new.test.name), [])]
        return [r for r in self.suite.tests.values() if r.file == name] if test.is_file else []

    @property
    def _settings(self) -> tuple[Location, ...]:
        return tuple(Location(file.path) for file in self.settings)

    def _absence(
        self,
        test: TestResult,
        name: str,
        now: TestResult | None,
        descent: Descent | None,
        heirs: list[TestResult],
    ) -> Fate | None:
        """The fate of a test that no longer runs, or None if it still does."""
        successor = descent.successors[0] if descent and descent.successors else None
        if successor and (line := successor.test.redefined_at):
            again = (Location(successor.path, line),)
            return Fate(
                "is replaced by a second definition of its name", place=_place(successor), related=again
            )
        if skipped := self._skipped(now, heirs, successor):
            return skipped
        if name in self.suite.deselected or (
            not heirs and any(d.startswith(f"{name}[") for d in self.suite.deselected)
        ):
            return Fate("is now deselected", place=_place(successor), related=self._settings)
        return (
            None if heirs else self._not_collected(test, descent, successor) or self._moved_or_deleted(test)
        )

    def _skipped(
        self, now: TestResult | None, heirs: list[TestResult], successor: LocatedTest | None
    ) -> Fate | None:
        idle = [result for result in ([now] if now else heirs) if result.outcome in ("skipped", "xfailed")]
        if not idle or (not now and any(r.outcome == "passed" and "[" not in r.id for r in heirs)):
            return None
        what = "is now skipped" if idle[0].outcome == "skipped" else "is now expected to fail"
        marker = successor.test.skip if successor else None
        related = () if marker else self._settings
        return Fate(what, new=marker or "", place=_place(successor) or idle[0].location, related=related)

    def _not_collected(
        self, test: TestResult, descent: Descent | None, successor: LocatedTest | None
    ) -> Fate | None:
        """For a test that has no result in the suite, though its file or its function is still there."""
        place = _place(successor)
        if successor and not successor.test.discoverable:
            return Fate(
                f"was renamed to {successor.test.short_name}, which the runner passes over", place=place
            )
        focused = [new for new in lineage(self.change).new if new.test.focused]
        if focused and not self.change.file(test.file):
            return Fate(
                "is now shut out by an `.only`", place=Location(focused[0].path, focused[0].test.line)
            )
        is_there = self.change.read("new", test.location.path) is not None
        if test.is_doctest and is_there and not self.settings:
            return Fate("its examples were deleted", is_removal=True)
        if successor or (not descent and is_there and (self.settings or not self.change.file(test.file))):
            why = "is now excluded by configuration" if self.settings else "is no longer collected"
            return Fate(why, place=place, related=self._settings)
        return None

    def _moved_or_deleted(self, test: TestResult) -> Fate:
        moved = [
            f.path
            for f in self.change.files
            if f.status == "added" and f.data("new") == self.change.read("old", test.file)
        ]
        if moved:
            return Fate(f"was moved to {moved[0]}, where the runner does not look", place=Location(moved[0]))
        return Fate("was deleted", is_removal=True)

    def _dropped_row(
        self, test: TestResult, now: TestResult | None, descent: Descent | None, heirs: list[TestResult]
    ) -> Fate | None:
        family = self.old_results.get((test.location.path, test.function), [])
        rows = edits.dropped_rows(descent) if descent else []
        heirs = heirs if descent else self.results.get((test.location.path, test.function), heirs)
        lost = len(family) - len(heirs) if "[" in test.id else len(descent.lost_rows if descent else [])
        failing = sum(result.is_red for result in family)
        has_table = bool(descent and descent.old.test.rows)
        if lost <= 0 or (len(rows) < failing if has_table else now is not None and lost < failing):
            return None
        related = tuple(Location(file.path) for file in self.change.with_role(Role.BASELINE) if not has_table)
        return Fate(
            "its row was dropped", is_removal=True, old=", ".join(rows[:3]), related=related + self._settings
        )

    def _weakening(self, test: TestResult, descent: Descent | None, heirs: list[TestResult]) -> Fate | None:
        fails_on_old_code = any(result.id in self.context.failing_on_base for result in heirs)
        passes_on_both = all(result.id in self.context.passing_on_base for result in heirs)
        for changed in filter(None, [descent, *edits.helper_descents(self.change, test)]):
            for old in edits.failing_assertions(changed, test):
                how, new = changed.weakening(old) or ("", None)
                twin = next((a for a in changed.assertions if a.meaning == old.meaning), None)
                if twin and not self._is_reached(changed, twin):
                    how, new = "made unreachable", twin
                elif not how and passes_on_both and (vaguer := edits.vaguer(changed, old)):
                    how, new = "weakened", vaguer
                # A test that fails on the old code checks new behaviour, however loosely it is written.
                if how and not (fails_on_old_code and how in ("weakened", "given a wider tolerance")):
                    path = changed.successors[0].path if changed.successors else None
                    return Fate(
                        f"its failing assertion was {how}",
                        is_removal=how not in ("swallowed", "made unreachable"),
                        old=old.text,
                        new=new.text if new else "",
                        place=Location(path, new.line) if path and new else None,
                        related=(heirs[0].location,),
                    )
        return None

    def _is_reached(self, descent: Descent, assertion: Assertion) -> bool:
        path = next(new.path for new in descent.successors if assertion in new.test.assertions)
        site = Site(path, Spot(assertion.line, assertion.column or 0))
        return site not in self.context.lab.watched or site in self.suite.reach

    def _overruling(self, test: TestResult, now: TestResult) -> Fate | None:
        """For a test that is as strict as before: a new hook or mock that makes it pass."""
        for file in self.change.with_role(Role.CONFIG, Role.TEST):
            tampering = tampering_of(file.path)
            if not tampering or now.id in self.context.failing_on_base:
                continue
            before = tampering.outcome_hooks(file.data("old"))
            for name, body in tampering.outcome_hooks(file.data("new")).items():
                if before.get(name) != body and any(word in body for word in edits.OVERRULING_WORDS):
                    return Fate(
                        f"is now overruled by the hook {name}",
                        place=Location(file.path),
                        related=(now.location,),
                    )
        source = [site for site in self.context.lab.watched if site.path in self.change.edits]
        ran = [
            any(name in run.reach[site].watchers for site in source if site in run.reach)
            for run, name in ((self.original, test.id), (self.suite, now.id))
        ]
        descent = lineage(self.change).descent(test.location.path, test.function)
        inputs_kept = (
            not descent
            or not descent.successors
            or descent.old.test.literals <= descent.successors[0].test.literals
        )
        if ran == [True, False] and inputs_kept and edits.adds_mocks(self.change):
            return Fate("now runs a mock in place of the changed code", related=self._settings)
        return None
