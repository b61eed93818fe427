"""A check's report for a person: the verdict, the findings, then what was run."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from couldfail.core.model import CheckResult, CriterionResult, Finding, Level, Report, Verdict
from couldfail.core.redaction import safe
from couldfail.core.words import count, some
from couldfail.reports import basis, suggestions, survivors
from couldfail.reports.style import style

SHOWN_IN_FULL = 4
SHOWN = 10
FOR_THE_OWNER = "For the tests' owner to confirm"

_COLOURS = {
    Verdict.REFUTED: "red",
    Verdict.UNPROVEN: "yellow",
    Verdict.PROVEN: "green",
    Verdict.NO_CODE: "green",
    Level.ERROR: "red",
    Level.WARNING: "yellow",
    Level.NOTE: "cyan",
}
_MEANINGS = {
    Verdict.REFUTED: "the change is shown to be broken, or tests were changed to hide a failure",
    Verdict.UNPROVEN: "the tests say too little about this change",
    Verdict.PROVEN: "the evidence could have failed, and did not",
    Verdict.NO_CODE: "only docs and inert edits",
}
_REFUTED_BY = {
    "suite-red": "the suite is red",
    "suite-hangs": "the suite hangs",
    "suite-cut-short": "the suite stops before its end",
    "no-tests": "no test ran",
    "syntax-error": "the code does not parse",
    "does-not-start": "the tests pass, but the code does not start",
    "behaviour-changed": "the change is no refactor",
    "test-silenced": "tests were changed to hide a failure",
    "cannot-go-red": "the test command was changed to hide a failure",
    "status-masked": "a command was changed to hide a failure",
    "held-out-failed": "the code fails tests that it never saw",
    "criterion-unmet": "the work is not done",
}
_JUDGED = {
    ("grader", Verdict.REFUTED): "the grader's verdicts cannot be relied on",
    ("grader", Verdict.UNPROVEN): "the grader was not fully probed",
    ("grader", Verdict.PROVEN): "the grader could have been fooled, and was not",
    ("evaluation", Verdict.REFUTED): "the judge passes wrong answers",
    ("evaluation", Verdict.UNPROVEN): "these results may not measure the models",
    ("evaluation", Verdict.PROVEN): "nothing in these results points at the evaluation",
}


def _line(text: str) -> str:
    """Text that is safe to print, on one line."""
    return safe(text).replace("\n", "\\n")


def render(report: Report, *, everything: bool = False) -> str:
    """With colour codes, which `click.echo` strips where they are not wanted."""
    blocks = [_headline(report)]
    waiting = [finding for finding in report.findings if finding.awaits_owner]
    others = [finding for finding in report.findings if not finding.awaits_owner]
    findings, confirmable = (part if everything else part[:SHOWN] for part in (others, waiting))
    brief = []
    for number, finding in enumerate(findings):
        is_lesser = finding.level is Level.NOTE and report.findings[0].level is not Level.NOTE
        if everything or (number < SHOWN_IN_FULL and not is_lesser):
            blocks.append("\n".join(_finding(finding)))
        else:
            brief.append(f"{_title(finding)} {_dim(_line(place(finding)))}".rstrip())
    if waiting:
        blocks += ["\n".join(brief), style(f"{FOR_THE_OWNER}:", bold=True)]
        blocks += ["\n".join(_finding(finding)) for finding in confirmable]
        brief = []
    if hidden := len(report.findings) - len(findings) - len(confirmable):
        brief.append(_dim(f"and {hidden} more: pass --verbose"))
    rows = (f"{_dim(_line(label).ljust(16))} {_line(text)}" for label, text in evidence(report))
    blocks += [
        "\n".join(brief),
        _survivors(report, [*findings, *confirmable], everything),
        *(
            f"{style(_line(heading), bold=True)}\n{indent(safe(code), '    ')}"
            for heading, code in suggestions.listed(report)
        ),
        criteria(report.criteria),
        "\n".join(rows),
    ]
    return "\n\n".join(block for block in blocks if block)


def criteria(results: Sequence[CriterionResult]) -> str:
    colours = {"holds": "green", "fails": "red"}
    return "\n".join(
        f"{style(result.status.replace('_', ' ').ljust(16), fg=colours.get(result.status, 'yellow'))} "
        + _line(f"{f'{result.ticket} ' if result.ticket else ''}{result.id}: {result.detail}")
        + " (the author's own)" * (result.origin == "change")
        for result in results
    )


def _dim(text: str) -> str:
    return style(text, dim=True) if text else ""


def title(report: Report) -> str:
    return report.verdict.value.upper().replace("_", " ")


def meaning(report: Report) -> str:
    """What the verdict means for this report, in a few words."""
    if report.judged:
        return _JUDGED[report.judged.subject, report.verdict]
    if report.verdict is Verdict.REFUTED and report.findings and report.findings[0].rule in _REFUTED_BY:
        return _REFUTED_BY[report.findings[0].rule]
    if report.verdict is Verdict.UNPROVEN and all(
        each.level is not Level.WARNING for each in report.findings
    ):
        return "reading found nothing wrong, and nothing was run"
    loud = [finding for finding in report.findings if finding.level is not Level.NOTE]
    if loud and all(finding.awaits_owner for finding in loud):
        return "nothing to fix, but the tests' owner has to confirm the new expectations"
    if loud and all(finding.rule == "check-touched" for finding in loud):
        return "nothing to fix, but the criteria's owner has to agree"
    if loud and loud[0].rule == "second-author-disagrees":
        return "a second author's tests fail"
    if report.verdict is Verdict.NO_CODE and report.change and not report.change.files:
        return "nothing differs from the base"
    if report.verdict is Verdict.NO_CODE and any(check.id == "suite" for check in report.checks):
        return f"only docs and inert edits, and {'the suite is green' if report.environments else 'no suite can run'}"
    return _MEANINGS[report.verdict]


def summary(report: Report) -> str:
    """The verdict's line: its meaning, what stood behind it, and what was not looked at."""
    if report.judged or report.static or report.verdict is Verdict.REFUTED:
        return meaning(report)
    behind, gaps = ", ".join(basis.evidence(report)), ", ".join(basis.gaps(report))
    is_plain = report.verdict is Verdict.PROVEN and bool(behind)  # the figures say it better
    return "; ".join(
        filter(None, ["" if is_plain else meaning(report), behind, gaps and f"not checked: {gaps}"])
    )


