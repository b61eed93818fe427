"""Asks GitHub what a pull request says now, who approved its current commit, and who accepted a finding."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from couldfail.change import ci_event
from couldfail.ci.github_api import FAILURES, GitHub
from couldfail.core.options import CheckOptions, OwnersAcceptance
from couldfail.core.words import clip, some
from couldfail.engine.done import owners, sources, tickets
from couldfail.system import quick_git

ACCEPT = "/couldfail accept"
_ACCEPTING = re.compile(rf"(?m)^ *`?{ACCEPT} +`?([0-9a-f]{{16}})\b`?[ :,-]*(.*?)[`\s]*$")
_FENCED = re.compile(r"(?ms)^```.*?(^```|\Z)|<!--.*?(-->|\Z)")


class Accepting(NamedTuple):
    fingerprint: str
    reason: str
    by: str
    time: str


def acceptances(comments: list[Any], request: Any) -> Iterator[Accepting]:
    """Not the author's, for whom an agent may be writing. Nor from an edited comment, as others can edit one."""
    author = (request.get("user") or {}).get("login")
    for comment in comments:
        login = (comment.get("user") or {}).get("login", author)
        if login != author and comment.get("updated_at") == comment.get("created_at"):
            text = _FENCED.sub("", (comment.get("body") or "").replace("\xa0", " "))
            for fingerprint, reason in _ACCEPTING.findall(text):
                if reason and reason != "REASON":
                    yield Accepting(fingerprint, clip(reason, 300), f"@{login}", comment.get("created_at"))


def with_what_was_said(options: CheckOptions, github: GitHub, warn: Callable[[str], None]) -> CheckOptions:
    """In a merge queue, what was said on the pull request that is next to be merged."""
    queued = re.search(r"/pr-(\d+)-[0-9a-f]+$", str(ci_event.github("merge_group", "head_ref")))
    if not (request := ci_event.github("pull_request")) and not queued:
        return options
    people, accepted = [], []
    try:
        number = int(queued[1] if queued else request["number"])
        request = request or github.get(f"pulls/{number}")
        options = replace(options, request=ci_event.from_github(request))
        people = _approvers(github, number, request["head"]["sha"])
    except FAILURES as error:
        warn(f"no approval counts, as the pull request could not be read: {error!r}")
        return options
    try:
        accepted = list(acceptances(list(github.listed(f"issues/{number}/comments")), request))
    except FAILURES as error:
        warn(f"no comment accepts a finding, as the comments could not be read: {error!r}")
    members = _members(github, warn) if people or accepted else {}

    def with_teams(*names: str) -> list[str]:
        return [*names, *(team for team, own in members.items() if own.intersection(names))]

    return replace(
        options,
        approved_by=(*options.approved_by, *with_teams(*people)),
        accepted_by=[
            OwnersAcceptance(each.fingerprint, each.reason, with_teams(each.by)) for each in accepted
        ],
    )


def _approvers(github: GitHub, number: int, commit: str) -> list[str]:
    """The people whose latest review approves the commit."""
    latest: dict[str, bool] = {}
    for review in github.listed(f"pulls/{number}/reviews"):
        if review["user"] and review["state"] not in ("COMMENTED", "PENDING"):
            latest[f"@{review['user']['login']}"] = (
                review["state"] == "APPROVED" and review["commit_id"] == commit
            )
    return [name for name, approves in latest.items() if approves]


def _members(github: GitHub, warn: Callable[[str], None]) -> dict[str, set[str]]:
    members, unread = {}, []
    for team in _teams():
        organisation, slug = team.removeprefix("@").split("/")
        try:
            members[team] = {
                f"@{each['login']}" for each in github.listed(f"/orgs/{organisation}/teams/{slug}/members")
            }
        except FAILURES:
            unread.append(team)
    if unread:
        warn(
            f"no approval counts for {some(unread)}, whose members could not be read; "
            "give COULDFAIL_TOKEN the right to read the organisation's members"
        )
    return members


def _teams() -> list[str]:
    """Those worth asking about. A merge commit's first parent may be newer than the base in the event."""
    is_merge = quick_git.ask(".", "rev-parse", "HEAD") == f"{os.environ.get('GITHUB_SHA')}\n".encode()
    base = "HEAD^" if is_merge and not ci_event.github("merge_group") else ci_event.github_base()
    of_criteria = quick_git.ask(
        ".", "grep", "-h", "^ *owner", str(base), "HEAD", "--", sources.DEFAULT, tickets.FOLDER
    )
    return owners.teams(
        lambda path: quick_git.ask(".", "cat-file", "blob", "--end-of-options", f"{base}:{path}"),
        os.fsdecode(of_criteria or b""),
    )
