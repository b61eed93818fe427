"""Writes changed data back into the JSON text that it was read from, and keeps every other byte.

Taking out what was added gives the first text again. Comments stay, even those beside a member that goes.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\]|\\.)*"'
_COMMENT = r"//[^\r\n]*|/\*[\s\S]*?\*/"
_GAP = re.compile(rf"((?:[ \t\r\n]*(?:{_COMMENT}))*)([ \t\r\n]*)")
_LABEL = re.compile(rf"{_STRING}{_GAP.pattern}:{_GAP.pattern}")
_LAST_LINE = re.compile(r"\r?\n[ \t]*\Z")
_DECODER = json.JSONDecoder()


class _Gap(NamedTuple):
    """What is between two tokens."""

    comments: str = ""  # all up to the end of the last comment
    space: str = ""

    @property
    def text(self) -> str:
        return self.comments + self.space


class _Member(NamedTuple):
    before: _Gap
    label: str  # in an object, the key and its colon
    node: "_Node"
    after: _Gap  # before the next comma


class _Node(NamedTuple):
    value: Any  # the very object that is in the data
    text: str
    members: Sequence[_Member] = ()
    closing: _Gap = _Gap()  # before the closing bracket
    has_trailing_comma: bool = False


def _gap(text: str, at: int) -> _Gap:
    found = _GAP.match(text, at)
    return _Gap(*found.groups()) if found else _Gap()


def _scan(text: str, start: int, value: Any) -> _Node:
    """Find the text of `value`, which was parsed from `start`."""
    if not isinstance(value, dict | list):
        return _Node(value, text[start : _DECODER.raw_decode(text, start)[1]])
    members, at = [], start + 1
    for item in value.values() if isinstance(value, dict) else value:
        before = _gap(text, at)
        found = _LABEL.match(text, at + len(before.text)) if isinstance(value, dict) else None
        label = found[0] if found else ""
        node = _scan(text, at := at + len(before.text) + len(label), item)
        members.append(_Member(before, label, node, after := _gap(text, at := at + len(node.text))))
        at += len(after.text) + 1
    if not members or text[at - 1] == ",":
        closing = _gap(text, at)
        return _Node(value, text[start : at + len(closing.text) + 1], members, closing, bool(members))
    closing, members[-1] = members[-1].after, members[-1]._replace(after=_Gap())
    return _Node(value, text[start:at], members, closing)


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key {key!r} is there twice")
        table[key] = value
    return table


def _plain(text: str) -> str:
    """Blank out comments and trailing commas, so that an error still names the right place."""
    for extra in (_COMMENT, r"(?<=[^\s\[{,])\s*,(?=\s*[}\]])"):
        text = re.sub(f"({_STRING})|{extra}", lambda found: found[1] or re.sub(".", " ", found[0]), text)
    return text


class JsonText:
    """Add to or remove from the objects and lists in `data`, then call `rendered`."""

    def __init__(self, text: str, *, allows_comments: bool = False) -> None:
        self._text = text = text if text.strip() else "{}\n"
        plain = _plain(text) if allows_comments else text
        self.data = json.loads(plain, object_pairs_hook=_no_repeats, parse_constant=str)
        self._start = len(_gap(text, 0).text)
        self._root = _scan(text, self._start, self.data)
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._indent = found[1] if (found := re.search(r'\n([ \t]+)"', text)) else "  "
        self._gap = "" if self._root.members and self._root.members[0].label.endswith(":") else " "

    def rendered(self) -> str:
        end = self._start + len(self._root.text)
        return self._text[: self._start] + self._render(self._root, self._newline) + self._text[end:]

    def _render(self, node: _Node, margin: str) -> str:
        """`margin` is the line break and indentation before the node, or empty where it shares a line."""
        if not isinstance(node.value, dict | list) or not (node.value or node.members):
            return node.text
        opening, between, closing = self._spacing(node, margin)
        paired = _paired(node)
        comments, last_comments = self._comments(node, [old for _, _, old in paired if old])
        pieces: list[str] = []
        for number, (key, value, old) in enumerate(paired):
            if old is None:
                space = before = between if pieces else opening
                if "\n" in space and not any(later for _, _, later in paired[number:]):
                    before, last_comments = last_comments + space, ""  # they stay beside their member
                pieces.append(before + self._new(key, value, _margin(space)))
            else:
                space = opening if not pieces else between if old is node.members[0] else old.before.space
                before = self._joined(comments[id(old)], space)
                pieces.append(before + old.label + self._render(old.node, _margin(space)) + old.after.text)
        if not pieces and "\n" in opening:
            closing = _LAST_LINE.sub("", closing)
        comma = "," if pieces and node.has_trailing_comma else ""
        return node.text[0] + ",".join(pieces) + comma + self._joined(last_comments, closing) + node.text[-1]

    def _comments(self, node: _Node, kept: list[_Member]) -> tuple[dict[int, str], str]:
        """The comments before each kept member, by its id, and before the bracket. Others' move on to the next."""
        found, carried = dict.fromkeys(map(id, kept), ""), ""
        for member in node.members:
            carried = self._joined(carried, member.before.comments, is_complete=False)
            if id(member) in found:
                found[id(member)], carried = carried, ""
            else:
                for comment in (*_comments_in(member.label + member.node.text), member.after.comments):
                    carried = self._joined(carried, comment, is_complete=False)
        return found, self._joined(carried, node.closing.comments, is_complete=False)

    def _joined(self, comments: str, following: str, *, is_complete: bool = True) -> str:
        """A comment to the end of its line needs that line ended, unless nothing follows yet."""
        each = re.findall(_COMMENT, comments)
        is_open = each and each[-1].startswith("//") and not re.match(r"[\r\n]", following)
        return comments + self._newline * bool(is_open and (following or is_complete)) + following

    def _spacing(self, node: _Node, margin: str) -> tuple[str, str, str]:
        """The white space before the first member, before a later one, and after the last."""
        if not node.members:
            opening = margin and margin + self._indent
            return opening, opening or self._gap, node.closing.space + margin
        last = node.members[-1].before.space
        between = _margin(last) or (last if node.members[1:] else self._gap)
        return node.members[0].before.space, between, node.closing.space

    def _new(self, key: str | None, value: Any, margin: str) -> str:
        separators = ("," if margin else f",{self._gap}", f":{self._gap}")
        text = json.dumps(
            value, indent=self._indent if margin else None, separators=separators, ensure_ascii=False
        )
        label = "" if key is None else json.dumps(key, ensure_ascii=False) + separators[1]
        return label + text.replace("\n", margin)


def _comments_in(text: str) -> list[str]:
    return [f" {comment}" for comment in re.findall(f"{_STRING}|({_COMMENT})", text) if comment]


def _margin(space: str) -> str:
    return found[0] if (found := _LAST_LINE.search(space)) else ""


def _paired(node: _Node) -> list[tuple[str | None, Any, _Member | None]]:
    """Each key and value that a container has now, with the member that it was read from, if any."""
    unused: dict[tuple[str | None, int], list[_Member]] = {}
    for member in reversed(node.members):
        key = _DECODER.raw_decode(member.label)[0] if member.label else None
        unused.setdefault((key, id(member.node.value)), []).append(member)
    items = node.value.items() if isinstance(node.value, dict) else [(None, item) for item in node.value]
    return [
        (key, value, same.pop() if (same := unused.get((key, id(value)))) else None) for key, value in items
    ]
