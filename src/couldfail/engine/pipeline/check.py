"""Runs the checks on an inquiry and reaches the verdict."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from couldfail.change.files import Change
from couldfail.core import screening
from couldfail.core.config import Acceptance
from couldfail.core.errors import NotMeasured, NotNeeded, OutOfBudget, Unconfinable, UserError
from couldfail.core.model import CheckResult, Environment, Finding, Level, MutantResult, Report, fingerprint
from couldfail.core.words import clip
from couldfail.engine.checks import CHECKS, Check
from couldfail.engine.checks.base import Inquiry, Result
from couldfail.engine.pipeline import acceptance, expectations, settings, verdicts
from couldfail.engine.pipeline.opening import Case, Progress

HELD_OUT, CRITERIA = "held-out", "criteria"
_UNCONFINED = "no sandbox"


def examine(case: Case, accepted: Sequence[Acceptance] = (), only: Sequence[str] | None = None) -> Report:
    """`only` names the checks to run; by default, all."""
    change, progress = case.change, case.progress
    # Without a run, nothing shows that no test reads an edit.
    has_code = any(case.options.static or not file.inert for file in change.files)
    checks = [check for check in CHECKS if only is None or check.id in only]
    if case.held_out and not case.held_out.is_dir():
        raise UserError(
            "bad-held-out", f"{case.held_out} is not a folder; name one that holds the held-out tests"
        )
    whole = list(_of_the_whole(case, only))
    inquiries, results = _examine_packages(case, checks)
    findings = [finding for inquiry in inquiries for finding in inquiry.findings]
    for name, activity, function in whole:
        if progress:
            progress.stage(activity)
        result, found = _run(name, function, lambda is_budget: None)
        results.append(result)
        findings += found
    findings = completed(findings + (settings.unmatched(case) if only is None else []), change)
    acceptance.bind_to_content(findings, change, [*case.config.accept, *accepted])
    unused = acceptance.accept(findings, case.config.accept, accepted)
    acceptance.approve(findings, case.options.approved_by, lambda path: change.read("old", path))
    together, findings = expectations.joint_fingerprint(findings), expectations.folded(findings)

    criteria = case.verifier.results if whole else []
    verdict = verdicts.of_change(
        findings, has_code=has_code, has_criteria=bool(criteria), static=case.options.static
    )
    environments = _environments(inquiries)
    return Report(
        verdict=verdict,
        partial=any(result.partial for result in results),
        static=case.options.static,
        change=change.summary(),
        environment=next(iter(environments), None),
        environments=environments,
        checks=results,
        findings=findings,
        mutants=_mutants(inquiries),
        statements=[statement for inquiry in inquiries for statement in inquiry.statements],
        criteria=criteria,
        unchecked=[path for inquiry in inquiries for path in inquiry.unchecked],
        expectations_fingerprint=together,
        unmatched_acceptances=unused,
    )


def _environments(inquiries: Sequence[Inquiry]) -> list[Environment]:
    return [each.lab.runner.environment() for each in inquiries if each.laboratory and each.has_suite]


def _mutants(inquiries: Sequence[Inquiry]) -> list[MutantResult]:
    mutants = (mutant for inquiry in inquiries for mutant in inquiry.mutants)
    return [mutant.result() for mutant in sorted(mutants, key=lambda m: (m.path, m.mutation.line))]


def _examine_packages(case: Case, checks: Sequence[Check]) -> tuple[list[Inquiry], list[CheckResult]]:
    """Check each changed package, and run the suite of each other one that the change may break."""
    done = [
        (inquiry, run_checks(inquiry, checks, case.progress))
        for inquiry in (case.inquiries if checks else ())
    ]
    suite = [check for check in checks if check.id == "suite"]
    for inquiry in case.bystanders if suite else ():
        if not case.has_run(inquiry):
            done.append((inquiry, run_checks(inquiry, suite, case.progress)))
    results = [
        replace(result, package=inquiry.package if len(done) > 1 else None)
        for inquiry, own in done
        for result in own
    ]
    return [inquiry for inquiry, _ in done], results


def _of_the_whole(case: Case, only: Sequence[str] | None) -> Iterator[tuple[str, str, Callable[[], Result]]]:
    """The checks that are about the task, and not about one package."""
    if case.held_out and (only is None or HELD_OUT in only):
        yield HELD_OUT, "running the held-out tests", partial(case.verifier.held_out, case.held_out)
    if (only is None or CRITERIA in only) and case.definition:
        yield CRITERIA, "verifying the criteria", partial(case.verifier.criteria, case.definition)


def run_checks(
    inquiry: Inquiry, checks: Sequence[Check] = CHECKS, progress: Progress | None = None
) -> list[CheckResult]:
    """The findings go to the inquiry."""
    has_code = inquiry.is_changed and not all(file.inert for file in inquiry.change.files)
    results = []
    for check in checks:
        if reason := _why_skipped(check, inquiry, has_code):
            results.append(CheckResult(check.id, "skipped", reason))
            continue
        is_optional = check.id == "suite" and not (has_code or inquiry.needs_suite)
        results.append(run_check(inquiry, check, progress, _optional_suite if is_optional else None))
        if is_optional and results[-1].status == "skipped":
            inquiry.has_suite = False
    return results


def _optional_suite(inquiry: Inquiry) -> Result:
    from couldfail.engine.checks import optional_suite  # which `--static` has no time to import

    return optional_suite.check(inquiry)


def run_check(
    inquiry: Inquiry,
    check: Check,
    progress: Progress | None,
    instead: Callable[[Inquiry], Result] | None = None,
) -> CheckResult:
    if progress:
        progress.stage(check.activity)
    result, found = _run(
        check.id,
        partial(instead or check.load(), inquiry),
        lambda is_budget: (
            inquiry.command("check") if is_budget or not inquiry.laboratory else inquiry.rerun([])
        ),
    )
    inquiry.findings += found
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


def _why_skipped(check: Check, inquiry: Inquiry, has_code: bool) -> str | None:
    if not check.runs_code:
        return None
    if not has_code and check.id != "suite":
        return "only docs and inert edits"
    if not inquiry.laboratory:
        return "--static runs nothing"
    return "the suite is not green" if check.needs_green and not inquiry.is_green else None


def _run(
    name: str, check: Callable[[], Result], again: Callable[[bool], str | None]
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
