"""JavaScript and TypeScript, with or without JSX, and the components of Vue and Svelte."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from couldfail.languages.base import Measurable
from couldfail.languages.javascript.components import Svelte, Vue
from couldfail.languages.javascript.dialect import ScriptDialect, in_source_tests
from couldfail.languages.javascript.language import GRAMMARS, Declarations, ScriptLanguage
from couldfail.languages.javascript.tests import ScriptReader
from couldfail.languages.trees import Node, Tree

_TEST_NAME = re.compile(r".*\.(test|spec|cy|e2e|e2e-spec|test-d)")
_MAYBE_TEST_NAME = re.compile(r"tests?|test[-_.].*|.*[-_](test|spec)|.*(Test|Spec)")
_HAS_TESTS = re.compile(rb"^\s*(describe|it|test|suite|assert)(\.\w+)*\(", re.MULTILINE)
# Pragmas, JSDoc that a compiler may check, and hints for bundlers.
_DIRECTIVE = re.compile(
    r"@(ts-|jsx|flow|noflow|\w+-environment|vite-|satisfies|template|import|deprecated|internal|overload)"
    r"|@\w+\s*\{|^///\s*<|[#@]__\w+__|webpack[A-Z]|source(Mapping)?URL|^/\*\s*(globals?|eslint|::?)[\s-]"
)
_NAMED = (
    *("function_declaration", "generator_function_declaration", "class_declaration", "method_definition"),
    *("export_specifier", "pair", "shorthand_property_identifier", "shorthand_property_identifier_pattern"),
    *("variable_declarator", "assignment_expression", "formal_parameters", "class_body"),
)


def _is_test_file(path: PurePosixPath, versions: Sequence[bytes]) -> bool:
    if _TEST_NAME.fullmatch(path.stem):
        return True
    return bool(_MAYBE_TEST_NAME.fullmatch(path.stem)) and any(map(_HAS_TESTS.search, versions))


def _comment_counts(comment: Node) -> bool:
    return bool(_DIRECTIVE.search(comment.text))


def _defined_names(tree: Tree) -> Iterator[str]:
    tests = in_source_tests(tree)
    for node in tree.all(*_NAMED):
        if any(start <= node.start < end for start, end in tests):
            continue
        match node.kind:
            case "variable_declarator":
                if not any(ancestor.kind == "statement_block" for ancestor in node.ancestors):
                    yield node.word("name")
            case "assignment_expression":
                if (target := node.field("left")) and target.kind == "member_expression":
                    yield target.word("property")
                    if target.plain.count(".") == 1:  # `res.send` may go while a private `send` stays
                        yield target.plain
            case "formal_parameters":
                yield from (re.split(r"[^\w$]", child.text.lstrip("."))[0] for child in node.children)
            case "class_body":
                yield from (member.word("name") or member.word("property") for member in node.children)
            case _:
                yield node.word("alias") or node.word("name") or node.word("key").strip('"') or node.text
    types = r"\b(?:interface|enum|type|abstract class)\s+([\w$]+)\s*[<={e]"
    yield from re.findall(types, tree.code)


def _language(kind: type[ScriptLanguage] = ScriptLanguage, *, is_typed: bool = False) -> Measurable:
    dialect = ScriptDialect(is_typed=is_typed)
    return kind(GRAMMARS, ScriptReader, _is_test_file, _comment_counts, _defined_names, dialect)


LANGUAGE, TYPESCRIPT = _language(), _language(is_typed=True)
DECLARATIONS, VUE, SVELTE = _language(Declarations), _language(Vue), _language(Svelte)