def _survivors(report: Report, shown: Sequence[Finding], everything: bool) -> str:
    lines, left = survivors.not_yet_shown(report, shown, len(report.mutants) if everything else survivors.FEW)
    label = style("survived:", fg=_COLOURS[Level.NOTE], bold=True)
    rows = [f"{label} {_line(line)}" for line in lines]
    is_said = not rows and len(shown) < len(report.findings)  # by the line on the findings that are left out
    return "\n".join(rows + [_dim(survivors.more(left, "pass --verbose"))] * (left > 0 and not is_said))


def _headline(report: Report) -> str:
    levels = [finding.level for finding in report.findings]
    tally = [count(levels.count(level), level.value) for level in Level if level in levels]
    details = ", ".join(
        tally + ["partial results"] * report.partial + ["unchanged since the last check"] * report.cached
    )
    verdict = style(title(report), fg=_COLOURS[report.verdict], bold=True)
    return f"{verdict}: {_line(summary(report))}" + (f" ({details})" if details else "")


def _title(finding: Finding) -> str:
    label = style(f"{finding.level}[{finding.rule}]", fg=_COLOURS[finding.level], bold=True)
    return f"{label}: {_line(finding.message)}"


def place(finding: Finding) -> str:
    if not finding.path:
        return ""
    return f"{finding.path}:{finding.line}" + (" (base)" if finding.side == "old" else "")


def _finding(finding: Finding) -> Iterator[str]:
    yield _title(finding)
    if finding.path:
        yield f"  {_dim('-->')} {_line(place(finding))}"
    if finding.excerpt:
        yield f"    {_dim('|')} {_line(finding.excerpt)}"
    for label, text in finding.details.items():
        margin = "\n" + " " * (len(label) + 4)
        yield f"  {_dim(label + ':')} {margin.join(safe(text).splitlines())}"
    if finding.level is not Level.NOTE:
        yield f"  {_dim('id: ' + finding.fingerprint)}"


def evidence(report: Report) -> list[tuple[str, str]]:
    """What was run, as labelled rows."""
    rows, package = [], None
    for check in report.checks:
        rows += [("package", check.package)] if check.package and check.package != package else []
        rows += [(check.id, text)] if (text := _check(check, report)) else []
        package = check.package
    if change := report.change:
        rows.append(
            ("base", f"{change.base[:12]} ({change.base_reason}); {count(len(change.files), 'file')} changed")
        )
        if any(file.path == "couldfail.toml" for file in change.files):
            rows.append(
                ("config", "couldfail.toml is read from the base, so this change's edit does not apply")
            )
    if report.expectations_fingerprint:
        rows.append(("expectations", f"id for all the edited ones: {report.expectations_fingerprint}"))
    if report.unmatched_acceptances:
        rows.append(
            ("accept", f"no finding that can be accepted has the id {some(report.unmatched_acceptances)}")
        )
    if report.static and report.unchecked:
        rows.append(("unchecked", some(report.unchecked)))
    for environment in report.environments:
        if environment.python:
            rows.append(("python", f"{environment.python} ({environment.python_reason})"))
        rows.append(("command", f"{environment.test_command} ({environment.test_command_reason})"))
    return rows


def _check(check: CheckResult, report: Report) -> str | None:
    if check.status == "ran":
        return check.summary and check.summary + " (partial)" * check.partial
    if check.status == "failed_to_run":
        return "failed to run"
    return f"skipped: {check.reason}" if check.partial else None
