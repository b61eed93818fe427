"""Mutants that fix a component's condition one way: for what it shows, what it disables and what it refuses.

Coverage cannot see these go untested, as the other way often has no code of its own.
"""

import re
from collections.abc import Iterator

from couldfail.core.words import clip
from couldfail.languages.javascript import jsx, markup
from couldfail.languages.javascript.markup import Markup
from couldfail.languages.measuring.mutations import TreeEdit
from couldfail.languages.measuring.outline import Part
from couldfail.languages.trees import Node

# Like error branches elsewhere, passing states need no test of their own.
_PASSING_STATE = re.compile(
    r"(?i:error|loading|loaded|pending|fetching|submitting|saving|busy|mounted|hydrated|cancell?ed|abort)|\berr\b"
    r"|\.current\b|\.ok\b|\btypeof\b|\.env\b|\b(ignore|browser|active\)?$)"
)
_HAS_A_VALUE = re.compile(r"(?:!!)?([\w$.?]+?)(?:\??\.length(?:>0|!==?0)?|!==?(?:null|undefined))?")
_LACKS_A_VALUE = re.compile(r"!([\w$.?]+)|[\w$.?]+===?(?:null|undefined|-1)")
_LEAVES = re.compile(r"(return\b|(redirect|notFound|unauthorized|forbidden)\()")


def edits(part: Part) -> Iterator[TreeEdit]:
    for condition, values in _conditions(part, jsx.markup_of(part.node.tree)):
        shown = clip(" ".join(condition.text.split()), 60)
        for value in () if _PASSING_STATE.search(condition.plain) else values:
            if value != condition.text:
                yield TreeEdit(
                    "guard", condition.start, condition.end, value, f"`{shown}` made always {value}"
                )


def _conditions(part: Part, found: Markup) -> Iterator[tuple[Node, tuple[str, ...]]]:
    """Each condition that a statement holds, with the values at which to fix it."""
    for hole in (hole for hole in found.holes if hole.code[0] is part.node):
        if hole.role == "condition":
            yield part.node, _either_way(part.node, hole.shows)
        elif hole.role == "lock" and not re.fullmatch(r"(props\.)?(is)?[dD]isabled", part.node.plain):
            yield part.node, ("false",)
    own = {(node.start, node.end) for node in part.own("ternary_expression", "binary_expression")}
    for branch in (branch for branch in found.branches if (branch.start, branch.end) in own):
        first, *others = arms = markup.arms(branch)
        condition = branch.field("left" if branch.word("operator") == "&&" else "condition")
        if condition and any(arm.kind in jsx.ELEMENTS for arm in arms):
            yield condition, _either_way(condition, first.text if all(map(markup.is_nothing, others)) else "")
    if (found.static or found.template) and (condition := _refusal(part.node, found)):
        yield condition, ("false",)


def _either_way(condition: Node, shows: str) -> tuple[str, ...]:
    """Markup that shows a value only when there is one would be empty without its guard, which no test minds."""
    value = _HAS_A_VALUE.fullmatch(condition.plain)
    shows_it = value and re.search(rf"""(\{{|="|\bin |#each |\()\s*{re.escape(value[1])}(?![\w$])""", shows)
    return ("false",) if shows_it else ("true", "false")


def _refusal(node: Node, found: Markup) -> Node | None:
    """The condition on which an `if` leaves early, unless it only satisfies the types or backs up a disabled control."""
    condition, branch = node.field("condition"), node.field("consequence")
    if node.kind != "if_statement" or not condition or not branch or node.field("alternative"):
        return None
    condition = condition.unwrapped
    steps = branch.children if branch.kind == "statement_block" else [branch]
    if not steps or not _LEAVES.match(steps[-1].code):
        return None
    is_silent = len(steps) == 1 and re.fullmatch(r"return ?(null|undefined)?", steps[0].plain)
    lacks = all(_LACKS_A_VALUE.fullmatch(term) for term in condition.plain.split("||"))
    if is_silent and lacks and "trim" not in _sources(condition):
        return None
    locks = [hole.code[0] for hole in found.holes if hole.role == "lock"]
    is_backup = is_silent and any(_subjects(lock) & _subjects(condition) for lock in locks)
    return None if is_backup else condition


def _subjects(condition: Node) -> set[str]:
    return _sources(condition) - {"value", "length", "props", "trim", "computed", "$derived"}


def _sources(condition: Node) -> set[str]:
    """The names in a condition, and in the values that those were given."""
    names, declared = condition.names, condition.tree.all("variable_declarator")
    return names.union(*(each.names - {"ref", "$state"} for each in declared if each.word("name") in names))
