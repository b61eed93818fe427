"""Java: JUnit 4 and 5, with AssertJ, Truth, Hamcrest and Mockito's `verify`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from couldfail.languages.base import Measurable
from couldfail.languages.conditions import Claim, VariableScope, callee, is_scalar
from couldfail.languages.measuring.dialect import PLANTED, Dialect
from couldfail.languages.reader import CHECKS, Declaration, Reader, Skip, is_guarded
from couldfail.languages.tests import Assertion, Strength, TestCase
from couldfail.languages.tree_language import TreeLanguage
from couldfail.languages.trees import Node, Tree

_TESTS = frozenset({"Test", "ParameterizedTest", "RepeatedTest", "TestFactory", "TestTemplate", "Theory"})
_EQUAL = re.compile(r"assert(Array|Iterable)?Equals|assertSame|isEqualTo|isSameAs|is|equalTo")
_VALUES = {"isNull": "null", "assertNull": "null", "nullValue": "null", "isTrue": "true", "isFalse": "false"}
_BOUNDS = {
    **dict.fromkeys(("assertNotEquals", "assertNotSame", "isNotEqualTo", "not"), "!="),
    **{f"isGreaterThan{more}": f">{sign}" for more, sign in (("", ""), ("OrEqualTo", "="))},
    **{f"isLessThan{more}": f"<{sign}" for more, sign in (("", ""), ("OrEqualTo", "="))},
}
_SHAPE = re.compile(r"(is|assert)(Not(Null|Empty|Blank)|InstanceOf|Present)|notNullValue|instanceOf")
_PARTIAL = re.compile(
    r"contains(?!Exactly|Only)\w*|\w*(Containing|[sS]tartsWith|[eE]ndsWith)|matches|isBetween|isIn|hasItems?"
    r"|doesNot\w+|isPositive|isNegative|(greater|less)Than\w*|any\w+"
)
_DESCRIBES = re.compile(
    r"as|describedAs|with\w+|overriding\w+|using\w+|ignoring\w+|extracting|filteredOn|that"
)
_WIDE = re.compile(r"\b(AssertionError|AssertionFailedError|Error|Throwable)\b")


def _annotations(node: Node) -> dict[str, Node]:
    marks = [mark for child in node.children[:1] if child.kind == "modifiers" for mark in child.children]
    return {mark.word("name").rpartition(".")[2]: mark for mark in marks}


def _is_junit3_test(name: str, owners: list[Node]) -> bool:
    return name.startswith("test") and any("TestCase" in owner.word("superclass") for owner in owners)


def _add_expected_error(test: TestCase, mark: Node, method: Node, body: Node) -> None:
    """Count `@Test(expected = X.class)` as an assertion. A wide `X` also catches the test's own failures."""
    if not (error := re.search(r"expected=([\w.]+)", mark.plain)):
        return
    if _WIDE.search(error[1]):
        test.assertions = [replace(assertion, swallowed=True) for assertion in test.assertions]
    last = body.children[-1].plain if body.children else ""
    test.assertions.append(Assertion(method.line, mark.plain, *_throws(last, error[1])))
    test.body += error[0]


def _hamcrest(site: Node, scope: VariableScope) -> Claim:
    """`assertThat(actual, matcher)`."""
    actual, matcher = site.arguments[-2:]
    while callee(matcher)[1] == "is" and matcher.arguments and matcher.arguments[0].kind == site.kind:
        matcher = matcher.arguments[0]
    word = callee(matcher)[1]
    return _matcher(word or "is", actual, matcher.arguments if word else [matcher], scope)


