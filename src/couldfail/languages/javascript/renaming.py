"""Implements `languages.renaming.Renaming` for JavaScript and TypeScript."""

import re
from collections.abc import Iterator, Sequence

from couldfail.languages import trees
from couldfail.languages.renaming import Defined, Import, Imported
from couldfail.languages.trees import Node, Tree

_GRAMMARS = ("tsx", "typescript", "javascript")
_WITH_A_BODY = (
    "function_declaration",
    "generator_function_declaration",
    "class_declaration",
    "method_definition",
)
_FIELDS = (
    *("pair", "pair_pattern", "shorthand_property_identifier", "shorthand_property_identifier_pattern"),
    *("public_field_definition", "property_signature", "enum_assignment", "enum_declaration"),
)
_IMPORT = re.compile(r'import ?(?!type\b)(?P<names>[^"]*?) ?from"(?P<module>[^"]+)"')
_REQUIRE = re.compile(r'(?:const|let|var) ?(?P<names>[^"=]*)=require\("(?P<module>[^"]+)"\)')


def defined(data: bytes) -> list[Defined]:
    tree = trees.parse(data, *_GRAMMARS)
    return [each for each in _defined(tree) if each.name] if tree else []


def _defined(tree: Tree) -> Iterator[Defined]:
    for node in tree.all(*_WITH_A_BODY):
        yield Defined(node.word("name"), node.text, node.kind != "method_definition" and _is_top_level(node))
    for node in tree.all("variable_declarator"):
        if _is_top_level(node) and "require(" not in node.code:
            yield Defined(
                node.word("name"), node.text if re.search(r"=>|\bfunction\b", node.code) else "", True
            )
    required = [
        node
        for node in tree.all("variable_declarator")
        if node.code.endswith('")') and "require(" in node.code
    ]
    for node in tree.all(*_FIELDS):
        if not any(declarator.contains(node) for declarator in required):
            yield Defined(node.word("key") or node.word("name") or node.text)
    for body in tree.all("enum_body"):
        yield from (Defined(member.text) for member in body.children if member.kind == "property_identifier")
    # An options object has no declaration: its keys are those that are read from a parameter.
    lists = tree.all("formal_parameters")
    holders = {"this", "exports", *(name for parameters in lists for name in parameters.names)}
    for node in tree.all("member_expression"):
        is_called = tree.code.startswith("(", node.end)
        if not is_called and node.word("object").removeprefix("module.") in holders:
            yield Defined(node.word("property"), is_top_level=node.word("object").endswith("exports"))


def _is_top_level(node: Node) -> bool:
    return not any(outer.kind() == "statement_block" for outer in node.raw.ancestors())


def imports(data: bytes) -> list[Import]:
    tree, found = trees.parse(data, *_GRAMMARS), []
    for node in tree.root.children if tree else ():
        if node.kind == "expression_statement":
            continue  # a suite of tests, which is long
        if statement := _IMPORT.fullmatch(node.plain) or _REQUIRE.fullmatch(node.plain):
            found.append(
                Import((node.start, node.end), list(_imported(statement["module"], statement["names"])))
            )
    return found


def _imported(module: str, clause: str) -> Iterator[Imported]:
    outside, _, listed = clause.partition("{")
    for whole in filter(None, outside.split(",")):
        yield Imported(module, "", whole)  # with its `* as`, if it has one
    for item in filter(None, listed.removesuffix("}").split(",")):
        name, _, local = item.replace(" as ", ":").partition(":")
        yield Imported(module, name, local or name)


def written(names: Sequence[Imported], like: str) -> str:
    is_a_module = like.startswith("import")

    def statement(module: str, name: str, local: str) -> str:
        alias = "" if local == name else f"{' as' if is_a_module else ':'} {local}"
        clause = f"{{ {name}{alias} }}" if name else local
        return (
            f'import {clause} from "{module}"; ' if is_a_module else f'const {clause} = require("{module}"); '
        )

    return "".join(statement(*each) for each in names)


def stand_ins(names: Sequence[str]) -> tuple[str, str]:
    """Nothing is needed, as a name is looked up only when the code that uses it runs."""
    return "", ""
