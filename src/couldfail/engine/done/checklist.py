"""Finds the checklist in a ticket's Markdown."""

import re

from markdown_it import MarkdownIt

_BOX = re.compile(r"\[[ xX]?\]\s+")
_HEADING = re.compile(r"(?i)acceptance|criteria|done when|definition of done|requirements|checklist")


def items(text: str) -> list[str]:
    """Each item with a box. Failing any, each item of the lists under a heading such as "Acceptance criteria"."""
    boxed, headed, depth, is_under = [], [], 0, False
    tokens = MarkdownIt().parse(re.sub("[\xa0\u2003]", " ", text))
    for opening, token, item in zip(tokens[1:], tokens[2:], tokens, strict=False):
        depth += {"list_item_open": 1, "list_item_close": -1}.get(item.type, 0)
        line = " ".join(token.content.split())
        if token.type == "inline" and item.type == "list_item_open" and opening.type == "paragraph_open":
            boxed += [line[box.end() :]] if (box := _BOX.match(line)) else []
            headed += [line] if is_under else []
        elif opening.type == "inline" and not depth:
            is_under = bool(_HEADING.search(opening.content)) or (is_under and item.type != "heading_open")
    return list(dict.fromkeys(filter(None, boxed or headed)))
