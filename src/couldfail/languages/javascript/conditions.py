"""Mutants that fix a component's condition one way: for what it shows, what it disables and what it refuses.

Coverage cannot see these go untested, as the other way often has no code of its own.
"""

import re
from collections.abc import Iterator

from couldfail.core.words import clip
from couldfail.languages.javascript import jsx, markup, states
from couldfail.languages.javascript.markup import Markup
from couldfail.languages.measuring.mutations import TreeEdit
from couldfail.languages.measuring.outline import Part
from couldfail.languages.trees import Node

_HAS_A_VALUE = re.compile(r"(?:!!)?([\w$.?]+?)(?:\??\.length(?:>0|!==?0)?|!==?(?:null|undefined))?")
_LACKS_A_VALUE = re.compile(r"!([\w$.?]+)|[\w$.?]+===?(?:null|undefined|-1)")
_IS_PASSED_ON = re.compile(r"(props\.)?(is)?[dD]isabled")
_LEAVES = re.compile(r"(return\b|(redirect|notFound|unauthorized|forbidden)\()")


def edits(part: Part) -> Iterator[TreeEdit]:
    """Like error branches elsewhere, passing states need no test of their own."""
    found = jsx.markup_of(part.node.tree)
    if any(lock is part.node for lock in _locks(found)):
        yield from _unlocked(part.node)
    for condition, values in _conditions(part, found):
        for value in () if states.is_passing(condition) else values:
            if value != condition.text:
                yield _fixed(condition, value)


def _fixed(condition: Node, value: str) -> TreeEdit:
    shown = clip(" ".join(condition.text.split()), 60)
    return TreeEdit("guard", condition.start, condition.end, value, f"`{shown}` made always {value}")


def _locks(found: Markup) -> list[Node]:
    return [hole.code[0] for hole in found.holes if hole.role == "lock"]


def _unlocked(lock: Node) -> Iterator[TreeEdit]:
    """Enable a control. Each `if` that backs it up gives way too, so that a test of either one counts."""
    if lock.text == "false" or all(
        _IS_PASSED_ON.fullmatch(term.plain) or states.is_passing(term) for term in states.terms(lock)
    ):
        return
    edit, text = _fixed(lock, "false"), lock.tree.text
    for node in sorted(lock.tree.all("if_statement"), key=lambda node: abs(node.start - lock.start)):
        condition, steps = _one_way(node)
        if condition and states.asks_the_same(condition, lock):
            value = "false" if _LEAVES.match(steps[-1].code) else "true"
            if condition.end <= edit.start:
                edit = edit._replace(
                    start=condition.start, text=value + text[condition.end : edit.start] + edit.text
                )
            elif edit.end <= condition.start:
                edit = edit._replace(
                    end=condition.end, text=edit.text + text[edit.end : condition.start] + value
                )
    yield edit


def _conditions(part: Part, found: Markup) -> Iterator[tuple[Node, tuple[str, ...]]]:
    """Each condition that a statement holds, with the values at which to fix it."""
    for hole in found.holes:
        if hole.code[0] is part.node and hole.role == "condition":
            yield part.node, _either_way(part.node, hole.shows)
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


def _one_way(node: Node) -> tuple[Node | None, list[Node]]:
    """The condition and the statements of an `if` that has no `else`."""
    condition, branch = node.field("condition"), node.field("consequence")
    if node.kind != "if_statement" or not condition or not branch or node.field("alternative"):
        return None, []
    steps = branch.children if branch.kind == "statement_block" else [branch]
    return condition.unwrapped if steps else None, steps


def _refusal(node: Node, found: Markup) -> Node | None:
    """The condition on which an `if` leaves early, unless it only satisfies the types or backs up a disabled control."""
    condition, steps = _one_way(node)
    if not condition or not _LEAVES.match(steps[-1].code):
        return None
    is_silent = len(steps) == 1 and re.fullmatch(r"return ?(null|undefined)?", steps[0].plain)
    lacks = all(_LACKS_A_VALUE.fullmatch(term.plain) for term in states.terms(condition))
    if (
        is_silent
        and lacks
        and not any("trim" in each.names for each in (condition, *states.definitions(condition)))
    ):
        return None
    is_backup = is_silent and any(states.asks_the_same(condition, lock) for lock in _locks(found))
    return None if is_backup else condition
