"""The shape of a shell script, as far as its exit status depends on it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Context = Literal[
    "pipeline", "and", "or", "negated", "background", "subshell", "condition", "branch", "loop",
    "function", "substitution", "nested",
]  # fmt: skip


class Options(NamedTuple):
    errexit: bool = False
    pipefail: bool = False

    def after(self, flags: list[str] | tuple[str, ...]) -> Options:
        """With the arguments of `set`, or of a shell, applied."""
        errexit, pipefail = self
        for flag, following in zip(flags, [*flags[1:], ""], strict=False):
            if flag == "--":
                break
            if flag[:1] in ("-", "+") and flag[1:].isalpha():
                named = following if "o" in flag else ""
                errexit = flag[0] == "-" if "e" in flag or named == "errexit" else errexit
                pipefail = flag[0] == "-" if named == "pipefail" else pipefail
        return Options(errexit, pipefail)


class Redirect(NamedTuple):
    operator: str  # with its descriptor: `>`, `2>&`, `<<`
    target: str
    body: str | None = None  # of a heredoc or a here-string


@dataclass(eq=False)
class Command:
    """A simple command. Words lose their quotes; an expansion of unknown value stays as written."""

    argv: tuple[str, ...]  # empty for a bare assignment
    line: int
    text: str
    env: dict[str, str] = field(default_factory=dict)
    redirects: list[Redirect] = field(default_factory=list)
    context: frozenset[Context] = frozenset()
    options: Options = field(default_factory=Options)  # as the lines above it leave them
    substitutions: list[Node] = field(default_factory=list, repr=False)
    inner: Nested | None = field(default=None, repr=False)


@dataclass(eq=False)
class Nested:
    """The script that a command hands to another shell."""

    body: Node
    options: Options | None  # None: `eval`, which keeps the caller's


@dataclass(eq=False)
class Pipeline:
    parts: list[Node]
    negated: bool = False

    @property
    def context(self) -> tuple[Context, ...]:
        """The context that it gives each of its parts."""
        piped: tuple[Context, ...] = ("pipeline",) if len(self.parts) > 1 else ()
        return (*piped, "negated") if self.negated else piped


@dataclass(eq=False)
class Chain:
    """`left && right`, or `left || right`."""

    left: Node
    operator: str
    right: Node


@dataclass(eq=False)
class Block:
    items: list[Node]
    kind: Literal["group", "subshell", "background"] = "group"


@dataclass(eq=False)
class If:
    condition: Node
    then: Node
    otherwise: Node | None


@dataclass(eq=False)
class Loop:
    body: Node
    condition: Node | None = None
    until: bool = False
    variable: str = ""
    words: tuple[str, ...] = ()


@dataclass(eq=False)
class Case:
    subject: str
    arms: list[tuple[list[str], Node]]


@dataclass(eq=False)
class FunctionDefinition:
    name: str
    body: Node


Node = Command | Pipeline | Chain | Block | If | Loop | Case | FunctionDefinition


def parts_of(node: Node) -> Sequence[tuple[Node, tuple[Context, ...]]]:
    """A node's children, each with the context that the node gives it."""
    match node:
        case Command():
            parts: list[tuple[Node, tuple[Context, ...]]] = [
                (part, ("substitution",)) for part in node.substitutions
            ]
            return [*parts, (node.inner.body, ("nested",))] if node.inner else parts
        case Pipeline():
            return [(part, node.context) for part in node.parts]
        case Chain():
            return [(part, ("and" if node.operator == "&&" else "or",)) for part in (node.left, node.right)]
        case Block():
            return [(item, () if node.kind == "group" else (node.kind,)) for item in node.items]
        case If():
            branches = [node.then, *([node.otherwise] if node.otherwise else [])]
            return [(node.condition, ("condition",)), *((branch, ("branch",)) for branch in branches)]
        case Loop():
            body: tuple[Node, tuple[Context, ...]] = (node.body, ("loop",))
            return [(node.condition, ("loop", "condition")), body] if node.condition else [body]
        case Case():
            return [(arm, ("branch",)) for _, arm in node.arms]
        case FunctionDefinition():
            return [(node.body, ("function",))]
