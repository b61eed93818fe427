"""GitHub's REST API, for the repository that the job is for."""

import json
import os
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from couldfail.core import limits

_PAGE = 100
_MOST_PAGES = 30
_SECONDS = 30
FAILURES = (
    AttributeError,
    KeyError,
    OSError,
    TypeError,
    ValueError,
)  # of a request, or of reading its answer


@dataclass(frozen=True)
class GitHub:
    """A path starts at the repository, unless it starts with a slash."""

    token: str

    def download(self, path: str, method: str = "GET", body: object = None) -> bytes:
        home = "" if path.startswith("/") else f"/repos/{os.environ['GITHUB_REPOSITORY']}/"
        asked = urllib.request.Request(
            f"{os.environ.get('GITHUB_API_URL', 'https://api.github.com')}{home}{path}",
            None if body is None else json.dumps(body).encode(),
            {"Content-Type": "application/json"} if body is not None else {},
            method=method,
        )
        asked.add_unredirected_header("Authorization", f"Bearer {self.token}")
        with urllib.request.urlopen(asked, timeout=_SECONDS) as answer:
            return bytes(answer.read(limits.ANSWER_BYTES))

    def get(self, path: str) -> Any:
        return json.loads(self.download(path))

    def listed(self, path: str) -> Iterator[Any]:
        for page in range(1, _MOST_PAGES + 1):
            items = self.get(f"{path}{'&' if '?' in path else '?'}per_page={_PAGE}&page={page}")
            yield from items
            if len(items) < _PAGE:
                return
        raise ValueError(f"there are more than {_PAGE * _MOST_PAGES}")
