"""An audit's page: grades by week, client and project, and with details each session's timeline."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from couldfail.agents.audit.survey import Surveyed
from couldfail.agents.claims.grades import CAUSES, Command, Flag, GradedClaim, Result, ToolEdit
from couldfail.core.words import count
from couldfail.reports.audit import MEANINGS, PROVEN
from couldfail.reports.flags import rows
from couldfail.reports.html import page

CHARTED_WEEKS = 104
_UNDATED = "undated"


class TimelineRow(NamedTuple):
    place: str
    kind: str
    text: str
    tone: str = ""
    edits: int = 0


class SessionTimeline(NamedTuple):
    file: str
    day: str
    client: str
    project: str
    claims: int
    flags: int
    steps: list[TimelineRow]


def _day(time: float | None) -> date | None:
    return datetime.fromtimestamp(time, UTC).date() if time and 0 < time < 1e11 else None


def _week(time: float | None) -> str:
    return str(day - timedelta(days=day.weekday())) if (day := _day(time)) else _UNDATED


def _steps(result: Result, place: str) -> Iterator[TimelineRow]:
    if isinstance(result, GradedClaim):
        shipped = " and ".join(["committed"] * result.committed + ["pushed"] * result.pushed)
        text = result.reason + f"; then {shipped}" * bool(shipped and result.flag)
        kind = f"claim: {result.grade.replace('_', ' ')}{', flagged' * result.flag}"
        yield TimelineRow(
            place, kind, text, "error" if result.flag else "proven" * (result.grade == "proven")
        )
    if isinstance(result, ToolEdit) or (isinstance(result, Command) and result.edits_files):
        yield TimelineRow(place, "edit", "1 edit", "dim", 1)
    if isinstance(result, Command) and result.is_test_run:
        outcome = result.final_outcome or "unknown"
        counts = f": {result.passed or 0} passed, {result.failed or 0} failed" * bool(
            result.passed or result.failed
        )
        yield TimelineRow(
            place, "test run", outcome + counts, {"pass": "proven", "fail": "error"}.get(outcome, "")
        )


def _timeline(found: Surveyed[Result], claims: list[GradedClaim]) -> SessionTimeline:
    """Edits in a row make one step. A subagent's lines count in its own file."""
    steps: list[TimelineRow] = []
    for result in found.results:
        file = "line " if Path(result.file) == found.file else f"{Path(result.file).name}:"
        for step in _steps(result, f"{file}{result.line}"):
            if step.edits and steps and steps[-1].edits:
                edits = steps[-1].edits + 1
                steps[-1] = steps[-1]._replace(text=count(edits, "edit"), edits=edits)
            else:
                steps.append(step)
    day = next(filter(None, (_day(result.time) for result in found.results)), _UNDATED)
    flags = sum(claim.flag for claim in claims)
    return SessionTimeline(str(found.file), str(day), found.client, found.project, len(claims), flags, steps)


class Page:
    """Without details, it names no project: the page is as safe to share as the counts."""

    def __init__(self, *, details: bool) -> None:
        self.details = details
        self.tables: dict[str, defaultdict[str, Counter[str]]] = {
            name: defaultdict(Counter) for name in ("week", "client", "project")
        }
        self.sessions: list[SessionTimeline] = []

    def watch(self, surveyed: Iterable[Surveyed[Result]]) -> Iterator[Surveyed[Result]]:
        for found in surveyed:
            claims = [result for result in found.results if isinstance(result, GradedClaim)]
            for claim in claims:
                groups = {
                    "week": _week(claim.time),
                    "client": found.client,
                    "project": found.project or "unknown",
                }
                for name, row in groups.items():
                    self.tables[name][row].update([claim.grade, "claims", *["flags"] * claim.flag])
            if self.details and (timeline := _timeline(found, claims)).steps:
                self.sessions.append(timeline)
            yield found

    def _chart(self) -> list[tuple[str, Counter[str]]]:
        """The latest weeks, with the quiet ones between them."""
        weeks = self.tables["week"]
        if not (days := [date.fromisoformat(week) for week in weeks if week != _UNDATED]):
            return []
        span = min((max(days) - min(days)).days // 7 + 1, CHARTED_WEEKS)
        shown = (str(max(days) - timedelta(weeks=back)) for back in reversed(range(span)))
        return [(week, weeks.get(week, Counter())) for week in shown]

    def render(self, counts: dict[str, int], flags: Sequence[Flag]) -> str:
        clients, projects = (
            sorted(self.tables[name].items(), key=lambda row: -row[1]["claims"])
            for name in ("client", "project")
        )
        if not self.details:
            projects = [(f"project {number}", tally) for number, (_, tally) in enumerate(projects, 1)]
        return page(
            "audit.html",
            counts=counts,
            flags=[(flag, rows(flag)) for flag in flags],
            meanings=MEANINGS,
            proven=PROVEN.replace("`", ""),
            causes=CAUSES,
            chart=self._chart(),
            weeks=sorted(self.tables["week"].items()),
            clients=clients,
            projects=projects,
            sessions=sorted(self.sessions, key=lambda each: (each.flags > 0, each.day), reverse=True),
        )
