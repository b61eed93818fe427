"""Go: the `testing` package and testify, with subtests and tables."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import PurePosixPath

from couldfail.languages.base import Measurable
from couldfail.languages.conditions import Claim, VariableScope, callee
from couldfail.languages.measuring.dialect import PLANTED, Dialect
from couldfail.languages.reader import Declaration, Reader, Skip, is_guarded
from couldfail.languages.tests import Assertion, Strength, TestCase
from couldfail.languages.tree_language import TreeLanguage
from couldfail.languages.trees import Node, Tree

_TEST_NAME = re.compile(r"(?!TestMain$)(Test|Fuzz|Example)([^a-z].*)?")
_DIRECTIVE = re.compile(r"//(go:|export |extern |line |\s*\+\w+)|/\*line |// Code generated|.*Deprecated:")
_METHOD = re.compile(r"(\w+(?:\.T\(\))?)\.(\w+)\(")
_FAILS = re.compile(r"(Error|Fatal)f?|Fail(Now)?")
_LOGS = re.compile(r"(\w+\.Logf?|(fmt|log)\.Print\w*)\(")
_OUTPUT = re.compile(r"//\s*(Unordered o|O)utput:")
_BOUNDS = {"NotEqual": "!=", "Greater": ">", "GreaterOrEqual": ">=", "Less": "<", "LessOrEqual": "<="}
_EQUAL = re.compile(r"Equal(Values)?|Exactly|Same|(JSON|YAML)Eq|DeepEqual")
_SHAPE = re.compile(r"Error|Not(Nil|Empty|Zero)|IsType|Implements|Panics")
_PARTIAL = re.compile(r"\w*Contains|\w*Regexp|\w*Subset|ErrorAs|Positive|Negative")
_UNARY = re.compile(r"Nil|NoError|Empty|Zero|NotPanics")


class _GoReader(Reader):
    sites = ("call_expression", "if_statement")

    @cached_property
    def handles(self) -> set[str]:
        """The names under which the file holds a `*testing.T`."""
        return {"t", *re.findall(r"(\w+) +\*?testing\.(?:TB?|F)\b", self.tree.code)}

    @cached_property
    def _may_assert(self) -> re.Pattern[str]:
        """A cheap filter that rules out most calls before they are read as assertions."""
        return re.compile(rf"\b(?:{'|'.join(self.handles)}|assert|require|s|suite|T|Require|Assert)\b")

    def _on_handle(self, call: Node) -> str:
        found = _METHOD.match(self.tree.code, call.start, call.end)
        return found[2] if found and (found[1] in self.handles or found[1].endswith(".T()")) else ""

    def tests(self) -> Iterator[TestCase]:
        constraint = re.search(r"^//go:build +(.*\S)", self.tree.text, re.MULTILINE)
        skips = [Skip(constraint[0], constraint[1] not in ("ignore", "never"))] if constraint else []
        for function in self.tree.all("function_declaration", "method_declaration"):
            name, body = function.word("name"), function.field("body")
            names = [*re.findall(r"(\w+)\)$", function.word("receiver")), name]
            if body and _TEST_NAME.fullmatch(name):
                yield from self._with_subtests(names, function, body, skips)
            elif (
                body
                and re.fullmatch(r"\(\w+\*testing\.T\)", function.word("parameters"))
                and not self.is_used(name)
            ):
                test = self.case(names, function, body)
                test.discoverable = False
                if test.assertions:
                    yield test

    def _with_subtests(
        self, names: list[str], node: Node, body: Node, skips: list[Skip]
    ) -> Iterator[TestCase]:
        subtests: list[Node] = []
        own = []
        for call in body.below("call_expression") if re.search(r"\b(Run|Skip)", body.code) else ():
            if any(subtest.contains(call) for subtest in subtests):
                continue
            kinds = [given.kind for given in call.arguments] if callee(call)[1] == "Run" else []
            if kinds == ["interpreted_string_literal", "func_literal"]:
                subtests.append(call)
            elif self._on_handle(call) in ("Skip", "Skipf", "SkipNow"):
                own.append(Skip(call.text, is_guarded(call, body)))
        skips = skips + own
        test = self.case(names, node, body, rows=self._rows(body, subtests), skips=skips, without=subtests)
        if names[-1].startswith("Example") and (output := _OUTPUT.search(body.text)):
            expected = " ".join(body.text[output.end() : -1].replace("//", " ").split())
            test.assertions.append(Assertion(body.end_line, output[0], "output", expected, Strength.EXACT))
            test.body += expected
        yield test
        for call in subtests:
            title, function = call.arguments
            yield from self._with_subtests([*names, title.text[1:-1]], call, function.children[-1], skips)

    def _rows(self, body: Node, subtests: list[Node]) -> list[Node]:
        loops = [loop for loop in body.below("range_clause") if not any(s.contains(loop) for s in subtests)]
        tables = [self.resolve(table) for loop in loops if (table := loop.field("right"))]
        return [row for t in tables if t.kind == "composite_literal" for row in t.children[-1].children]

    def functions(self) -> Iterator[tuple[str, Declaration]]:
        for function in self.tree.all("function_declaration"):
            body, listed = function.field("body"), function.field("parameters")
            if body and listed:
                names = [n.text for p in listed.children for n in p.children if n.kind == "identifier"]
                yield function.word("name"), Declaration(self.tree.root, body, names)

    def variables(self, within: Node) -> Iterator[tuple[Node, str, Node]]:
        for node in within.below("short_var_declaration", "var_spec", "const_spec"):
            values = node.field("right") or node.field("value")
            if values and values.children:
                yield node, (node.word("left") or node.word("name")).partition(",")[0], values.children[0]

    def claims(self, site: Node, scope: VariableScope) -> list[Claim]:
        if site.kind == "if_statement":
            return self._guard(site, scope)
        if _FAILS.fullmatch(self._on_handle(site)):
            block = next(
                a for a in site.ancestors if a.kind not in ("expression_statement", "statement_list")
            )
            guard = block.parent
            branch = guard.field("consequence") if guard else None
            return (
                [] if branch and branch.start == block.start else [Claim("unreachable", "", Strength.EXACT)]
            )
        if not self._may_assert.search(site.code):
            return []
        (owner, name), given = callee(site), site.arguments
        takes_handle = bool(given) and (given[0].text in self.handles or given[0].text.endswith(".T()"))
        given = given[takes_handle:]
        if given and owner and re.fullmatch(r"assert|require|s|suite|\w+\.(Require|Assert)\(\)", owner.text):
            if found := _testify(name.removesuffix("f"), given, scope):
                return found
            takes_handle = takes_handle or owner.text not in ("s", "suite")
        if takes_handle and name != "New":  # whatever is handed `t` can fail the test
            return [Claim(scope.values(given[:1]), f"{name}({scope.values(given[1:])})", Strength.EXACT)]
        return []

    def _guard(self, site: Node, scope: VariableScope) -> list[Claim]:
        """`if got != want { t.Errorf(...) }` asserts the opposite of its condition."""
        condition, branch = site.field("condition"), site.field("consequence")
        if not condition or not branch:
            return []
        statements = [s for c in branch.children for s in (c.children if c.kind == "statement_list" else [c])]
        calls = [s.children[0] for s in statements if s.kind == "expression_statement"]
        fails = any(_FAILS.fullmatch(self._on_handle(call)) for call in calls)
        if not fails and (site.field("alternative") or not all(_LOGS.match(s.text) for s in statements)):
            return []
        start = site.field("initializer")
        local = {name: value for _, name, value in self.variables(start)} if start else {}
        scope = VariableScope({**scope.bindings, **local}, has_truthiness=False)
        return [claim._replace(swallowed=not fails) for claim in scope.condition(condition, holds=False)]


def _testify(name: str, given: list[Node], scope: VariableScope) -> list[Claim]:
    if name in ("True", "False", "Assert"):
        return scope.condition(given[0], holds=name != "False")
    if _UNARY.fullmatch(name):
        return [scope.about(given[0], "nil" if name in ("Nil", "NoError") else name, Strength.EXACT)]
    if _SHAPE.fullmatch(name):
        actual = given[-1] if name in ("IsType", "Implements") else given[0]
        return [scope.about(actual, "!=nil" if name in ("Error", "NotNil") else name, Strength.SHAPE)]
    if _PARTIAL.fullmatch(name):
        return [Claim(scope.value(given[0]), f"{name}({scope.values(given[1:2])})", Strength.PARTIAL)]
    if given[1:] and _EQUAL.fullmatch(name):
        return [scope.equal(given[1], given[0])]
    if given[2:] and name in ("InDelta", "InEpsilon"):
        return [scope.equal(given[1], given[0], scope.number(given[2]))]
    return [scope.compare(given[0], _BOUNDS[name], given[1])] if given[1:] and name in _BOUNDS else []


def _is_test_file(path: PurePosixPath, versions: Sequence[bytes]) -> bool:
    return path.stem.endswith("_test")


@lru_cache(maxsize=4)
def _reads_all_comments(tree: Tree) -> bool:
    """Whether comments affect behaviour: cgo compiles them, and an example asserts its output in one."""
    return '"C"' in tree.text or "func Example" in tree.text


def _comment_counts(comment: Node) -> bool:
    return bool(_DIRECTIVE.match(comment.text)) or _reads_all_comments(comment.tree)


def _defined_names(tree: Tree) -> Iterator[str]:
    kinds = ("function_declaration", "method_declaration", "type_spec", "field_declaration")
    for node in tree.all(*kinds, "parameter_declaration", "const_spec", "var_spec"):
        if not any(ancestor.kind == "block" for ancestor in node.ancestors):
            yield from (name.text() for name in node.raw.field_children("name") if name.is_named())


class _GoDialect(Dialect):
    containers = (
        "source_file",
        "block",
        "statement_list",
        "expression_case",
        "type_case",
        "default_case",
        "communication_case",
    )
    functions = ("function_declaration", "method_declaration", "func_literal")
    holders = ("if_statement",)
    passed_over = re.compile(r"(function|method)_declaration|package_clause|empty_statement")
    declarations = re.compile(r"(import|type)_declaration")
    compounds = ("assignment_statement",)
    constants = ("int_literal", "true", "false")
    branches = ("if_statement",)
    cases = ("expression_case",)
    pairs = ("keyed_element",)
    raises = re.compile(r"panic\(|return\b.*\b(errors\.New|fmt\.Errorf|Err[A-Z]\w*)")
    logs = re.compile(r"(\w+\.)?s?log(ger)?\.\w+\(")
    sniffs = re.compile(r'testing\.Testing\(|Lookup\("test\.|Args\b.*"-?\.?test|"_test\.go"')

    def owner(self, function: Node) -> str:
        return "".join(re.findall(r"(\w+)(?:\[.*\])?\)$", function.word("receiver")))

    def early_return(self, function: Node) -> str:
        result = function.field("result")
        listed = result.children if result and result.kind == "parameter_list" else []
        types = [kind.text for each in listed if not each.field("name") and (kind := each.field("type"))]
        types = [result.text] if result and result.kind != "parameter_list" else types
        return f"if true {{ return {', '.join(f'*new({kind})' for kind in types)} }};"

    def failure(self, before: str) -> str | None:
        """A statement that fails a test.

        A panic would end the process, and so get past a `TestMain` that swallows the status.
        """
        handle = re.search(r"\((\w+) +\*testing\.T\)\s*$", before[-200:])
        return f'{handle[1]}.Fatal("{PLANTED}");' if handle and handle[1] != "_" else None


LANGUAGE: Measurable = TreeLanguage(
    ("go",), _GoReader, _is_test_file, _comment_counts, _defined_names, _GoDialect()
)
