"""Mutation testing on its own: on a change or on whole files, in one piece or in shards."""

import dataclasses
import time
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from couldfail.change.roles import Role
from couldfail.core.errors import UserError
from couldfail.core.model import Level, Report, Shard, Verdict, fingerprint, verdict_of
from couldfail.core.words import some
from couldfail.engine.checks import CHECKS
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.experiments.suite import suite_state
from couldfail.engine.lab.dependence import digest
from couldfail.engine.mutation import scoring
from couldfail.engine.mutation.engine import MutationEngine
from couldfail.engine.mutation.plan import Mutant, plan
from couldfail.engine.mutation.selection import Selector
from couldfail.engine.pipeline.check import completed, run_checks
from couldfail.engine.pipeline.checker import Checker
from couldfail.languages import language_of

CONFIRMED = 3  # survivors that are shown first, and so tried again in a fresh process


@dataclass(frozen=True)
class MutateOptions:
    """Which mutants to run, and the least score that passes."""

    paths: tuple[str, ...] = ()  # from the top of the repository
    is_whole: bool = False  # all of their code, and not only what changed
    shard: tuple[int, int] | None = None
    only: tuple[str, ...] = ()
    floor: float | None = None

    def includes(self, path: str) -> bool:
        return not self.paths or any(f"{path}/".startswith(f"{each}/") or not each for each in self.paths)

    def arguments(self, checker: Checker) -> list[str]:
        """The arguments that make `couldfail mutate` choose the same mutants."""
        base = [] if self.is_whole else ["--base", checker.change.base.commit[:12]]
        return [*(f"./{path}" for path in self.paths), *base, *checker.contexts[0].flags]


def limit_to_files(checker: Checker, options: MutateOptions) -> None:
    """Limit the checker to the files to mutate. Call it before a lab is opened."""
    change = checker.change
    paths = (
        change.paths("new")
        if options.is_whole
        else [file.path for file in change.with_role(Role.SOURCE) if file.new]
    )
    found = [
        path
        for path in paths
        if options.includes(path) and language_of(path) and change.role(path) is Role.SOURCE
    ]
    if options.is_whole and not found:
        raise UserError(
            "bad-path", f"there is no source to mutate in {some([path or '.' for path in options.paths])}"
        )
    checker.limit_to(found, is_whole=options.is_whole)


def choose_mutants(checker: Checker, options: MutateOptions) -> tuple[dict[int, list[Mutant]], str]:
    """The mutants of each context, by its number, and a digest of all that there are."""
    every = [
        (number, m)
        for number, context in enumerate(checker.contexts)
        for m in plan(context.change, is_full=True, is_whole=options.is_whole)
    ]
    ids = [mutant.id for _, mutant in every]
    if unknown := [name for name in options.only if name not in ids]:
        raise UserError(
            "bad-mutant",
            f"there is no mutant {unknown[0]!r}; its file has changed, or it lies in other paths",
        )
    index, count = options.shard or (1, 1)
    # Neighbours stay together, as one test tends to kill them all.
    own = [item for place, item in enumerate(every) if place // 8 % count == index - 1]
    found: dict[int, list[Mutant]] = {}
    for number, mutant in own:
        if not options.only or mutant.id in options.only:
            mutant.needs_fresh_process = bool(options.only)
            found.setdefault(number, []).append(mutant)
    return found, digest(ids)


def mutate(checker: Checker, options: MutateOptions) -> Report:
    started, (mutants, plan_digest) = time.monotonic(), choose_mutants(checker, options)
    return finished(run(checker, options, mutants), checker, options, mutants, plan_digest, started)


def run(checker: Checker, options: MutateOptions, mutants: dict[int, list[Mutant]]) -> Report:
    """Give the mutants their outcomes. The report holds only the suites' results, until it is `finished`."""
    report = Report(verdict=Verdict.NO_CODE, change=checker.change.summary())
    for number, own in mutants.items():
        context = dataclasses.replace(checker.contexts[number], needs_suite=True)
        suite = run_checks(context, [check for check in CHECKS if check.id == "suite"], checker.progress)
        report.checks += suite.results
        report.findings += completed(suite.findings, checker.change)
        report.environments.append(context.lab.runner.environment())
        if checker.progress:
            checker.progress.stage("running mutants")
        report.partial |= _run_mutants(
            context, own, confirms=len(options.only) or (0 if options.shard else CONFIRMED)
        )
    return report


def finished(
    report: Report,
    checker: Checker,
    options: MutateOptions,
    mutants: dict[int, list[Mutant]],
    plan_digest: str,
    started: float,
) -> Report:
    report.mutants = [mutant.result() for own in mutants.values() for mutant in own]
    report.environment = next(iter(report.environments), None)
    report.shard = Shard(*options.shard, plan_digest) if options.shard else None
    report = scored(report, options.floor, options.arguments(checker), time.monotonic() - started)
    completed(report.findings, checker.change)
    return report


def _run_mutants(context: CheckContext, mutants: list[Mutant], confirms: int) -> bool:
    """Run one package's mutants, and confirm `confirms` survivors. Returns whether the budget ran out."""
    if not context.is_green:
        for mutant in mutants:
            mutant.reason = "the suite is not green"
        return False
    lab = context.lab
    engine = MutationEngine(lab, mutants, Selector(lab, lab.suite.reach, set(), suite_state(lab).unreliable))
    engine.run()
    survivors = (mutant for mutant in mutants if mutant.outcome == "survived")
    for mutant in sorted(survivors, key=lambda mutant: scoring.by_interest(mutant.mutation.operator))[
        :confirms
    ]:
        engine.confirm(mutant, widely=False)
    return engine.is_partial


def scored(report: Report, floor: float | None, again: Sequence[str], seconds: float) -> Report:
    """The report with its mutants' score, findings and verdict. `again` has the arguments that repeat the run."""
    mutants = sorted(report.mutants, key=lambda mutant: (mutant.path, mutant.line, mutant.id))
    own = [
        replace(finding, fingerprint=fingerprint(finding))
        for finding in scoring.findings(mutants, floor, again)
    ]
    findings = sorted([*report.findings, *own], key=lambda finding: finding.level.rank)
    return replace(
        report,
        verdict=verdict_of(findings)
        if mutants or any(f.level is not Level.NOTE for f in findings)
        else Verdict.NO_CODE,
        checks=[*report.checks, scoring.summary(mutants, seconds)],
        findings=findings,
        mutants=mutants,
        score=scoring.score(mutants),
    )
