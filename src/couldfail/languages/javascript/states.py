"""What a component's conditions ask about: a passing state, or the same thing as another condition."""

import re
from collections.abc import Iterator
from functools import lru_cache

from couldfail.languages.javascript.dialect import ScriptDialect
from couldfail.languages.trees import Node, Tree

_PASSING_STATE = re.compile(
    r"(?i:error|loading|loaded|pending|fetching|submitting|saving|sending|deleting|updating|creating|processing"
    r"|refreshing|validating|mutating|busy|mounted|hydrated|cancell?ed|abort)|\berr\b"
    r"|\.current\b|\.ok\b|\btypeof\b|\.env\b|\b(ignore|browser|active\)?$)"
)
_SETS = re.compile(r'(?:\bset([A-Z]\w*)\(|\b(\w+)=)(true|"\w+")?')
_HOLDS_STATE = re.compile(r"(ref|shallowRef|reactive|\$state|use(?!Memo)[A-Z]\w*|define\w+|withDefaults)\b")
_WRAPPERS = frozenset({"computed", "$derived", "useMemo", "Boolean"})
_MOST_STEPS = 3  # from a name to the values that it was computed from


def terms(condition: Node) -> list[Node]:
    """The alternatives of a condition that is joined by `||`."""
    condition = condition.unwrapped
    sides = (condition.field("left"), condition.field("right"))
    is_joined = condition.kind == "binary_expression" and condition.word("operator") == "||"
    return [term for side in sides if side for term in terms(side)] if is_joined else [condition]


def is_passing(condition: Node) -> bool:
    """Whether it asks about a state that soon passes, such as an error or a request that is under way."""
    text = condition.plain.replace(".value", "")
    waiting = _waiting_states(condition.tree)
    return bool(_PASSING_STATE.search(text)) or any(re.search(each, text) for each in waiting)


@lru_cache(maxsize=64)
def _waiting_states(tree: Tree) -> set[str]:
    thens = (node for node in tree.all("member_expression") if node.text.endswith(".then"))
    return {pattern for wait in (*tree.all("await_expression"), *thens) for pattern in _set_around(wait)}


def _set_around(wait: Node) -> Iterator[str]:
    """A pattern for each state that a function sets before it waits, and sets again afterwards."""
    function = next((each for each in wait.ancestors if each.kind in ScriptDialect.functions), wait)
    before, after = (
        _SETS.findall(wait.tree.plain(*span).replace(".value", ""))
        for span in ((function.start, wait.start), (wait.end, function.end))
    )
    again = {setter or name for setter, name, _ in after}
    for setter, name, value in before:
        if (setter or name) in again and value:
            yield rf"(?i)\b(is)?{setter or name}\b" + ("" if value == "true" else f"[!=]==?{value}")


def asks_the_same(condition: Node, other: Node) -> bool:
    """Whether each lasting alternative of a condition is about the same values as one of the other's."""
    own, others = ([_subjects(t) for t in terms(each) if not is_passing(t)] for each in (condition, other))
    is_part = all(subjects in others for subjects in own)
    return bool(own) and (is_part or set[str]().union(*own) == set[str]().union(*others))


def definitions(node: Node) -> list[Node]:
    """The expressions from which the names in a node were computed."""
    computed = _computed(node.tree)
    return [computed[name.text] for name in node.below("identifier") if name.text in computed]


@lru_cache(maxsize=64)
def _computed(tree: Tree) -> dict[str, Node]:
    values = {each.word("name"): each.field("value") for each in tree.all("variable_declarator")}
    return {name: value for name, value in values.items() if value and not _HOLDS_STATE.match(value.text)}


def _subjects(node: Node, steps: int = _MOST_STEPS) -> set[str]:
    """The state and the limits that an expression depends on."""
    found = {number.text for number in node.below("number")} - {"0"}
    for name in node.below("identifier"):
        value = _computed(node.tree).get(name.text) if steps else None
        found |= (_subjects(value, steps - 1) if value else None) or {name.text}
    return found - _WRAPPERS
