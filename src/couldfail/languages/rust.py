"""Rust: `#[test]` functions and their kin, in test files and in inline modules."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import PurePosixPath

from couldfail.languages import trees
from couldfail.languages.base import Measurable
from couldfail.languages.conditions import Claim, VariableScope, callee
from couldfail.languages.measuring.dialect import PLANTED, Dialect, Span
from couldfail.languages.reader import CHECKS, Declaration, Reader, Skip
from couldfail.languages.tests import Assertion, Strength, TestCase
from couldfail.languages.tree_language import TreeLanguage
from couldfail.languages.trees import Node, Tree

_TEST = re.compile(r"(\w+::)*(test|rstest|test_case|quickcheck|wasm_bindgen_test)(\(.*)?", re.DOTALL)
_ROW = re.compile(r"#\[(case(::\w+)?|test_case)\(")
_NEVER = ("cfg(any())", "cfg(false)", "cfg(FALSE)", "cfg(never)", "cfg(not(test))", "cfg(not(all()))")
_DOC = re.compile(r"//[/!]|/\*[*!]")
# Docs are code where they hold an example, or where a macro may read them: a command's help, say.
_DOCS_MAY_RUN = re.compile(
    r"```|~~~|^\s*//[/!] {4}|/\*[*!]|macro_rules|\w!\s*\{|missing_docs"
    r"|#\[(?!test\]|cfg|inline|must_use|allow|derive\((\s*(Debug|Clone|Copy|Default|Hash|(Partial)?(Eq|Ord)),?)*\))",
    re.MULTILINE,
)


def _attributes(item: Node) -> list[Node]:
    found, raw = [], item.raw.prev()
    while raw and raw.kind() in ("attribute_item", *item.tree.comment_kinds):
        if raw.kind() == "attribute_item":
            found.append(Node(raw, item.tree))
        raw = raw.prev()
    return found[::-1]


def _marks(item: Node) -> list[str]:
    return [attribute.plain[2:-1] for attribute in _attributes(item)]


def _skips(marks: list[str]) -> Iterator[Skip]:
    for mark in marks:
        if re.match(r"ignore\b", mark) or mark in _NEVER:
            yield Skip(f"#[{mark}]", False)
        elif re.match(r"cfg_attr\(.*,ignore\b|cfg\((?!test\))", mark):
            yield Skip(f"#[{mark}]", True)


def _add_expected_panic(test: TestCase, marks: list[str], function: Node) -> None:
    """Count `#[should_panic]` as an assertion."""
    if panics := next((mark for mark in marks if mark.startswith("should_panic")), None):
        # An assertion that fails is then just the panic that was asked for.
        test.assertions = [replace(assertion, swallowed=True) for assertion in test.assertions]
        strength = Strength.EXACT if "=" in panics else Strength.SHAPE
        test.assertions.append(Assertion(function.line, f"#[{panics}]", "panic", panics, strength))
        test.body += panics


class _RustReader(Reader):
    sites = ("macro_invocation", "call_expression")

    def tests(self) -> Iterator[TestCase]:
        for function in self.tree.all("function_item"):
            name, body, marks = function.word("name"), function.field("body"), _marks(function)
            modules = [ancestor for ancestor in function.ancestors if ancestor.kind == "mod_item"][::-1]
            outer = [mark for module in modules for mark in _marks(module)]
            is_test = any(map(_TEST.fullmatch, marks))
            may_be_test = "cfg(test)" in outer or name.startswith("test")
            if not body or not (is_test or (may_be_test and not self.is_used(name))):
                continue
            rows = [attribute for attribute in _attributes(function) if _ROW.match(attribute.text)]
            names = [*(module.word("name") for module in modules), name]
            test = self.case(names, function, body, rows=rows + self._rows(body), skips=_skips(marks + outer))
            _add_expected_panic(test, marks, function)
            test.discoverable = is_test
            if is_test or test.assertions:
                yield test

    def _rows(self, body: Node) -> list[Node]:
        rows = []
        for loop in body.below("for_expression"):
            table = loop.field("value")
            while table and (inner := callee(table)[0] or table.field("value")):  # `&cases`, `cases.iter()`
                table = inner
            table = self.resolve(table) if table else None
            if table and table.kind == "array_expression":
                rows += table.children
            elif table and table.word("macro") == "vec":
                rows += _macro_arguments(table)
        return rows

    def functions(self) -> Iterator[tuple[str, Declaration]]:
        for function in self.tree.all("function_item"):
            body, listed, scope = function.field("body"), function.field("parameters"), function.parent
            modules = [ancestor for ancestor in function.ancestors if ancestor.kind == "mod_item"]
            is_among_tests = any("cfg(test)" in _marks(module) for module in modules)
            # Beside an inline test module, a function is the code under test.
            if body and listed and scope and (is_among_tests or "#[cfg(test)]" not in self.tree.code):
                yield (
                    function.word("name"),
                    Declaration(scope, body, [p.word("pattern") for p in listed.children]),
                )

    def variables(self, within: Node) -> Iterator[tuple[Node, str, Node]]:
        for node in within.below("let_declaration", "const_item", "static_item"):
            if value := node.field("value"):
                yield node, node.word("pattern") or node.word("name"), value

    def claims(self, site: Node, scope: VariableScope) -> list[Claim]:
        if site.kind == "call_expression":
            owner, name = callee(site)
            if owner and name in ("unwrap_err", "expect_err"):
                return [Claim(scope.value(owner), "is_err", Strength.SHAPE)]
            given = site.arguments if not owner and CHECKS.match(name) else []
        else:
            name = site.word("macro").rpartition("::")[2].removeprefix("debug_").removeprefix("prop_")
            if name in ("panic", "unreachable"):
                return [Claim("unreachable", "", Strength.EXACT)]
            given = _macro_arguments(site) if name.startswith("assert") or CHECKS.match(name) else []
        if not given:
            return []
        if name == "assert":
            return scope.condition(given[0])
        if given[1:] and name in ("assert_eq", "assert_ne"):
            return [scope.compare(given[0], "==" if name == "assert_eq" else "!=", given[1])]
        widths = [scope.number(g.children[-1]) for g in given[2:] if g.kind == "assignment_expression"]
        expected = f"{name}({scope.values(given[1 : 2 if widths else None])})"
        return [Claim(scope.value(given[0]), expected, Strength.EXACT, max(widths, default=0.0))]

    def is_caught(self, site: Node, ancestor: Node) -> bool:
        outer = ancestor.parent if callee(ancestor)[1] == "catch_unwind" else None
        return bool(outer and (outer.kind == "expression_statement" or outer.word("pattern") == "_"))


def _macro_arguments(macro: Node) -> list[Node]:
    """A macro's arguments. The grammar leaves them as tokens, so they are parsed again as a call's."""
    tokens = macro.children[-1]
    tree = trees.parse(f"fn f() {{ f({tokens.text[1:-1]}\n); }}".encode(), "rust")
    return tree.all("call_expression")[0].arguments if tree else [tokens]


def _is_test_file(path: PurePosixPath, versions: Sequence[bytes]) -> bool:
    is_named = re.fullmatch(r"tests?|test_.*|.*_tests?", path.stem)
    has_tests = (re.search(rb"^#\[(\w+::)*(rs)?test\b", data, re.MULTILINE) for data in versions)
    return bool(is_named) and (any(has_tests) or (not versions and path.stem == "tests"))


@lru_cache(maxsize=4)
def _docs_may_run(tree: Tree) -> bool:
    return bool(_DOCS_MAY_RUN.search(tree.text))


def _comment_counts(comment: Node) -> bool:
    return bool(_DOC.match(comment.text)) and _docs_may_run(comment.tree)


def _defined_names(tree: Tree) -> Iterator[str]:
    items = ("function", "function_signature", "struct", "enum", "trait", "type", "const", "static", "mod")
    others = ("field_declaration", "enum_variant", "macro_definition", "parameter")
    tests = [module for module in tree.all("mod_item") if "cfg(test)" in _marks(module)]
    for node in tree.all(*(f"{item}_item" for item in items), *others):
        if not any(module.contains(node) for module in tests) and not any(map(_TEST.fullmatch, _marks(node))):
            yield node.word("name") or node.word("pattern")


class _RustDialect(Dialect):
    containers = ("source_file", "block", "declaration_list")
    functions = ("function_item",)
    holders = ("else_clause", "match_arm")
    passed_over = re.compile(r"(function|impl|trait|mod)_item|empty_statement|label")
    declarations = re.compile(
        r"use_declaration|(struct|enum|type|union|function_signature|\w*attribute)_item|macro_definition|associated_type|extern_crate_declaration"
    )
    compounds = ("compound_assignment_expr",)
    constants = ("integer_literal", "boolean_literal")
    branches = ("if_expression",)
    cases = ("match_arm",)
    pairs = ("tuple_expression",)
    raises = re.compile(r"(return )?Err\(|(panic|unreachable|unimplemented|todo|bail)!")
    logs = re.compile(r"(\w+::)?(eprintln|dbg|trace|debug|info|warn|error|debug_assert\w*)!")
    test_marker = b"test"
    crash = "if true { panic!(); }"
    sniffs = re.compile(r"cfg!\((not\()?test\b|#\[cfg\(not\(test\)\)\]|current\(\)\.name\(\)")

    def test_spans(self, tree: Tree) -> list[Span]:
        items = [item for item in tree.root.children if item.kind in ("mod_item", "function_item")]
        tests = (
            item
            for item in items
            if any(
                _TEST.fullmatch(mark) or (item.kind == "mod_item" and re.match(r"cfg\((all\()?test\b", mark))
                for mark in _marks(item)
            )
        )
        return [(_attributes(item)[0].start, item.end) for item in tests]

    def owner(self, function: Node) -> str:
        block = function.parent.parent if function.parent else None
        return (
            (block.word("type") or block.word("name")).partition("<")[0]
            if block and block.kind != "function_item"
            else ""
        )

    def early_return(self, function: Node) -> str:
        result = function.word("return_type")
        value = (
            "Ok(Default::default())"
            if re.match(r"(\w+::)*\w*Result\b", result)
            else "Default::default()" * bool(result)
        )
        return f"if true {{ return {value}; }}"

    def failure(self, before: str) -> str | None:
        expects_one = "should_panic" in before[before.rfind("}") + 1 :]
        return None if expects_one else f'if true {{ panic!("{PLANTED}"); }}'


LANGUAGE: Measurable = TreeLanguage(
    ("rust",), _RustReader, _is_test_file, _comment_counts, _defined_names, _RustDialect()
)
