"""Who owns a file, by CODEOWNERS."""

import re
from collections.abc import Callable

from couldfail.change.roles import matches

PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")


def of(path: str, read: Callable[[str], bytes | None]) -> list[str]:
    """The last line that matches decides."""
    data = next((data for place in PLACES if (data := read(place)) is not None), b"")
    owners: list[str] = []
    for line in data.decode("utf-8-sig", "replace").splitlines():
        pattern, *names = re.split(r"(?<!\\)\s+", line.partition(" #")[0].strip())
        if pattern and not pattern.startswith(("#", "[", "^[", "!")) and _matches(pattern, path):
            owners = names
    return owners


def _matches(pattern: str, path: str) -> bool:
    try:
        is_too_deep = pattern.endswith("/*") and path.count("/") > pattern.lstrip("/").count("/")
        return matches([pattern], path) and (not is_too_deep or "**" in pattern)
    except (ValueError, re.error):
        return False
