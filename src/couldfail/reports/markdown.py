"""A report for a pull request's comment or a step's summary. Text from a repository is always code."""

import itertools
import re
from collections.abc import Iterator

from couldfail.core.model import Finding, Level, Report
from couldfail.core.redaction import safe
from couldfail.core.words import clip
from couldfail.reports import suggestions, survivors, terminal

MOST_CHARACTERS = 60_000  # GitHub takes 65,536 in a comment
_LONGEST_DETAIL = 2000


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    line = safe(clip(text, 400))
    return f"{_fence(line, 1)} {line} {_fence(line, 1)}"


def _block(rows: list[tuple[str, str]]) -> str:
    text = safe("\n".join(f"{label}: {value[:_LONGEST_DETAIL]}" for label, value in rows))
    return f"{_fence(text, 3)}text\n{text}\n{_fence(text, 3)}"


def _finding(finding: Finding) -> Iterator[str]:
    place = f" at {_code(terminal.place(finding))}" if finding.path else ""
    yield f"**{finding.level}** `{re.sub('[^a-z-]', '', finding.rule)}`{place}: {_code(finding.message)}"
    yield _block([*finding.details.items(), ("id", finding.fingerprint)])


def _heading(finding: Finding) -> str:
    if finding.awaits_owner:
        return terminal.FOR_THE_OWNER
    return "Notes" if finding.level is Level.NOTE else "To fix"


def _summary(report: Report) -> str:
    """The verdict's line. The part on what was not checked may name a file, so it is set as code."""
    said, _, gaps = terminal.summary(report).partition("not checked: ")
    return f"{said[:1].upper()}{said[1:]}{gaps and 'not checked: ' + _code(gaps)}."


def _survivors(report: Report, shown: list[Finding]) -> Iterator[str]:
    lines, left = survivors.not_yet_shown(report, shown)
    if lines:
        yield _block([("survived", clip(line, 300)) for line in lines])
    if left:
        yield f"And {left} more survived: the JSON and HTML reports have all."


def render(report: Report, lead: str = "") -> str:
    """`lead` is Markdown that goes above the findings."""
    parts, size = [f"## couldfail: {terminal.title(report)}", _summary(report), *filter(None, [lead])], 0
    shown: list[Finding] = []
    waiting = any(finding.awaits_owner for finding in report.findings)
    heading = ""
    for number, finding in enumerate(report.findings):
        text = "\n\n".join(_finding(finding))
        if waiting and (own := _heading(finding)) != heading:
            heading, text = own, f"### {own}\n\n{text}"
        if (size := size + len(text)) > MOST_CHARACTERS - 10_000:
            parts.append(f"And {len(report.findings) - number} more, which the other formats hold.")
            break
        parts.append(text)
        shown.append(finding)
    parts += _survivors(report, shown)
    parts += (_block([(clip(heading, 200), f"\n{test}")]) for heading, test in suggestions.listed(report)[:5])
    rows = [
        (f"{each.ticket or ''} {each.id}", f"{each.status}: {each.detail}") for each in report.criteria
    ] + terminal.evidence(report)
    if rows:
        table = _block([(clip(label, 40), clip(text, 200)) for label, text in rows[:40]])
        parts.append(f"<details><summary>What was run</summary>\n\n{table}\n\n</details>")
    sizes = itertools.accumulate(len(part) + 2 for part in parts)
    return "\n\n".join(part for part, size in zip(parts, sizes, strict=True) if size <= MOST_CHARACTERS)
