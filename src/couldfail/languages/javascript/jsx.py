"""Tells the code in JSX from its plain markup."""

from functools import lru_cache

from couldfail.languages.javascript import markup
from couldfail.languages.javascript.markup import Hole, Markup
from couldfail.languages.javascript.templates import ComponentTree
from couldfail.languages.trees import Node, Tree

ELEMENTS = ("jsx_element", "jsx_self_closing_element")


@lru_cache(maxsize=64)
def markup_of(tree: Tree) -> Markup:
    if isinstance(tree, ComponentTree):
        return tree.markup
    found = Markup()
    if tree.grammar == "typescript" or not tree.all(*ELEMENTS):
        return found
    choices = tree.all("ternary_expression", "binary_expression")
    found.branches = [node for node in choices if any(arm.kind in ELEMENTS for arm in markup.arms(node))]
    for element in tree.all(*ELEMENTS):
        _read_element(element, found)
    texts = (
        branch for hole in found.holes if hole.role == "text" for branch in markup.branches_of(hole.code[0])
    )
    found.branches = list({(node.start, node.end): node for node in (*found.branches, *texts)}.values())
    return found


def _read_element(element: Node, found: Markup) -> None:
    """Everything in an element is static, but for the parts that this keeps."""
    opening = element.field("open_tag") or element
    name, tag = opening.field("name"), opening.word("name")
    kept = [child for child in element.children if child.kind in ELEMENTS]
    is_chosen = markup.is_component(tag) and any(branch.contains(element) for branch in found.branches)
    if name and (is_chosen or markup.decides(tag)):
        kept.append(name)
    kept += [each for each in opening.children if each.kind == "jsx_attribute" and _is_kept(each, tag, found)]
    for braces in opening.children + (element.children if opening is not element else []):
        if braces.kind == "jsx_expression":
            hole = Hole("text", "", (braces.start, braces.end), [code.unwrapped for code in braces.children])
            if markup.has_logic(hole, tag):
                found.holes += [hole] if hole.code[0].kind != "spread_element" else []
                kept += hole.code
    whole = element
    while whole.parent and whole.parent.kind == "parenthesized_expression":
        whole = whole.parent
    edges = [whole.start, *sorted(edge for node in kept for edge in (node.start, node.end)), whole.end]
    found.static += zip(edges[::2], edges[1::2], strict=True)


def _is_kept(attribute: Node, tag: str, found: Markup) -> bool:
    """Whether an attribute is logic. One that holds code is added to the holes."""
    name, value = attribute.children[0].text, attribute.children[-1]
    if value.kind != "jsx_expression":
        return markup.is_behaviour(tag, name)
    is_an_action = name == "formAction" or (name, tag) == ("action", "form")
    role = "handler" if is_an_action else markup.role_of_attribute(name)
    hole = Hole(role, name, (attribute.start, attribute.end), [code.unwrapped for code in value.children])
    if not markup.has_logic(hole, tag):
        return False
    found.holes.append(hole)
    found.static += markup.fixed_text(hole)
    return True
