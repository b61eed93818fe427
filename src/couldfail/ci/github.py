"""Asks GitHub who has approved a pull request's current commit."""

import json
import os
import re
import urllib.request
from collections.abc import Callable, Iterator
from typing import Any

from couldfail.change import ci_event
from couldfail.core.words import some
from couldfail.engine.done import owners
from couldfail.system import quick_git

_PAGE = 100
_MOST_PAGES = 30
_SECONDS = 30
_UNREADABLE = (KeyError, OSError, TypeError, ValueError)


def approvers(token: str, warn: Callable[[str], None]) -> list[str]:
    """The people whose latest review approves the current commit, and the owning teams that they are in."""
    try:
        people = _people(token)
    except _UNREADABLE as error:
        warn(f"no approval counts, as the reviews could not be read: {error!r}")
        return []
    teams, unread = [], []
    for team in _teams() if people else ():
        organisation, slug = team.removeprefix("@").split("/")
        try:
            members = _listed(f"orgs/{organisation}/teams/{slug}/members", token)
            teams += [team] if any(f"@{member['login']}" in people for member in members) else []
        except _UNREADABLE:
            unread.append(team)
    if unread:
        warn(
            f"no approval counts for {some(unread)}, whose members could not be read; "
            "give COULDFAIL_TOKEN the right to read the organisation's members"
        )
    return [*people, *teams]


def _people(token: str) -> list[str]:
    """In a merge queue, those of the pull request that is next to be merged."""
    queued = re.search(r"/pr-(\d+)-[0-9a-f]+$", str(ci_event.github("merge_group", "head_ref")))
    if not (request := ci_event.github("pull_request")) and not queued:
        return []
    path = f"repos/{os.environ['GITHUB_REPOSITORY']}/pulls/{int(queued[1] if queued else request['number'])}"
    request = request or _get(path, token)
    latest: dict[str, bool] = {}
    for review in _listed(f"{path}/reviews", token):
        if review["user"] and review["state"] not in ("COMMENTED", "PENDING"):
            is_current = review["commit_id"] == request["head"]["sha"]
            latest[f"@{review['user']['login']}"] = review["state"] == "APPROVED" and is_current
    return [name for name, approves in latest.items() if approves]


def _teams() -> list[str]:
    """Those worth asking about. A merge commit's first parent may be newer than the base in the event."""
    is_merge = quick_git.ask(".", "rev-parse", "HEAD") == f"{os.environ.get('GITHUB_SHA')}\n".encode()
    base = "HEAD^" if is_merge and not ci_event.github("merge_group") else ci_event.github_base()
    return owners.teams(
        lambda path: quick_git.ask(".", "cat-file", "blob", "--end-of-options", f"{base}:{path}")
    )


def _get(path: str, token: str) -> Any:
    asked = urllib.request.Request(f"{os.environ.get('GITHUB_API_URL', 'https://api.github.com')}/{path}")
    asked.add_unredirected_header("Authorization", f"Bearer {token}")
    with urllib.request.urlopen(asked, timeout=_SECONDS) as answer:
        return json.load(answer)


def _listed(path: str, token: str) -> Iterator[Any]:
    for page in range(1, _MOST_PAGES + 1):
        items = _get(f"{path}?per_page={_PAGE}&page={page}", token)
        yield from items
        if len(items) < _PAGE:
            return
    raise ValueError(f"there are more than {_PAGE * _MOST_PAGES}")
