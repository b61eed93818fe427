"""Lists the statements that may be effects, for `languages.effects` to choose from."""

import re
from collections.abc import Iterator

from couldfail.languages.base import Function, Statement
from couldfail.languages.effects import EffectCandidate
from couldfail.languages.measuring.dialect import Dialect
from couldfail.languages.measuring.outline import Part
from couldfail.languages.trees import Node

_ACTIONS = re.compile(
    r"(call|await|try|update|unary|(augmented_)?assignment)_expression|compound_assignment_expr"
    r"|(method|macro)_invocation|(assignment|inc|dec|send|go)_statement"
)
_ASSIGNED_NAME = re.compile(r"(?:\+\+|--)?([\w$]+)(?:$|,|\+\+|--|[-+*/%|&^?]*=)|[\[{(]")


def steps(function: Function, dialect: Dialect) -> Iterator[EffectCandidate]:
    end = 0
    for statement in function.body:
        part = statement.node
        assert isinstance(part, Part)
        step = _checked_call(statement, part.node) or _dropped(statement, part, function, dialect)
        is_clean_up = step and any(
            a.kind in ("finally_clause", "defer_statement") for a in part.node.ancestors
        )
        if step and not is_clean_up and step.start >= end:
            end = step.end
            yield step


def _dropped(
    statement: Statement, part: Part, function: Function, dialect: Dialect
) -> EffectCandidate | None:
    node = part.node
    action = node.children[0] if node.kind == "expression_statement" and node.children else node
    if not node.kind.endswith("_statement") or not _ACTIONS.fullmatch(action.kind):
        return None
    if any(inner.kind.endswith(("_statement", "_declaration")) for inner in part.inner):
        return None  # the statements of its callback are judged one by one
    code = node.plain.removeprefix("_=")
    if (assigned := _ASSIGNED_NAME.match(code)) and (not assigned[1] or _is_local(assigned[1], function)):
        return None
    text = dialect.switched_off.format(node.text)
    is_bare = node.parent and node.parent.kind not in dialect.containers  # or it would take over an `else`
    return EffectCandidate(statement, code, node.start, node.end, f"{{ {text} }}" if is_bare else text)


def _is_local(name: str, function: Function) -> bool:
    word = rf"(?<![\w$.]){re.escape(name)}(?![\w$])"
    declares = rf"\b(let|var|const)\b[^;\n]*{word}|{word}[\w, ]*:=|[\w>\]] {word} ?[=;:]"
    return bool(
        re.search(word, function.signature) or re.search(declares, function.text.replace("else ", ";"))
    )


def _checked_call(statement: Statement, node: Node) -> EffectCandidate | None:
    """Go's `err := save(x)`, alone or in an `if`. The call stays in dead code, so that its arguments are still used."""
    node = node.field("initializer") or node if node.kind == "if_statement" else node
    names, call = node.word("left"), node.field("right")
    if (
        not re.fullmatch(r"(_,)*err", names)
        or not call
        or [c.kind for c in call.children] != ["call_expression"]
    ):
        return None
    sign = ":=" if node.kind == "short_var_declaration" else "="
    text = (
        f"err {sign} func() (failure error) {{ if false {{ {names[:-3]}failure = {call.text} }}; return }}()"
    )
    return EffectCandidate(statement, call.plain, node.start, node.end, text)
