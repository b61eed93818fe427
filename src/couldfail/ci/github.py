"""What a check needs from GitHub: enough history, and who has approved this commit."""

import json
import os
import urllib.request
from pathlib import Path
from typing import Any

from couldfail import process
from couldfail.errors import NotMeasured
from couldfail.record import git

_PAGE = 100
_SECONDS = 30


def pull_request() -> dict[str, Any] | None:
    try:
        found = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())["pull_request"]
    except (KeyError, OSError, TypeError, ValueError):
        return None
    return found if isinstance(found, dict) else None


def fetch_history(request: dict[str, Any]) -> None:
    """GitHub's own merge commit needs only its parents. Should a fetch fail, `check` says what is missing."""
    if git.ask(".", "rev-parse", "--is-shallow-repository") != b"true\n":
        return
    head = (git.ask(".", "rev-parse", "HEAD") or b"").decode().strip()
    if head != os.environ.get("GITHUB_SHA"):
        wanted = ["--unshallow", "--", "origin", head, str(request.get("base", {}).get("sha", head))]
    elif not git.ask(".", "rev-parse", "--verify", "--quiet", "HEAD^2"):
        wanted = ["--depth=2", "--", "origin", head]
    else:
        return
    process.run(["git", "fetch", "--quiet", "--no-tags", *wanted], timeout=10 * _SECONDS)


def approvers(request: dict[str, Any], token: str) -> list[str]:
    """Those whose latest review approves the pull request's current commit."""
    latest: dict[str, bool] = {}
    try:
        api = os.environ.get("GITHUB_API_URL", "https://api.github.com")
        url = f"{api}/repos/{os.environ['GITHUB_REPOSITORY']}/pulls/{int(request['number'])}/reviews"
        for page in range(1, 31):
            asked = urllib.request.Request(f"{url}?per_page={_PAGE}&page={page}")
            asked.add_unredirected_header("Authorization", f"Bearer {token}")
            with urllib.request.urlopen(asked, timeout=_SECONDS) as answer:
                reviews = json.load(answer)
            for review in reviews:
                if review["user"] and review["state"] not in ("COMMENTED", "PENDING"):
                    is_current = review["commit_id"] == request["head"]["sha"]
                    latest[f"@{review['user']['login']}"] = review["state"] == "APPROVED" and is_current
            if len(reviews) < _PAGE:
                return [name for name, approves in latest.items() if approves]
    except (KeyError, OSError, TypeError, ValueError) as error:
        raise NotMeasured(f"the reviews could not be read: {error!r}") from None
    raise NotMeasured("there are too many reviews to read")
