"""Finds the `catch` that takes an error thrown on a line."""

from couldfail.languages.trees import Node, parse


def around(data: bytes, line: int) -> int | None:
    """The line of the nearest `catch` clause or `.catch()` call that covers a line."""
    tree = parse(data, "tsx", "typescript", "javascript")
    found = [
        (covered.start, handler.line)
        for node in (tree.all("try_statement", "call_expression") if tree else ())
        for covered, handler in _handled(node)
        if covered.line <= line <= covered.end_line
    ]
    return max(found)[1] if found else None


def _handled(node: Node) -> list[tuple[Node, Node]]:
    if node.kind == "try_statement":
        covered, handler = node.field("body"), node.field("handler")
    elif (member := node.field("function")) and member.word("property") == "catch":
        covered, handler = member.field("object"), member.field("property")
    else:
        return []
    return [(covered, handler)] if covered and handler else []
