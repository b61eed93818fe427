"""Drafts an instruction for each kind of finding that `check` made again and again in one repository."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from couldfail.agents.rules import sightings, team, team_file
from couldfail.agents.rules.instructions import INSTRUCTIONS
from couldfail.core.words import count
from couldfail.system.repo_paths import RepoPaths

FEWEST_CHANGES = 3


class RepeatedFinding(Struct, kw_only=True):
    id: str  # the finding's
    status: Literal["candidate", "promoted", "retired"]
    directive: str
    changes: int  # recent ones that had the finding
    bases: list[str]  # their base commits
    since_promotion: int | None = None
    lacks: str | None = None  # before it can be promoted, or be in force

    @property
    def has_passed(self) -> bool:
        return self.changes >= FEWEST_CHANGES

    @property
    def reason(self) -> str:
        return f"`check` found {self.id} in {count(self.changes, 'change')} within {sightings.DAYS} days"


def findings(repo: RepoPaths) -> list[RepeatedFinding]:
    """The drafts and the team's instructions, the most often found first."""
    seen, retired = sightings.changes(repo), team.decisions(repo).retired
    in_force = {each.finding: each for each in team.in_force(repo).instruction}
    written = in_force | {each.finding: each for each in team_file.in_work_tree(repo.root).instruction}
    found = []
    for name in sorted(seen.keys() | written.keys()):
        changes = seen.get(name, [])
        each = RepeatedFinding(
            id=name,
            status="promoted" if name in written else "retired" if name in retired else "candidate",
            directive=INSTRUCTIONS[name],
            changes=len(changes),
            bases=[change.base for change in changes],
        )
        if name not in written and not each.has_passed:
            each.lacks = f"the same finding in {count(FEWEST_CHANGES - len(changes), 'more change')}"
        elif name in written and name not in in_force:
            each.lacks = team.NOT_IN_FORCE
        if name in written and (promoted_at := written[name].promoted_at):
            start = datetime.fromisoformat(promoted_at).timestamp()
            each.since_promotion = sum(change.first > start for change in changes)
        found.append(each)
    return sorted(found, key=lambda each: -each.changes)
