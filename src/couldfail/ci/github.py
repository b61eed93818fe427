"""What a check needs from GitHub: the pull request, and who has approved its current commit."""

import json
import os
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from couldfail.done import owners
from couldfail.record import git
from couldfail.words import some

_PAGE = 100
_MOST_PAGES = 30
_SECONDS = 30
_UNREADABLE = (KeyError, OSError, TypeError, ValueError)


def pull_request() -> dict[str, Any]:
    """Empty outside one."""
    try:
        found = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())["pull_request"]
    except _UNREADABLE:
        return {}
    return found if isinstance(found, dict) else {}


def base_of(request: dict[str, Any]) -> str | None:
    try:
        return str(request["base"]["sha"])
    except _UNREADABLE:
        return None


def approvers(request: dict[str, Any], token: str, warn: Callable[[str], None]) -> list[str]:
    """The people whose latest review approves the current commit, and the owning teams that they are in."""
    try:
        people = _people(request, token)
    except _UNREADABLE as error:
        warn(f"no approval counts, as the reviews could not be read: {error!r}")
        return []
    teams, unread = [], []
    for team in _teams(request) if people else ():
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


def _people(request: dict[str, Any], token: str) -> list[str]:
    latest: dict[str, bool] = {}
    path = f"repos/{os.environ['GITHUB_REPOSITORY']}/pulls/{int(request['number'])}/reviews"
    for review in _listed(path, token):
        if review["user"] and review["state"] not in ("COMMENTED", "PENDING"):
            is_current = review["commit_id"] == request["head"]["sha"]
            latest[f"@{review['user']['login']}"] = review["state"] == "APPROVED" and is_current
    return [name for name, approves in latest.items() if approves]


def _teams(request: dict[str, Any]) -> list[str]:
    """Those worth asking about. A merge commit's first parent may be newer than the base in the event."""
    is_merge = git.ask(".", "rev-parse", "HEAD") == f"{os.environ.get('GITHUB_SHA')}\n".encode()
    base = "HEAD^" if is_merge else base_of(request)
    return owners.teams(lambda path: git.ask(".", "cat-file", "blob", "--end-of-options", f"{base}:{path}"))


def _listed(path: str, token: str) -> Iterator[Any]:
    api = os.environ.get("GITHUB_API_URL", "https://api.github.com")
    for page in range(1, _MOST_PAGES + 1):
        asked = urllib.request.Request(f"{api}/{path}?per_page={_PAGE}&page={page}")
        asked.add_unredirected_header("Authorization", f"Bearer {token}")
        with urllib.request.urlopen(asked, timeout=_SECONDS) as answer:
            items = json.load(answer)
        yield from items
        if len(items) < _PAGE:
            return
    raise ValueError(f"there are more than {_PAGE * _MOST_PAGES}")
