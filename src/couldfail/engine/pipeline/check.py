"""Runs the checks on each package of a change, and reaches the verdict."""

import dataclasses
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from couldfail.change.files import Change
from couldfail.core import screening
from couldfail.core.config import Acceptance
from couldfail.core.errors import NO_TOOLCHAIN, NotMeasured, NotNeeded, OutOfBudget, Unconfinable, UserError
from couldfail.core.model import CheckResult, Environment, Finding, Level, MutantResult, Report, fingerprint
from couldfail.core.progress import Progress
from couldfail.core.words import clip
from couldfail.engine.checks import CHECKS, Check
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.checks.duplicates import Explained
from couldfail.engine.pipeline import acceptance, expectations, settings, verdicts
from couldfail.engine.pipeline.checker import Checker

HELD_OUT, CRITERIA = "held-out", "criteria"
_UNCONFINED = "no sandbox"


@dataclass
class PackageReport:
    """The output of the checks on one package, put together."""

    context: CheckContext
    results: list[CheckResult] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    outputs: list[CheckOutput] = field(default_factory=list)
    explained: Explained = field(default_factory=Explained)
    obstacle: UserError | None = None  # what kept its tests from starting

    def add(self, result: CheckResult, output: CheckOutput) -> None:
        for settlement in output.settles:
            self.findings = [settlement.applied_to(finding) for finding in self.findings]
        self.results.append(result)
        self.findings += output.findings
        self.outputs.append(output)
        self.explained |= output.explains | Explained.at_lines_of(output.findings)

    @property
    def has_suite(self) -> bool:
        """False under --static, and for a package that needs no suite and has none that can run."""
        is_excused = any(result.id == "suite" and result.status == "skipped" for result in self.results)
        return self.context.laboratory is not None and not is_excused


def examine(
    checker: Checker, accepted: Sequence[Acceptance] = (), only: Sequence[str] | None = None
) -> Report:
    """Check a change. `only` names the checks to run, by default all; each starts the experiments that it needs."""
    change, progress = checker.change, checker.progress
    checks = [check for check in CHECKS if only is None or check.id in only]
    task_checks = list(_task_checks(checker, only))
    packages = _examine_packages(checker, checks)
    results = _results(packages)
    findings = [finding for package in packages for finding in package.findings]
    for name, activity, function in task_checks:
        if progress:
            progress.stage(activity)
        result, output = run_one(name, function, lambda is_budget: None)
        results.append(result)
        findings += output.findings
    findings = completed(findings + (settings.unmatched(checker) if only is None else []), change)
    acceptance.bind_to_content(findings, change, [*checker.config.accept, *accepted])
    unused = acceptance.accept(findings, checker.config.accept, accepted)
    acceptance.apply_owners_word(findings, checker.options, lambda path: change.read("old", path))
    together, findings = expectations.joint_fingerprint(findings), expectations.folded(findings)

    criteria = checker.verifier.results if task_checks else []
    verdict = verdicts.of_change(
        findings, has_code=_has_code(checker), has_criteria=bool(criteria), static=checker.options.static
    )
    environments = _environments(packages)
    outputs = [output for package in packages for output in package.outputs]
    return Report(
        verdict=verdict,
        partial=any(result.partial for result in results),
        static=checker.options.static,
        change=change.summary(),
        environment=next(iter(environments), None),
        environments=environments,
        checks=results,
        findings=findings,
        mutants=_mutants(outputs),
        differences=[difference for output in outputs for difference in output.differences],
        statements=[statement for output in outputs for statement in output.statements],
        criteria=criteria,
        unchecked=[path for output in outputs for path in output.unchecked],
        expectations_fingerprint=together,
        unmatched_acceptances=unused,
    )


def _has_code(checker: Checker) -> bool:
    """Under --static every edit counts, since only a run can show that no test reads it."""
    return any(checker.options.static or not file.inert for file in checker.change.files)


def _environments(packages: Sequence[PackageReport]) -> list[Environment]:
    return [package.context.lab.runner.environment() for package in packages if package.has_suite]


def _results(packages: Sequence[PackageReport]) -> list[CheckResult]:
    return [
        replace(result, package=package.context.package if len(packages) > 1 else None)
        for package in packages
        for result in package.results
    ]


def _mutants(outputs: Sequence[CheckOutput]) -> list[MutantResult]:
    mutants = (mutant for output in outputs for mutant in output.mutants)
    return [mutant.result() for mutant in sorted(mutants, key=lambda m: (m.path, m.mutation.line))]


def _examine_packages(checker: Checker, checks: Sequence[Check]) -> list[PackageReport]:
    """Check each changed package, and run the suite of each other one that the change may break."""
    done = [
        _try_checks(context, checks, checker.progress) for context in (checker.contexts if checks else ())
    ]
    if done and all(package.obstacle for package in done):
        raise next(filter(None, (package.obstacle for package in done)))
    suite = [check for check in checks if check.id == "suite"]
    for context in checker.bystanders if suite else ():
        if not checker.has_run(context):
            done.append(_try_checks(context, suite, checker.progress))
    return done


def _try_checks(context: CheckContext, checks: Sequence[Check], progress: Progress | None) -> PackageReport:
    """A package whose tests cannot start is only read, so that the others are still measured."""
    try:
        return run_checks(context, checks, progress)
    except UserError as error:
        if error.slug not in (*NO_TOOLCHAIN, "bad-python"):
            raise
        reading = [check for check in checks if not check.runs_code]
        report = run_checks(dataclasses.replace(context, laboratory=None), reading, progress)
        report.obstacle = error
        finding = Finding(
            rule="not-measured",
            level=Level.WARNING,
            path=context.change.files[0].path if context.is_changed and context.change.files else None,
            subject=f"suite of {context.package}",
            message=f"the tests of {context.package} could not run: {error}",
        )
        report.add(CheckResult("suite", "failed_to_run", str(error)), CheckOutput([finding]))
        return report


