"""Reads the imports and exports of ES modules and CommonJS."""

import re
from collections.abc import Iterator

from couldfail.languages.names import DEFAULT_EXPORT, EVERY_NAME, WHOLE_MODULE, Import
from couldfail.languages.trees import Node, Tree


def imports(tree: Tree) -> Iterator[Import]:
    for statement in tree.all("import_statement", "export_statement"):
        if source := statement.field("source"):
            yield from _declared(statement, source.text[1:-1])
    for call in tree.all("call_expression"):
        if call.text.startswith(("require(", "import(")) and call.word("function") in ("require", "import"):
            yield from _loaded(call, "".join(each.text[1:-1] for each in call.arguments[:1]))


def _declared(statement: Node, module: str) -> Iterator[Import]:
    is_export = statement.kind == "export_statement"
    found = [
        Import(module, each.word("name"), each.word("alias") or each.word("name"), is_export)
        for each in statement.below("import_specifier", "export_specifier")
    ]
    for clause in statement.below("import_clause", "namespace_import"):
        name = DEFAULT_EXPORT if clause.kind == "import_clause" else WHOLE_MODULE
        bound = (each.text for each in clause.children if each.kind == "identifier")
        found += [Import(module, name, local, is_text=module.endswith("?raw")) for local in bound]
    yield from found or [Import(module, EVERY_NAME if is_export else WHOLE_MODULE, "", is_export)]


def _loaded(call: Node, module: str) -> Iterator[Import]:
    """A `require` or an `import()`. One whose result goes anywhere but into a variable binds no name."""
    holder = next((each for each in call.ancestors if each.kind != "await_expression"), None)
    target = holder.field("name") if holder and holder.kind == "variable_declarator" else None
    if target and target.kind == "object_pattern":
        for each in target.children:
            yield Import(module, each.word("key") or each.text, each.word("value") or each.text)
    else:
        yield Import(module, WHOLE_MODULE, target.text if target else "")


def exported_names(tree: Tree) -> dict[str, str]:
    """For each name that a module exports, the name that importers see."""
    found = {}
    for statement in tree.root.children:
        start = statement.code[:200]
        if default := re.match(r"export default (?:async )?(?:function\*? ?|class )?([\w$]*)", start):
            found[default[1]] = DEFAULT_EXPORT
        elif whole := re.match(r"module\.exports *= *(?:([\w$]+)|\{)", start):
            listed = {name: name for name in statement.names}
            found |= {whole[1]: DEFAULT_EXPORT} if whole[1] else listed
        elif one := re.match(r"(?:module\.)?exports\.([\w$]+) *=", start):
            found[one[1]] = one[1]
        elif declaration := statement.field("declaration"):
            names = (each.word("name") for each in (declaration, *declaration.children))
            found |= {name: name for name in names if name}
        elif statement.kind == "export_statement":
            for each in statement.below("export_specifier"):
                found[each.word("name")] = each.word("alias") or each.word("name")
    return found
