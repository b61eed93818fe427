"""An audit's page: grades by week, client and project, and with details each session's timeline."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta

from couldfail.audit.survey import Surveyed
from couldfail.claims.grades import GRADES, Command, GradedClaim, Result
from couldfail.reports.html import page


def _week(time: float | None) -> str:
    if not time or not 0 < time < 1e11:
        return "undated"
    day = datetime.fromtimestamp(time, UTC).date()
    return str(day - timedelta(days=day.weekday()))


def _step(result: Result) -> tuple[int, str, str] | None:
    match result:
        case GradedClaim():
            return result.line, f"claim: {result.grade}{', flagged' * result.flag}", result.reason
        case Command(is_test_run=True):
            return result.line, "test run", result.final_outcome or "unknown"
        case Command(edits_files=True):
            return result.line, "edit", "by a command"
    return None


class Page:
    """Without details, it names no project: the page is as safe to share as the counts."""

    def __init__(self, *, details: bool) -> None:
        self.details = details
        self.tables: dict[str, defaultdict[str, Counter[str]]] = {
            name: defaultdict(Counter) for name in ("week", "client", "project")
        }
        self.sessions: list[tuple[str, list[tuple[int, str, str]]]] = []
        self._numbers: dict[str, int] = {}

    def watch(self, surveyed: Iterable[Surveyed[Result]]) -> Iterator[Surveyed[Result]]:
        for found in surveyed:
            for claim in (result for result in found.results if isinstance(result, GradedClaim)):
                number = self._numbers.setdefault(found.project, len(self._numbers) + 1)
                project = (found.project or "unknown") if self.details else f"project {number}"
                for name, row in (
                    ("week", _week(claim.time)),
                    ("client", found.client),
                    ("project", project),
                ):
                    self.tables[name][row].update([claim.grade, "all", *["flags"] * claim.flag])
            if self.details and (steps := list(filter(None, map(_step, found.results)))):
                self.sessions.append((str(found.file), sorted(steps)))
            yield found

    def render(self, counts: dict[str, int]) -> str:
        return page("audit.html", counts=counts, grades=GRADES, tables=self.tables, sessions=self.sessions)
