"""Tickets: the file that holds each one's criteria, and which of them a change names."""

import re
from collections.abc import Collection, Iterable

from couldfail.core.errors import UserError
from couldfail.core.options import PullRequest
from couldfail.core.words import some

FOLDER = ".couldfail/done"
_ID = r"\w[\w.-]{0,79}"
_FILE = re.compile(rf"{re.escape(FOLDER)}/(?!README\.md$)({_ID})\.(?:toml|md)")
# A pull request's template, quotations and pasted logs name tickets that are not its own.
_ASIDES = re.compile(r"(?ms)<!--.*?(-->|\Z)|<blockquote>.*?(</blockquote>|\Z)|^```.*?(^```|\Z)|^>[^\n]*")
_CLAIMS = r"clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?|completes?|tickets?|issues?"
_REFERS = (
    r"see|related|relates|follow[- ]?ups?|follows|blocke[dr]|(?:un)?blocks|depends|part of|refs?|references?"
    r"|after|before|like|unlike|until|since|not|towards|reverts?|prepares?|left (?:for|to)|out of scope"
)
_CUE = re.compile(rf"(?i)\b(?:(?P<claims>{_CLAIMS})|{_REFERS})\b")
_SENTENCE_END = re.compile(r"[.;!?]\s|\n(?!\s*[-*] )")  # a list goes with the line above it


def of(path: str) -> str | None:
    """The ticket whose criteria a file holds."""
    return found[1] if (found := _FILE.fullmatch(path)) else None


def file_for(ticket: str, paths: Iterable[str]) -> str | None:
    return next((path for path in sorted(paths) if (of(path) or "").lower() == _plain(ticket).lower()), None)


def new_file(ticket: str) -> str:
    if not re.fullmatch(_ID, _plain(ticket)):
        raise UserError(
            "bad-ticket", f"a ticket's id holds only letters, digits, dots and dashes, unlike {ticket!r}"
        )
    return f"{FOLDER}/{_plain(ticket)}.toml"


def _plain(ticket: str) -> str:
    return ticket.strip().removeprefix("#")


def named(paths: Collection[str], given: Iterable[str], request: PullRequest) -> list[str]:
    """The files of the tickets that are given, or that a pull request's branch or text names."""
    files = {path: ticket for path in sorted(paths) if (ticket := of(path))}
    wanted = set()
    for ticket in given:
        if not file_for(ticket, files):
            others = f"there are {some(list(files.values()), 8)}" if files else "there is none"
            raise UserError(
                "no-ticket",
                f"{FOLDER} has no file for the ticket {ticket!r} ({others}); `couldfail done init --ticket ID` writes one",
            )
        wanted.add(_plain(ticket).lower())
    ids = {ticket.lower() for ticket in files.values()}
    wanted |= _in_branch(request.branch.lower(), ids)
    wanted |= _in_text(request.title.lower(), ids, is_title=True)
    wanted |= _in_text(_ASIDES.sub("\n", request.body.lower().replace("\r", "")), ids, is_title=False)
    return [path for path, ticket in files.items() if ticket.lower() in wanted]


def _mentions(text: str, ids: set[str]) -> Iterable[re.Match[str]]:
    """Each whole id in a text: `eng-1` is not in `eng-12`, nor `42` in `1.42.0`. The longest wins."""
    if not ids:
        return ()
    choices = "|".join(map(re.escape, sorted(ids, key=len, reverse=True)))
    return re.finditer(rf"(?<![^\W_])(?<!\d\.)(?:{choices})(?![^\W_])(?!\.\d)", text)


def _is_distinctive(ticket: str) -> bool:
    """An id such as `eng-12` means nothing else. A bare number or a word may."""
    return bool(re.search(r"[^\W\d_]", ticket) and re.search(r"\d", ticket))


def _in_branch(branch: str, ids: set[str]) -> set[str]:
    leads = re.compile(r"(^|/)((issues?|gh|ticket|fix|bug|feat|feature)[-_]?)?#?$")
    return {
        found[0]
        for found in _mentions(branch, ids)
        if _is_distinctive(found[0]) or leads.search(branch[: found.start()])
    }


def _in_text(text: str, ids: set[str], *, is_title: bool) -> set[str]:
    found = set()
    for mention in _mentions(text, ids):
        before = _SENTENCE_END.split(text[max(mention.start() - 300, 0) : mention.start()])[-1]
        cues = list(_CUE.finditer(before))
        if any(not cue["claims"] for cue in cues[-2:]) and not _is_claimed_anew(before, cues):
            continue
        is_claimed = re.search(
            rf"\b({_CLAIMS})\b[:*\s]*([#\w.-]+(,| and|, and) +)*(#|gh-|\[|`|\S+/issues/)?$", before
        )
        is_marked = is_title and before.endswith(("#", "["))
        if _is_distinctive(mention[0]) or is_marked or (is_claimed and not _is_prose(before, mention)):
            found.add(mention[0])
    return found


def _is_claimed_anew(before: str, cues: list[re.Match[str]]) -> bool:
    """As in "follows A-1, and closes A-2", but not in "does not close A-2" or "related issue: A-2"."""
    return bool(cues[-1]["claims"]) and bool(
        re.search(r",|\b(and|but)\b", before[cues[-2].end() : cues[-1].start()])
    )


def _is_prose(before: str, mention: re.Match[str]) -> bool:
    """As in "fixes 3 typos" and "fix search results", where more words follow an unmarked id."""
    return before[-1].isspace() and bool(re.match(r"[ -]+(?!and\b)\w", mention.string[mention.end() :]))
