"""A backtest for a person: each commit's verdict, a table of rules, then examples of each."""

from collections import Counter
from collections.abc import Iterator

from couldfail.core.model import Verdict
from couldfail.core.redaction import safe
from couldfail.core.words import clip, count
from couldfail.engine.pipeline.backtest import Backtest, RuleRecord, Tally
from couldfail.reports.style import style


def render(report: Backtest) -> str:
    """With colour codes, which `click.echo` strips where they are not wanted."""
    headline = _headline(report)
    if not report.rules:
        headline += " No rule would have fired." if report.replayed else " That says nothing about the rules."
    blocks = [headline, "\n".join(_verdicts(report)), "\n".join(_table(report))]
    blocks += ["\n".join(_examples(record)) for record in report.rules]
    blocks.append("\n".join(f"left out {o.commit[:12]}: {safe(clip(o.reason, 400))}" for o in report.omitted))
    return "\n\n".join(block for block in blocks if block)


def _headline(report: Backtest) -> str:
    commits = count(report.replayed, "commit")
    if report.verdicts is None:
        return f"Replayed {commits} by reading alone; nothing was run."
    tally = Counter(each.verdict for each in report.verdicts)
    parts = ", ".join(f"{tally[verdict]} {verdict}" for verdict in Verdict if tally[verdict])
    left_out = f" Left out {len(report.omitted)}." if report.omitted else ""
    return f"Checked {commits}{': ' if parts else ''}{parts}.{left_out}"


def _verdicts(report: Backtest) -> Iterator[str]:
    for each in report.verdicts or ():
        rules = style(f"  {', '.join(each.rules)}", dim=True) if each.rules else ""
        yield f"{style(each.commit[:12], dim=True)} {each.verdict:9}{safe(clip(each.subject, 60))}{rules}"


def _table(report: Backtest) -> Iterator[str]:
    if not report.rules:
        return
    width = max(len("commits with"), *(len(record.rule) for record in report.rules))

    def row(label: str, tally: Tally) -> str:
        numbers = (tally.error, tally.warning, tally.note)
        cells = (f"{number} ({number / report.replayed:.0%})" if number else "-" for number in numbers)
        return label.ljust(width) + "".join(cell.rjust(13) for cell in cells)

    titles = "".join(title.rjust(13) for title in ("error", "warning", "note"))
    yield style("commits with".ljust(width) + titles, dim=True)
    yield from (row(record.rule, record.commits) for record in report.rules)
    yield style(row("any rule", report.commits), bold=True)


def _examples(record: RuleRecord) -> Iterator[str]:
    yield style(record.rule, bold=True)
    for example in record.examples:
        place = f" {example.path}:{example.line}" if example.path else ""
        yield f"  {style(example.commit[:12], dim=True)} {safe(clip(example.subject, 80))}"
        yield "    " + safe(clip(f"{example.level}{place}: {example.message}", 240))