class _JavaReader(Reader):
    sites = ("method_invocation", "assert_statement")

    def tests(self) -> Iterator[TestCase]:
        for method in self.tree.all("method_declaration"):
            name, body, marks = method.word("name"), method.field("body"), _annotations(method)
            owners = [ancestor for ancestor in method.ancestors if ancestor.kind == "class_declaration"][::-1]
            is_test = _is_junit3_test(name, owners) or bool(marks.keys() & _TESTS)
            if not body or not (is_test or (marks.keys() <= {"DisplayName"} and not self.is_used(name))):
                continue
            skips = [skip for node in (method, *owners) for skip in _marked_skips(node)]
            names = [*(owner.word("name") for owner in owners), name]
            rows = self._rows(marks, method)
            test = self.case(names, method, body, rows=rows, skips=[*skips, *_assumptions(body)])
            if "Test" in marks:
                _add_expected_error(test, marks["Test"], method, body)
            test.discoverable = is_test and not re.search(r"\bprivate\b", method.children[0].code)
            if test.discoverable or (test.assertions and (is_test or not self._is_named_source(name))):
                yield test

    def _is_named_source(self, name: str) -> bool:
        return f'"{name}"' in self.tree.text

    def _rows(self, marks: dict[str, Node], method: Node) -> list[Node]:
        rows = []
        for name in sorted(marks.keys() & {"ValueSource", "CsvSource", "EnumSource"}):
            rows += [
                row
                for table in marks[name].below("element_value_array_initializer")
                for row in table.children
            ]
        if "MethodSource" in marks:
            for name in sorted(marks["MethodSource"].literals):
                source = self.lookup(name, method)
                calls = source.value.below("method_invocation") if source else []
                rows += [row for call in calls[:1] for row in call.arguments]
        return rows

    def functions(self) -> Iterator[tuple[str, Declaration]]:
        for method in self.tree.all("method_declaration"):
            body, listed, scope = method.field("body"), method.field("parameters"), method.parent
            if body and listed and scope and not _annotations(method).keys() & _TESTS:
                yield method.word("name"), Declaration(scope, body, [p.word("name") for p in listed.children])

    def variables(self, within: Node) -> Iterator[tuple[Node, str, Node]]:
        for node in within.below("variable_declarator"):
            if value := node.field("value"):
                yield node, node.word("name"), value

    def claims(self, site: Node, scope: VariableScope) -> list[Claim]:
        if site.kind == "assert_statement":
            return scope.condition(site.children[0])
        (owner, name), given = callee(site), site.arguments
        if name == "fail":
            return [Claim("unreachable", "", Strength.EXACT)]
        if not given or name == "assertAll":
            return []
        if name == "assertThat" and given[1:]:
            return [_hamcrest(site, scope)]
        if name.startswith("assertThat") or (name == "verify" and not owner):
            steps = [(callee(step)[1], step.arguments) for step in _chain(site)]
            found = [
                _matcher(word, given[0], rest, scope)
                for word, rest in steps
                if not _DESCRIBES.fullmatch(word)
            ]
            is_complete = name == "assertThatThrownBy"  # any other checks nothing by itself
            return found or [scope.about(given[0], "", Strength.SHAPE if is_complete else Strength.NONE)]
        if name.startswith("assert"):
            return _junit(name, given, scope)
        is_check = not owner and CHECKS.fullmatch(name)
        return (
            [Claim(scope.value(given[0]), f"{name}({scope.values(given[1:])})", Strength.EXACT)]
            if is_check
            else []
        )

    def shown(self, site: Node) -> tuple[int, str]:
        return site.line, [site, *_chain(site)][-1].text

    def is_caught(self, site: Node, ancestor: Node) -> bool:
        body = ancestor.field("body") if ancestor.kind.startswith("try_") else None
        return bool(body and body.contains(site)) and any(
            _WIDE.search(clause.children[0].code)
            and not re.search(r"\b(throw|fail|assert\w*|add\w*)\b", clause.code)
            for clause in ancestor.children
            if clause.kind == "catch_clause"
        )


def _chain(call: Node) -> Iterator[Node]:
    while (outer := call.parent) and outer.kind == "method_invocation" and outer.start == call.start:
        yield (call := outer)


def _throws(subject: str, kind: str) -> Claim:
    is_any = kind.removesuffix(".class") in ("Exception", "Throwable", "RuntimeException")
    return Claim(subject.removeprefix("()->"), kind, Strength.SHAPE if is_any else Strength.PARTIAL)


def _junit(name: str, given: list[Node], scope: VariableScope) -> list[Claim]:
    is_binary = name.startswith("assertThrows") or name.endswith(("Equals", "Same", "InstanceOf"))
    # JUnit 4 takes a message first, and JUnit 5 last.
    is_legacy = re.search(r"org\.junit\.Assert\b|junit\.framework", given[0].tree.code[:5000])
    if given[1 + is_binary :] and given[0].text.startswith('"') and (is_legacy or not is_binary):
        given = given[1:]
    if name in ("assertTrue", "assertFalse"):
        return scope.condition(given[0], holds=name == "assertTrue")
    if not is_binary or not given[1:]:
        return [_matcher(name, given[0], [] if "Null" in name else given[1:], scope)]
    if name.startswith("assertThrows"):
        return [_throws(given[1].plain, given[0].plain)]
    if given[2:] and name.endswith("Equals") and '"' not in given[2].text and "Not" not in name:
        return [scope.equal(given[1], given[0], scope.number(given[2]))]
    return [_matcher(name, given[1], given[:1], scope)]


