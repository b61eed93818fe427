"""A program is a few steps that end in one call. It is kept as a tree, so that any part of it can be replaced."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    Path = tuple[int, ...]

LONGEST_LINE = 64  # a step is not folded into the next one past this
_NAME = re.compile("\0([\\w.]*)\1([\\w.]+)\0")  # no literal holds these characters unescaped
_HOISTED = 1000  # the first number for the steps that `with_named_arguments` adds


class Node(NamedTuple):
    """By kind, the label is:

    value: itself. name: a module and a qualified name. step: its number and a name for its result. ref: a step's
    number. form: a template for the items. argument: a Slot; with no item, it is left out. The others have none:
    program, call, list, tuple, set, dict and pair.
    """

    kind: str
    label: Any = None
    items: tuple[Node, ...] = ()

    def with_items(self, items: Any) -> Node:
        return Node(self.kind, self.label, tuple(items))


class Slot(NamedTuple):
    """A parameter, and what is known of the values that it takes."""

    name: str = ""
    is_keyword: bool = False
    is_optional: bool = False
    options: tuple[Node, ...] = ()  # from its default and its type hint
    is_closed: bool = False  # it takes no others
    is_guessed: bool = False  # it was None and has no hint, so the options may be of a wrong type


_NO_SLOT = Slot()


def value(literal: Any) -> Node:
    return Node("value", literal)


def walk(root: Node) -> list[tuple[Path, Node, Slot]]:
    """Every node, outermost first, with its place and the parameter that it is a part of."""
    found: list[tuple[Path, Node, Slot]] = [((), root, root.label if root.kind == "argument" else _NO_SLOT)]
    for path, node, slot in found:
        for index, item in enumerate(node.items):
            found.append(((*path, index), item, item.label if item.kind == "argument" else slot))
    return found


def replaced(node: Node, path: Path, new: Node) -> Node:
    if not path:
        return new
    items = list(node.items)
    items[path[0]] = replaced(items[path[0]], path[1:], new)
    return node.with_items(items)


def refs(node: Node) -> list[int]:
    return [each.label for _, each, _ in walk(node) if each.kind == "ref"]


def with_named_arguments(program: Node) -> Node:
    """Give the last call's containers steps of their own, so that what it does to them can be seen."""
    *steps, last = program.items
    for path, node, slot in walk(last):
        if node.kind in ("list", "dict", "set") and len(path) == 3:
            steps.append(Node("step", (_HOISTED + path[1], slot.name or "items"), (node,)))
            last = replaced(last, path, Node("ref", _HOISTED + path[1]))
    return program.with_items([*steps, last])


def variables(program: Node) -> dict[int, str]:
    names: dict[int, str] = {}
    taken = {each.label[1].partition(".")[0] for _, each, _ in walk(program) if each.kind == "name"}
    taken |= {"self", "list", "set", "str", "len", "sorted", "repr", "type", "sys"}
    for number, stem in (step.label for step in program.items):
        spellings = (stem if n == 1 else f"{stem}{n}" for n in range(1, len(taken) + 2))
        names[number] = next(each for each in spellings if each not in taken)
        taken.add(names[number])
    return names


def source(node: Node, names: dict[int, str]) -> str:
    """Python for an expression, with its imported names still to be `spelled`. KeyError if a step is missing."""
    kind, label, items = node
    if kind == "value":
        return repr(label)
    if kind == "ref":
        return names[label]
    if kind == "name":
        return "\0{}\1{}\0".format(*label)
    if kind == "call":
        return f"{source(items[0], names)}({', '.join(_arguments(items[1:], names))})"
    parts = [source(item, names) for item in items]
    if kind == "form":
        return str(label.format(*parts))
    if kind == "set" and not parts:
        return "set()"
    joined = (": " if kind == "pair" else ", ").join(parts) + "," * (kind == "tuple" and len(parts) == 1)
    return {"list": "[%s]", "tuple": "(%s)", "set": "{%s}", "dict": "{%s}"}.get(kind, "%s") % joined


def _arguments(arguments: tuple[Node, ...], names: dict[int, str]) -> Iterator[str]:
    has_gap = False
    for argument in arguments:
        has_gap |= not argument.items
        if argument.items:
            keyword = f"{argument.label.name}=" if has_gap or argument.label.is_keyword else ""
            yield keyword + source(argument.items[0], names)


def spelled(text: str, spell: Callable[[str, str], str] = lambda module, name: name) -> str:
    return _NAME.sub(lambda found: spell(found[1], found[2]), text)


def imported(text: str) -> list[tuple[str, str]]:
    """The module and the top-level name of each thing that a text needs. With no module, the name is one."""
    found = {(module, name.partition(".")[0]) for module, name in _NAME.findall(text)}
    return sorted(each for each in found if each[0] != "builtins")


def import_line(module: str, name: str) -> str:
    return f"from {module} import {name}" if module else f"import {name}"


def readable(program: Node, number: int, template: str) -> list[str]:
    """The lines that lead to one observation of a step's result. The last is an expression."""
    names = variables(program)
    steps = [*program.items, Node("step", (None, ""), (Node("form", template, (Node("ref", number),)),))]
    for index in reversed(range(len(steps) - 1)):
        own, following = steps[index].label[0], steps[index + 1]
        places = [path for path, node, _ in walk(following) if node[:2] == ("ref", own)]
        if places and sum(refs(step).count(own) for step in steps) == 1:
            folded = replaced(following, places[0], steps[index].items[0])
            if len(spelled(source(folded, names))) <= LONGEST_LINE or (
                following is steps[-1] and template == "{}"
            ):
                steps[index : index + 2] = [folded]
    used = {each for step in steps for each in refs(step)}
    return [(f"{names[s.label[0]]} = " if s.label[0] in used else "") + source(s, names) for s in steps]


def dumps(node: Node) -> str:
    return repr(node)


def loads(text: str) -> Node:
    """Only for what `dumps` wrote, and only in the sandbox."""
    node: Node = eval(text, {"Node": Node, "Slot": Slot})
    return node
