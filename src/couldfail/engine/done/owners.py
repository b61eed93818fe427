"""Who owns a file, by CODEOWNERS."""

import re
from collections.abc import Callable, Iterator

from couldfail.change.roles import matches
from couldfail.core.text import decode_leniently

PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")


def _lines(read: Callable[[str], bytes | None]) -> Iterator[tuple[str, list[str]]]:
    data = next((data for place in PLACES if (data := read(place)) is not None), b"")
    for line in decode_leniently(data).splitlines():
        pattern, *names = re.split(r"(?<!\\)\s+", re.split(r"\s#", line)[0].strip())
        if pattern and not pattern.startswith(("#", "[", "^[", "!")):
            yield pattern, names


def of(path: str, read: Callable[[str], bytes | None]) -> list[str]:
    """The last line that matches decides."""
    return next((names for pattern, names in reversed(list(_lines(read))) if _matches(pattern, path)), [])


def teams(read: Callable[[str], bytes | None]) -> list[str]:
    """Every owner of the form `@organisation/team`."""
    named = (name.lower() for _, names in _lines(read) for name in names)
    return sorted({name for name in named if re.fullmatch(r"@[\w-]+/[\w-][\w.-]*", name, re.ASCII)})


def _matches(pattern: str, path: str) -> bool:
    try:
        is_too_deep = pattern.endswith("/*") and path.count("/") > pattern.lstrip("/").count("/")
        return matches([pattern], path) and (not is_too_deep or "**" in pattern)
    except (ValueError, re.error):
        return False
