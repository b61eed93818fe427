"""Who owns a file, by the CODEOWNERS of GitHub or of GitLab."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from couldfail.change.roles import matches
from couldfail.core.text import decode_leniently

Read = Callable[[str], bytes | None]

PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
_HEADING = re.compile(r"(\^)?\[([^\]]+)\](?:\[(\d{1,4})\])?(?=\s|$)")
_TEAM = re.compile(r"@[\w-]+/[\w-][\w.-]*", re.ASCII)


@dataclass
class _Section:
    """GitHub's file is one section. On GitLab each that is not optional must approve."""

    is_optional: bool = False
    approvals: int = 1
    rules: list[tuple[str, list[str]]] = field(default_factory=list)

    def owners(self, path: str) -> list[str]:
        """The last line that matches decides, unless the path is excluded."""
        if any(pattern[0] == "!" and _matches(pattern[1:], path) for pattern, _ in self.rules):
            return []
        return next((names for pattern, names in reversed(self.rules) if _matches(pattern, path)), [])


def _sections(read: Read) -> list[_Section]:
    place, data = next(((place, data) for place in PLACES if (data := read(place)) is not None), ("", b""))
    lines = [re.split(r"(?:^|\s)#", line)[0].strip() for line in decode_leniently(data).splitlines()]
    is_gitlab = place.startswith(".gitlab") or any(map(_HEADING.match, lines))
    sections, name, defaults = {"": _Section()}, "", list[str]()
    for line in filter(None, lines):
        if heading := _HEADING.match(line):
            name, defaults = heading[2].lower(), line[heading.end() :].split()
            section = sections.setdefault(name, _Section(is_optional=True))
            section.is_optional &= bool(heading[1])
            section.approvals = max(section.approvals, int(heading[3] or 1))
            continue
        pattern, *names = re.split(r"(?<!\\)\s+", line)
        if is_gitlab:  # where a path with no leading slash matches at any depth
            sections[name].rules.append((re.sub(r"^(!?+)(?![/*])", r"\1**/", pattern), names or defaults))
        elif pattern[0] != "!":
            sections[name].rules.append((pattern, names))
    return list(sections.values())


def _matches(pattern: str, path: str) -> bool:
    try:
        if pattern.endswith("/*") and matches([f"{pattern}/"], path):  # it names no file of a subfolder
            return False
        return matches([pattern], path)
    except (ValueError, re.error):
        return False


def of(path: str, read: Read) -> list[str]:
    return list(dict.fromkeys(name for section in _sections(read) for name in section.owners(path)))


def handles(names: Iterable[str]) -> set[str]:
    """Names as they are compared: in lower case, and with an `@`."""
    return {name.lower() if "@" in name else f"@{name.lower()}" for name in names}


def agreeing(paths: Iterable[str], read: Read, approvers: Collection[str]) -> set[str]:
    """The owners among the approvers. It is empty unless they are enough for every one of the files."""
    given, agreed = handles(approvers), set[str]()
    sections = _sections(read) if given else []
    for path in paths:
        owning = [(section, handles(names)) for section in sections if (names := section.owners(path))]
        here = given & {name for _, names in owning for name in names}
        if not here or any(
            len(here & names) < min(section.approvals, len(names))
            for section, names in owning
            if not section.is_optional
        ):
            return set()
        agreed |= here
    return agreed


def teams(read: Read, more: str = "") -> list[str]:
    """Every owner of the form `@organisation/team`, and each such name in `more`."""
    named = [name for section in _sections(read) for _, names in section.rules for name in names]
    return sorted({name.lower() for name in (*named, *_TEAM.findall(more)) if _TEAM.fullmatch(name)})
