"""Writes changed data back into the JSON text that it was read from, and keeps every other byte.

Taking out what was added gives the first text again.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

_SPACE = re.compile(r"[ \t\r\n]*")
_LABEL = re.compile(r'"(?:[^"\\]|\\.)*"\s*:\s*')
_LAST_LINE = re.compile(r"\r?\n[ \t]*\Z")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    before: str  # white space
    label: str  # in an object, the key and its colon
    node: "_Node"
    after: str  # white space before the next comma


@dataclass
class _Node:
    value: Any  # the very object that is in the data
    text: str
    members: list[_Member] = field(default_factory=list)
    closing: str = ""  # white space before the closing bracket


def _space(text: str, at: int) -> str:
    found = _SPACE.match(text, at)
    return found[0] if found else ""


def _scan(text: str, start: int, value: Any) -> _Node:
    """Find the text of `value`, which was parsed from `start`."""
    if not isinstance(value, dict | list):
        return _Node(value, text[start : _DECODER.raw_decode(text, start)[1]])
    members, at = [], start + 1
    for item in value.values() if isinstance(value, dict) else value:
        before = _space(text, at)
        found = _LABEL.match(text, at + len(before)) if isinstance(value, dict) else None
        label = found[0] if found else ""
        node = _scan(text, at := at + len(before) + len(label), item)
        members.append(_Member(before, label, node, after := _space(text, at := at + len(node.text))))
        at += len(after) + 1
    if not members:
        closing = _space(text, at)
        return _Node(value, text[start : at + len(closing) + 1], [], closing)
    closing, members[-1] = members[-1].after, members[-1]._replace(after="")
    return _Node(value, text[start:at], members, closing)


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key {key!r} is there twice")
        table[key] = value
    return table


class JsonText:
    """Add to or remove from the objects and lists in `data`, then call `rendered`."""

    def __init__(self, text: str) -> None:
        self._text = text = text if text.strip() else "{}\n"
        self.data = json.loads(text, object_pairs_hook=_no_repeats, parse_constant=str)
        self._start = len(_space(text, 0))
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
        pieces: list[str] = []
        for key, value, old in _paired(node):
            if old is None:
                before = between if pieces else opening
                pieces.append(before + self._new(key, value, _margin(before)))
            else:
                before = opening if not pieces else between if old is node.members[0] else old.before
                pieces.append(before + old.label + self._render(old.node, _margin(before)) + old.after)
        if not pieces and "\n" in opening:
            closing = _LAST_LINE.sub("", closing)
        return node.text[0] + ",".join(pieces) + closing + node.text[-1]

    def _spacing(self, node: _Node, margin: str) -> tuple[str, str, str]:
        """The white space before the first member, before a later one, and after the last."""
        if not node.members:
            opening = margin and margin + self._indent
            return opening, opening or self._gap, node.closing + margin
        last = node.members[-1].before
        between = _margin(last) or (last if node.members[1:] else self._gap)
        return node.members[0].before, between, node.closing

    def _new(self, key: str | None, value: Any, margin: str) -> str:
        separators = ("," if margin else f",{self._gap}", f":{self._gap}")
        text = json.dumps(
            value, indent=self._indent if margin else None, separators=separators, ensure_ascii=False
        )
        label = "" if key is None else json.dumps(key, ensure_ascii=False) + separators[1]
        return label + text.replace("\n", margin)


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
