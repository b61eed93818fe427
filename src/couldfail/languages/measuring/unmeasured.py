"""Finds the code that tests need not run: generated, excluded by a comment, or meant for another platform."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from couldfail.languages.base import Function, Pragma
from couldfail.languages.platforms import SYSTEMS
from couldfail.languages.trees import Node, Tree

_HEAD = 600  # characters
_GENERATED = re.compile(r"(?im)^.*(@generated|do not edit|(auto-?)?generated (by|from|file|code))(?s:.*)")
_IGNORE = re.compile(r"(?:istanbul|[cv]8) ignore(?: (\w+))?(?: (\d{1,6}))?|coverage[:-] ?(?:ignore|off)")
_NEXT_LINE = re.compile(r"\s*.*")
_NOT_UNDER_TEST = re.compile(r"\(?(require\.main===?module|import\.meta\.(main|hot|url==))")
_PLATFORM = re.compile(r"\(?(?:runtime\.GOOS|process\.platform)(?:([!=])==?\"(\w+)\"\)?$)?")


class Region(NamedTuple):
    """The characters that one comment excludes."""

    line: int  # the comment's
    start: int
    end: int


def generated_header(tree: Tree) -> str:
    if not _GENERATED.search(tree.text[:_HEAD]):
        return ""
    comments = (comment.text for comment in tree.all(*tree.comment_kinds) if comment.start < _HEAD)
    found = _GENERATED.search("\n".join(comments))
    return found[0] if found else ""


def regions(tree: Tree) -> Iterator[Region]:
    comments = tree.all(*tree.comment_kinds) if _IGNORE.search(tree.text) else []
    marks = [(comment, found) for comment in comments if (found := _IGNORE.search(comment.text))]
    for comment, found in marks:
        start = end = comment.end
        if found[1] == "file":
            start, end = 0, len(tree.text)
        elif found[1] == "start":
            stops = (other.start for other, word in marks if word[1] == "stop" and other.start > start)
            end = next(stops, len(tree.text))
        elif found[1] != "stop":
            for _ in range(int(found[2] or 1)):
                end = line.end() if (line := _NEXT_LINE.match(tree.code, end)) else end
        if end > start:
            yield Region(comment.line, start, end)


def pragma(tree: Tree, region: Region, functions: Sequence[Function]) -> Pragma:
    place, code = "", tree.plain(region.start, region.end)
    for function in functions:  # outermost first
        node = function.node
        assert isinstance(node, Node)
        if region.start <= node.start < region.end:
            return Pragma(region.line, f"def {function.name}", node.word("body"))
        if node.start <= region.start < node.end:
            place = function.name
    return Pragma(region.line, place, code)


def is_decided_by_environment(node: Node) -> bool:
    """Whether this is an `if` on the platform, or on being run as a script."""
    condition = node.word("condition") if node.kind == "if_statement" else ""
    if "||" in condition:
        return all(_PLATFORM.match(part) or _NOT_UNDER_TEST.match(part) for part in condition.split("||"))
    return bool(_PLATFORM.match(condition) or _NOT_UNDER_TEST.match(condition))


def live_branch(node: Node) -> Node | None:
    """The branch of such an `if` that is certain to be the one that tests take."""
    condition = node.word("condition")
    if _NOT_UNDER_TEST.match(condition):
        return node.field("alternative")
    if not (found := _PLATFORM.match(condition)) or not found[1]:
        return None
    holds = {(system == found[2]) == (found[1] == "=") for system in SYSTEMS}
    return node.field("consequence" if True in holds else "alternative") if len(holds) == 1 else None
