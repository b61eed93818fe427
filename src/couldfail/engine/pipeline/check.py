"""Runs the checks on a context and reaches the verdict."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from couldfail.change.files import Change
from couldfail.core import screening
from couldfail.core.config import Acceptance
from couldfail.core.errors import NotMeasured, NotNeeded, OutOfBudget, Unconfinable, UserError
from couldfail.core.model import CheckResult, Environment, Finding, Level, MutantResult, Report, fingerprint
from couldfail.core.progress import Progress
from couldfail.core.words import clip
from couldfail.engine.checks import CHECKS, Check
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.pipeline import acceptance, expectations, settings, verdicts
from couldfail.engine.pipeline.checker import Checker

HELD_OUT, CRITERIA = "held-out", "criteria"
_UNCONFINED = "no sandbox"


def examine(
    checker: Checker, accepted: Sequence[Acceptance] = (), only: Sequence[str] | None = None
) -> Report:
    """`only` names the checks to run; by default, all."""
    change, progress = checker.change, checker.progress
    # Without a run, nothing shows that no test reads an edit.
    has_code = any(checker.options.static or not file.inert for file in change.files)
    checks = [check for check in CHECKS if only is None or check.id in only]
    if checker.held_out and not checker.held_out.is_dir():
        raise UserError(
            "bad-held-out", f"{checker.held_out} is not a folder; name one that holds the held-out tests"
        )
    whole = list(_of_the_whole(checker, only))
    contexts, results = _examine_packages(checker, checks)
    findings = [finding for context in contexts for finding in context.findings]
    for name, activity, function in whole:
        if progress:
            progress.stage(activity)
        result, found = _run(name, function, lambda is_budget: None)
        results.append(result)
        findings += found
    findings = completed(findings + (settings.unmatched(checker) if only is None else []), change)
    acceptance.bind_to_content(findings, change, [*checker.config.accept, *accepted])
    unused = acceptance.accept(findings, checker.config.accept, accepted)
    acceptance.approve(findings, checker.options.approved_by, lambda path: change.read("old", path))
    together, findings = expectations.joint_fingerprint(findings), expectations.folded(findings)

    criteria = checker.verifier.results if whole else []
    verdict = verdicts.of_change(
        findings, has_code=has_code, has_criteria=bool(criteria), static=checker.options.static
    )
    environments = _environments(contexts)
    return Report(
        verdict=verdict,
        partial=any(result.partial for result in results),
        static=checker.options.static,
        change=change.summary(),
        environment=next(iter(environments), None),
        environments=environments,
        checks=results,
        findings=findings,
        mutants=_mutants(contexts),
        statements=[statement for context in contexts for statement in context.statements],
        criteria=criteria,
        unchecked=[path for context in contexts for path in context.unchecked],
        expectations_fingerprint=together,
        unmatched_acceptances=unused,
    )


def _environments(contexts: Sequence[CheckContext]) -> list[Environment]:
    return [each.lab.runner.environment() for each in contexts if each.laboratory and each.has_suite]


def _mutants(contexts: Sequence[CheckContext]) -> list[MutantResult]:
    mutants = (mutant for context in contexts for mutant in context.mutants)
    return [mutant.result() for mutant in sorted(mutants, key=lambda m: (m.path, m.mutation.line))]


def _examine_packages(
    checker: Checker, checks: Sequence[Check]
) -> tuple[list[CheckContext], list[CheckResult]]:
    """Check each changed package, and run the suite of each other one that the change may break."""
    done = [
        (context, run_checks(context, checks, checker.progress))
        for context in (checker.contexts if checks else ())
    ]
    suite = [check for check in checks if check.id == "suite"]
    for context in checker.bystanders if suite else ():
        if not checker.has_run(context):
            done.append((context, run_checks(context, suite, checker.progress)))
    results = [
        replace(result, package=context.package if len(done) > 1 else None)
        for context, own in done
        for result in own
    ]
    return [context for context, _ in done], results


def _of_the_whole(
    checker: Checker, only: Sequence[str] | None
) -> Iterator[tuple[str, str, Callable[[], CheckOutput]]]:
    """The checks that are about the task, and not about one package."""
    if checker.held_out and (only is None or HELD_OUT in only):
        yield HELD_OUT, "running the held-out tests", partial(checker.verifier.held_out, checker.held_out)
    if (only is None or CRITERIA in only) and checker.definition:
        yield CRITERIA, "verifying the criteria", partial(checker.verifier.criteria, checker.definition)


def run_checks(
    context: CheckContext, checks: Sequence[Check] = CHECKS, progress: Progress | None = None
) -> list[CheckResult]:
    """The findings go to the context."""
    has_code = context.is_changed and not all(file.inert for file in context.change.files)
    results = []
    for check in checks:
        if reason := _why_skipped(check, context, has_code):
            results.append(CheckResult(check.id, "skipped", reason))
            continue
        is_optional = check.id == "suite" and not (has_code or context.needs_suite)
        results.append(run_check(context, check, progress, _optional_suite if is_optional else None))
        if is_optional and results[-1].status == "skipped":
            context.has_suite = False
    return results


def _optional_suite(context: CheckContext) -> CheckOutput:
    from couldfail.engine.checks import optional_suite  # which `--static` has no time to import

    return optional_suite.check(context)


def run_check(
    context: CheckContext,
    check: Check,
    progress: Progress | None,
    instead: Callable[[CheckContext], CheckOutput] | None = None,
) -> CheckResult:
    if progress:
        progress.stage(check.activity)
    result, found = _run(
        check.id,
        partial(instead or check.load(), context),
        lambda is_budget: (
            context.command("check") if is_budget or not context.laboratory else context.rerun([])
        ),
    )
    context.findings += found
    for finding in found if progress else ():
        assert progress
        progress.found(finding)
    return result


def completed(findings: list[Finding], change: Change) -> list[Finding]:
    repeats = [finding for finding in findings if finding.subject == _UNCONFINED][1:]
    findings = _merge_budget_warnings([f for f in findings if not any(f is repeat for repeat in repeats)])
    for finding in findings:
        _complete(finding, change)
    return findings


def _why_skipped(check: Check, context: CheckContext, has_code: bool) -> str | None:
    if not check.runs_code:
        return None
    if not has_code and check.id != "suite":
        return "only docs and inert edits"
    if not context.laboratory:
        return "--static runs nothing"
    return "the suite is not green" if check.needs_green and not context.is_green else None


def _run(
    name: str, check: Callable[[], CheckOutput], again: Callable[[bool], str | None]
) -> tuple[CheckResult, list[Finding]]:
    started = time.monotonic()
    findings = []
    try:
        with screening.naming("some input"):
            found = check()
        result = CheckResult(name, "ran", summary=found.summary, counts=found.counts, partial=found.partial)
        result.reason = str(OutOfBudget()) if found.partial else None
        findings = found.findings
        if found.partial and all(finding.rule != "budget-spent" for finding in findings):
            findings.append(_undecided(name, OutOfBudget(), again))
    except NotNeeded as reason:
        result = CheckResult(name, "skipped", str(reason))
    except NotMeasured as error:
        is_budget = isinstance(error, OutOfBudget)
        result = CheckResult(name, "skipped" if is_budget else "failed_to_run", str(error), partial=is_budget)
        findings = [_undecided(name, error, again)]
    result.seconds = round(time.monotonic() - started, 2)
    return result, findings


def _undecided(name: str, error: NotMeasured, again: Callable[[bool], str | None]) -> Finding:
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
    """One finding stands for all the checks that the budget cut off, at the level of the worst."""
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
