"""The modules that a JavaScript, TypeScript, Vue or Svelte file loads."""

import posixpath
import re
from collections.abc import Iterator

from couldfail.languages import language_of
from couldfail.languages.loads import Load
from couldfail.languages.tree_language import TreeLanguage
from couldfail.languages.trees import Node, Tree

_BUILT_IN = re.compile(
    r"\w+:.*|(assert|async_hooks|buffer|child_process|cluster|console|constants|crypto|dgram|dns|domain|events|fs"
    r"|http[s2]?|inspector|module|net|os|path|perf_hooks|process|punycode|querystring|readline|repl|stream"
    r"|string_decoder|sys|timers|tls|tty|url|util|v8|vm|worker_threads|zlib)(/\w+)?"
)
_ENDINGS = ("", ".js", ".cjs", ".mjs", ".jsx", ".ts", ".tsx", ".json", "/index.js", "/index.ts", "/index.tsx")
_DEFERRING = re.compile(
    r".*function.*|method_definition|if_statement|switch_case|(ternary|binary)_expression"
)
_IN_TYPES = ("import_statement", "nested_type_identifier", "type_query")


def read(path: str, data: bytes) -> list[Load]:
    language = language_of(path)
    if not isinstance(language, TreeLanguage) or not (tree := language.parse(data)):
        return []
    found = [*_declared(tree, is_typed=bool(re.search(r"\.[cm]?tsx?$", path))), *_called(tree)]
    return [load for load in found if not _BUILT_IN.fullmatch(load.module)]


def _declared(tree: Tree, *, is_typed: bool) -> Iterator[Load]:
    for statement in tree.all("import_statement", "export_statement"):
        if (module := statement.field("source")) and not _is_erased(statement, is_typed):
            yield Load(module.text[1:-1], module.line)


def _is_erased(statement: Node, is_typed: bool) -> bool:
    """TypeScript drops an import whose names are used only as types."""
    if re.match(r"(import|export)\s+type\s*(?!from\b)[\w${*]", statement.code):
        return True
    bound = {name.text for name in statement.below("identifier")}
    if not is_typed or not bound:
        return False
    if statement.kind == "export_statement":
        listed = statement.below("export_specifier")
        return bool(listed) and all(each.text.startswith("type ") for each in listed)
    uses = (
        each
        for each in statement.tree.all("identifier", "shorthand_property_identifier")
        if each.text in bound
    )
    return all(any(ancestor.kind in _IN_TYPES for ancestor in use.ancestors) for use in uses)


def _called(tree: Tree) -> Iterator[Load]:
    for call in tree.all("call_expression"):
        if not call.text.startswith(("require(", "import(")) or call.word("function") not in (
            "require",
            "import",
        ):
            continue
        around = [ancestor.kind for ancestor in call.ancestors]
        if not call.arguments or call.arguments[0].kind != "string" or any("type" in kind for kind in around):
            continue
        rest = tree.code[call.end : call.end + 400].partition(";")[0]
        is_optional = "try_statement" in around or ".catch(" in rest
        is_deferred = any(map(_DEFERRING.fullmatch, around))
        yield Load(call.arguments[0].text[1:-1], call.arguments[0].line, (), is_optional, is_deferred)


def targets(importer: str, load: Load, roots: list[str]) -> list[list[str]]:
    module = load.module.partition("?")[0]
    if module.startswith(("@/", "~/")):  # the usual aliases for the top of the source
        starts = [root + module[2:] for root in roots]
    else:
        starts = [posixpath.join(posixpath.dirname(importer), module)] if module.startswith(".") else []
    starts += [re.sub(r"js(x?)$", r"ts\1", start) for start in starts]
    return [[posixpath.normpath(start + ending) for start in starts for ending in _ENDINGS]]