def _matcher(name: str, actual: Node, given: list[Node], scope: VariableScope) -> Claim:
    if given and (_EQUAL.fullmatch(name) or name in ("isCloseTo", "closeTo")):
        width = (given[1].arguments or given[1:])[0] if given[1:] else None  # perhaps in `within(...)`
        return scope.equal(actual, given[0], scope.number(width) if width else 0.0)
    if given and name in _BOUNDS:
        return scope.compare(actual, _BOUNDS[name], given[0])
    if name in _VALUES:
        return scope.about(actual, _VALUES[name], Strength.EXACT)
    expected = "!=null" if "otNull" in name else f"{name}({scope.values(given)})"
    strength = Strength.PARTIAL if _PARTIAL.fullmatch(name) else Strength.EXACT
    return scope.about(actual, expected, Strength.SHAPE if _SHAPE.fullmatch(name) else strength)


def _marked_skips(node: Node) -> Iterator[Skip]:
    for name, mark in _annotations(node).items():
        if name in ("Disabled", "Ignore") or (name == "Test" and "enabled=false" in mark.plain):
            yield Skip(mark.text, False)
        elif name.startswith(("Disabled", "Enabled")):
            yield Skip(mark.text, True)


def _assumptions(body: Node) -> Iterator[Skip]:
    for call in body.below("method_invocation"):
        name = callee(call)[1]
        if name.startswith("assume") or (name == "abort" and call.text.startswith(("abort", "Assumptions"))):
            is_fixed = all(is_scalar(given.plain) for given in call.arguments)
            if not call.plain.endswith(("assumeTrue(true)", "assumeFalse(false)")):
                yield Skip(call.text, not is_fixed or is_guarded(call, body))


def _is_test_file(path: PurePosixPath, versions: Sequence[bytes]) -> bool:
    if "src/main/" in path.as_posix() or not re.fullmatch(r"Test[A-Z].*|.*(Tests?|TestCase|IT)", path.stem):
        return False
    return not versions or any(re.search(rb"@\w*Test\b|\bTestCase\b", data) for data in versions)


def _comment_counts(comment: Node) -> bool:
    """Whether a comment affects the build: `@deprecated` does, and a Unicode escape can end one early."""
    return "@deprecated" in comment.text or "\\u" in comment.text


def _defined_names(tree: Tree) -> Iterator[str]:
    kinds = (
        f"{kind}_declaration"
        for kind in ("class", "interface", "enum", "record", "method", "field", "constant")
    )
    for node in tree.all(*kinds, "formal_parameter", "enum_constant"):
        declarators = [child for child in node.children if child.kind == "variable_declarator"]
        yield from (named.word("name") for named in declarators or [node])


class _JavaDialect(Dialect):
    containers = ("class_body", "block", "constructor_body", "switch_block_statement_group")
    functions = ("method_declaration", "constructor_declaration")
    holders = ("if_statement", "for_statement", "enhanced_for_statement", "while_statement")
    passed_over = re.compile(r"(method|constructor|class|interface|enum|record)_declaration|switch_label")
    declarations = re.compile(r"annotation_type_declaration")
    compounds = ("assignment_expression",)
    constants = ("decimal_integer_literal", "true", "false")
    branches = ("if_statement", "ternary_expression")
    cases = ("switch_block_statement_group", "switch_rule")
    pairs = ("array_initializer",)
    raises = re.compile(r"throw\b")
    logs = re.compile(r"(?i)log(ger)?\.\w+\(|System\.err\.")
    sniffs = re.compile(r'"org\.junit|"surefire')
    switched_off = "if (false) {{ {} }}"

    def owner(self, function: Node) -> str:
        return function.parent.parent.word("name") if function.parent and function.parent.parent else ""

    def early_return(self, function: Node) -> str | None:
        kind = function.word("type")
        value = {"void": "", "boolean": " false"}.get(
            kind, " 0" if kind.islower() and kind.isalpha() else " null"
        )
        return f"if (true) return{value};" if kind else None

    def failure(self, before: str) -> str:
        return f'if (true) throw new AssertionError("{PLANTED}");'


LANGUAGE: Measurable = TreeLanguage(
    ("java",), _JavaReader, _is_test_file, _comment_counts, _defined_names, _JavaDialect()
)