def _task_checks(
    checker: Checker, only: Sequence[str] | None
) -> Iterator[tuple[str, str, Callable[[], CheckOutput]]]:
    """The checks that are about the task, and not about one package."""
    if checker.held_out and (only is None or HELD_OUT in only):
        if not checker.options.held_out_from:
            from couldfail.engine.done import held_out

            held_out.files_below(held_out.folder(checker.change.root, checker.held_out))  # to fail early
        yield HELD_OUT, "running the held-out tests", partial(checker.verifier.held_out, checker.held_out)
    if (only is None or CRITERIA in only) and checker.task:
        yield CRITERIA, "verifying the criteria", partial(checker.verifier.criteria, checker.task)


def run_checks(
    context: CheckContext, checks: Sequence[Check] = CHECKS, progress: Progress | None = None
) -> PackageReport:
    report = PackageReport(context)
    for check in checks:
        if reason := _why_skipped(check, context):
            report.results.append(CheckResult(check.id, "skipped", reason))
            continue
        if progress:
            progress.stage(check.activity)
        given = dataclasses.replace(context, explained=report.explained)
        again = partial(_command_to_retry, context)
        result, output = run_one(check.id, partial(check.load(), given), again, is_required=check.is_required)
        report.add(result, output)
        if progress:
            for finding in output.findings:
                progress.found(finding)
    return report


def _command_to_retry(context: CheckContext, is_budget: bool) -> str:
    return context.command("check") if is_budget or not context.laboratory else context.rerun([])


def completed(findings: list[Finding], change: Change) -> list[Finding]:
    """Merge the findings that several checks give for one cause, and add excerpts and fingerprints."""
    repeats = [finding for finding in findings if finding.subject == _UNCONFINED][1:]
    findings = _merge_budget_warnings([f for f in findings if not any(f is repeat for repeat in repeats)])
    for finding in findings:
        _complete(finding, change)
    return findings


def _why_skipped(check: Check, context: CheckContext) -> str | None:
    if not check.runs_code:
        return None
    if not context.has_code and check.id != "suite":
        return "only docs and inert edits"
    if not context.laboratory:
        return "--static runs nothing"
    return "the suite is not green" if check.needs_green and not context.is_green else None


def run_one(
    name: str, check: Callable[[], CheckOutput], again: Callable[[bool], str | None], is_required: bool = True
) -> tuple[CheckResult, CheckOutput]:
    """Run one check. If it could not finish, its findings say so, and `again` gives them their command."""
    started, output = time.monotonic(), CheckOutput()
    try:
        with screening.naming("some input"):
            output = check()
            if output.error:
                raise output.error
        reason = str(OutOfBudget()) if output.partial else None
        result = CheckResult(
            name, "ran", reason, summary=output.summary, counts=output.counts, partial=output.partial
        )
        findings = list(output.findings)
        if output.partial and all(finding.rule != "budget-spent" for finding in findings):
            findings.append(_could_not_run(name, OutOfBudget(), again))
    except NotNeeded as why:
        result, findings = CheckResult(name, "skipped", str(why)), []
    except NotMeasured as error:
        is_budget = isinstance(error, OutOfBudget)
        result = CheckResult(name, "skipped" if is_budget else "failed_to_run", str(error), partial=is_budget)
        findings = [_could_not_run(name, error, again)]
        if not (is_required or is_budget or isinstance(error, Unconfinable)):
            findings = [replace(findings[0], level=Level.NOTE), *output.findings]
    result.seconds = round(time.monotonic() - started, 2)
    return result, dataclasses.replace(output, findings=findings)


def _could_not_run(name: str, error: NotMeasured, again: Callable[[bool], str | None]) -> Finding:
    is_budget = isinstance(error, OutOfBudget)
    if isinstance(error, Unconfinable):
        return Finding(
            rule="not-measured",
            level=Level.WARNING,
            subject=_UNCONFINED,
            message=f"checks were skipped, as {error}",
        )
    return Finding(
        rule="budget-spent" if is_budget else "not-measured",
        level=Level.WARNING,
        subject=name,
        message=f"the {name} check could not run: {error}",
        help="raise --budget" if is_budget else None,
        reproduce=again(is_budget),
    )


def _merge_budget_warnings(findings: list[Finding]) -> list[Finding]:
    """Merge the findings of all the checks that the budget cut off into one, at the worst of their levels."""
    spent = [finding for finding in findings if finding.rule == "budget-spent"]
    if len(spent) > 1:
        names = ", ".join(dict.fromkeys(finding.subject for finding in spent))
        spent[0].message = f"the time budget ran out before these were done: {names}"
        spent[0].level = min((finding.level for finding in spent), key=lambda level: level.rank)
    return [finding for finding in findings if not any(finding is later for later in spent[1:])]


def _complete(finding: Finding, change: Change) -> None:
    """Add the line that a finding points at, and a fingerprint that does not move with it."""
    if finding.path and finding.line and not finding.excerpt:
        lines = (change.read(finding.side, finding.path) or b"").splitlines()
        if finding.line <= len(lines):
            finding.excerpt = clip(lines[finding.line - 1].decode(errors="replace"), 200) or None
    if finding.path and not finding.line:
        finding.line = 1
    finding.fingerprint = fingerprint(finding)
