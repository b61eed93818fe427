"""Markup with code in it, in the terms that JSX, Vue and Svelte share."""

import re
from dataclasses import dataclass, field
from typing import Literal

from couldfail.languages.measuring.dialect import Span
from couldfail.languages.trees import Node, Tree

# text: what is shown. condition: decides whether something is shown. lock: disables a control.
Role = Literal["text", "value", "style", "condition", "lock", "handler"]

_STYLE = re.compile(
    r"(?i)(\w*class(name)?s?|style|transition|in|out|animate)(:.*)?|--.*|sx|css|tw|key|ref|id|(html)?for|variant|size"
    r"|colou?r|width|height|fill|stroke.*|alt|title|placeholder|aria-(label|describ).*|data-test.*"
)
_VALIDATES = re.compile(
    r"(?i)required|disabled|readonly|pattern|(min|max)(length)?|step|accept|action|method"
)
# A component that is more than its looks, even with no code among its props.
_DECIDES = re.compile(
    r"Auth|Guard|Protect|Require|Private|Permission|Signed|^Can$|Provider|Route$|Navigate$|Redirect"
)
_CHOOSES = ("ternary_expression", "binary_expression")
_LITERAL = re.compile(r"-?[\d._]+|true|false|null|undefined")


@dataclass(eq=False)
class Hole:
    """A place in markup that holds code."""

    role: Role
    name: str  # of its attribute, if it has one
    place: Span  # the whole attribute, or the braces
    code: list[Node] = field(default_factory=list)  # one expression, but for Vue's inline handlers
    shows: str = ""  # of a template's condition with no `else`: the markup that depends on it


@dataclass
class Markup:
    holes: list[Hole] = field(default_factory=list)
    branches: list[Node] = field(
        default_factory=list
    )  # each `&&`, `||`, `??` and `?:` that chooses what is shown
    static: list[Span] = field(default_factory=list)  # text, tags and styling, which need no test
    template: "Piece | None" = None  # of a Vue or Svelte file


class Piece(Node):
    """A stretch of markup that counts as a function or a statement, though no grammar has a node for it."""

    def __init__(
        self, tree: Tree, span: Span, name: str = "", body: Node | None = None, hole: Hole | None = None
    ) -> None:
        super().__init__(tree.root.raw, tree)
        self.kind, self.name, self.body, self.hole = "markup_statement", name, body, hole
        self.start, self.end = span
        self.line, self.end_line = (tree.text.count("\n", 0, at) + 1 for at in span)
        self.column = self.start - tree.text.rfind("\n", 0, self.start) - 1

    @property
    def children(self) -> list[Node]:
        return []

    def field(self, name: str) -> Node | None:
        return self.body if name == "body" else None


def role_of_attribute(name: str) -> Role:
    if re.fullmatch(r"on[A-Z:]\S*", name):
        return "handler"
    if name in ("disabled", "isDisabled"):
        return "lock"
    return "style" if _STYLE.fullmatch(name) else "value"


def is_component(tag: str) -> bool:
    return bool(re.search(r"^[A-Z]|[.-]", tag))


def decides(tag: str) -> bool:
    return bool(_DECIDES.search(tag))


def is_behaviour(tag: str, attribute: str) -> bool:
    """Whether an attribute counts as logic even with a fixed value."""
    return decides(tag) or bool(_VALIDATES.fullmatch(attribute))


def has_logic(hole: Hole, tag: str) -> bool:
    """False for fixed text, a slot, and styling that chooses nothing."""
    if not hole.code:
        return False
    code = hole.code[0]
    if hole.role == "style":
        return bool(code.below(*_CHOOSES))
    if code.kind in ("string", "template_string") and "${" not in code.text:
        return is_behaviour(tag, hole.name)
    if _LITERAL.fullmatch(code.text):
        is_a_setting = hole.role != "text" and is_component(tag)
        return hole.role == "condition" or is_a_setting or is_behaviour(tag, hole.name)
    return code.plain not in ("children", "props.children", "children()", "children?.()")


def fixed_text(hole: Hole) -> list[Span]:
    """The strings among which a style chooses."""
    strings = hole.code[0].below("string_fragment") if hole.role == "style" else []
    return [(each.start, each.end) for each in strings if not _is_compared(each)]


def _is_compared(fragment: Node) -> bool:
    holder = fragment.parent.parent if fragment.parent else None
    return bool(holder and "=" in holder.word("operator"))


def arms(node: Node) -> list[Node]:
    """The alternatives of an expression that chooses."""
    if node.kind == "ternary_expression":
        found = [node.field("consequence"), node.field("alternative")]
    else:
        chooses = node.kind == "binary_expression" and node.word("operator") in ("&&", "||", "??")
        found = [node.field("right")] if chooses else []
    return [arm.unwrapped for arm in found if arm]


def branches_of(node: Node) -> list[Node]:
    """An expression if it chooses, and so on for each of its alternatives."""
    found = arms(node)
    return [node, *(inner for arm in found for inner in branches_of(arm))] if found else []


def is_nothing(node: Node) -> bool:
    return node.plain in ("null", "undefined", "false", '""')
