"""Finds the tests of Jest, Vitest, Mocha, Jasmine and node:test, with their groups, marks and tables."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from couldfail.languages.conditions import Claim, VariableScope, callee, is_scalar
from couldfail.languages.javascript import assertions
from couldfail.languages.javascript.assertions import FUNCTIONS
from couldfail.languages.reader import Declaration, Reader, Skip, is_guarded, is_switched_off
from couldfail.languages.tests import TestCase
from couldfail.languages.trees import Node

_MARKS = r"only|skip|todo|fixme|fail(?:s|ing)?|skipIf|runIf|each|for|concurrent|sequential|serial|parallel"
_OPENER = re.compile(
    rf"(?:t\.(?=test)|test\.(?=describe))?([xf]?)(it|test|specify|describe|suite|context)((?:\.(?:{_MARKS}))*)"
)
_MAY_OPEN = re.compile(r"\(|(t\.|[xf])?(it|test|specify|describe|suite|context)\b")
_SKIPPING = frozenset({"skip", "todo", "fixme", "fail", "fails", "failing"})
_FAILS_AGAIN = re.compile(r"\b(throw|expect|assert|fail|reject|push)\b|\b(done|cb|callback|next)\(\s*\w")


class _Block(NamedTuple):
    """A test, or a group of them."""

    call: Node
    title: str
    body: Node | None
    is_group: bool
    skips: list[Skip]
    focused: bool
    rows: list[Node]


class ScriptReader(Reader):
    sites = ("call_expression", "member_expression")
    has_truthiness = True
    is_traced = True

    def tests(self) -> Iterator[TestCase]:
        blocks = [block for call in self.tree.all("call_expression") if (block := self._block(call))]
        calls = {block.call for block in blocks}
        around: list[_Block] = []
        for block in blocks:
            around = [*(outer for outer in around if outer.call.contains(block.call)), block]
            if block.is_group:
                continue
            body = block.body or block.call
            inner = [
                call for call in body.below("call_expression") if call in calls and call is not block.call
            ]
            test = self.case(
                [outer.title for outer in around],
                block.call,
                body,
                rows=[row for outer in around for row in outer.rows] + self._looped_rows(block.call),
                skips=[skip for outer in around for skip in outer.skips],
                without=inner,
            )
            test.focused = any(outer.focused for outer in around)
            yield test

    def _block(self, call: Node) -> _Block | None:
        """The test or group that a call declares, if it declares one."""
        function = call.field("function")
        if not function or not (_MAY_OPEN.match(function.code) or function.text in self.definitions):
            return None
        spelling, marks, is_chosen = self._opener(function)
        opener, given = _OPENER.fullmatch(spelling), call.arguments
        if not opener or not given or _is_called_again(call):
            return None
        prefix, word, modifiers = opener[1], opener[2], set(opener[3].split("."))
        body = _callback_body(given)
        if not body and (given[0].kind not in self.tree.string_kinds or modifiers & {"fixme", "fail"}):
            return None
        options = _options(given)
        skips = [Skip(function.text, is_chosen)] if prefix == "x" or modifiers & _SKIPPING or not body else []
        skips += _conditional_skips(call, options, marks)
        skips += self._skip_calls(body) if body else []
        is_group = word in ("describe", "suite", "context")
        focused = prefix == "f" or "only" in modifiers or "only" in options
        return _Block(call, self._title(given[0]), body, is_group, skips, focused, self._marked_rows(marks))

    def _title(self, first: Node) -> str:
        if first.kind in self.tree.string_kinds:
            return first.text[1:-1]
        return first.word("name") or first.plain[:60]

    def _marked_rows(self, marks: dict[str, Node]) -> list[Node]:
        """The rows given to `.each` or `.for`."""
        table = marks.get("each") or marks.get("for")
        return self._rows(table) if table else []

    def _opener(self, function: Node) -> tuple[str, dict[str, Node], bool]:
        """Take a callee such as `it.each(rows)` apart: its dotted words, the argument of each word, and
        whether a ternary chose it."""
        if function.kind == "identifier" and not _OPENER.fullmatch(function.text):
            function = self.resolve(function)
        while function.kind == "parenthesized_expression" and function.children:
            function = function.children[0]
        if function.kind == "ternary_expression":
            return max(function.word("consequence"), function.word("alternative"), key=len), {}, True
        words, marks, node = [], {}, function
        while inner := node.field("function") or node.field("object"):
            if given := node.field("arguments"):
                first = given if given.kind == "template_string" else next(iter(given.children), given)
                marks[inner.word("property")] = first
            else:
                words.append(node.word("property"))
            node = inner
        return ".".join([node.text, *reversed(words)]), marks, False

    def _skip_calls(self, body: Node) -> Iterator[Skip]:
        """`this.skip()` and its like: in a test, or in a hook of a group."""
        if not re.search(r"\b(skip|todo|pending)\(", body.code):
            return
        for call in body.below("call_expression"):
            if re.fullmatch(r"(this|t|ctx|context)\.(skip|todo)|pending", call.word("function")):
                outer = next((a for a in call.ancestors if _OPENER.match(a.word("function"))), None)
                if outer and not body.contains(outer):
                    has_condition = any(not is_scalar(given.plain) for given in call.arguments[:1])
                    yield Skip(call.text, has_condition or is_guarded(call, body))

    def _rows(self, table: Node) -> list[Node]:
        table = self.resolve(table)
        if table.kind == "as_expression":
            table = table.children[0]
        if table.kind == "template_string":
            return [cell for cell in table.children if cell.kind == "template_substitution"]
        return table.children if table.kind == "array" else []

    def _looped_rows(self, call: Node) -> list[Node]:
        """The items of the literal arrays that a loop around the test, or within it, goes through."""
        return [
            row
            for loop, table in self._loops
            if loop.contains(call) or call.contains(loop)
            for row in self._rows(table)
        ]

    @cached_property
    def _loops(self) -> list[tuple[Node, Node]]:
        loops = [(loop, loop.field("right")) for loop in self.tree.all("for_in_statement")]
        calls = (call for call in self.tree.all("call_expression") if ".forEach" in call.text)
        loops += [(call, callee(call)[0]) for call in calls if callee(call)[1] == "forEach"]
        return [(loop, table) for loop, table in loops if table]

    def functions(self) -> Iterator[tuple[str, Declaration]]:
        for node in self.tree.all("function_declaration", "variable_declarator"):
            function = node.field("value") or node
            if function.kind in (*FUNCTIONS, "function_declaration") and (body := function.field("body")):
                listed = function.field("parameters")
                names = (
                    [re.split(r"[^\w$]", p.text)[0] for p in listed.children]
                    if listed
                    else [function.word("parameter")]
                )
                scope = next((a for a in node.ancestors if a.kind == "statement_block"), self.tree.root)
                yield node.word("name"), Declaration(scope, body, names)

    def variables(self, within: Node) -> Iterator[tuple[Node, str, Node]]:
        for node in within.below("variable_declarator"):
            value = node.field("value")
            if value and value.kind not in FUNCTIONS and not value.text.startswith("require("):
                yield node, node.word("name"), value

    def claims(self, site: Node, scope: VariableScope) -> list[Claim]:
        return assertions.claims(site, scope)

    def shown(self, site: Node) -> tuple[int, str]:
        owner, name = callee(site)
        if owner and name == "expect" and (given := site.field("arguments")):  # one link of a request
            return given.line, f".expect{given.text}"
        return site.line, assertions.chain(site)[1].text

    def is_caught(self, site: Node, ancestor: Node) -> bool:
        body, handler = ancestor.field("body"), ancestor.field("handler")
        return bool(body and handler and body.contains(site) and not _FAILS_AGAIN.search(handler.code))


def _is_called_again(call: Node) -> bool:
    """Whether a call only makes the function that declares the test, as `it.each(rows)` does."""
    parent = call.parent
    return bool(parent and parent.kind == "call_expression" and parent.start == call.start)


def _callback_body(given: list[Node]) -> Node | None:
    """The body of the last function among a test's arguments, or else the last argument after its title."""
    runs = [node for node in given if node.kind in FUNCTIONS] or given[1:][-1:]
    return (runs[-1].field("body") or runs[-1]) if runs else None


def _options(given: list[Node]) -> dict[str, str]:
    """The options among a test's arguments, such as `{ skip: true }`, without those set to false."""
    return {
        pair.word("key"): pair.word("value")
        for node in given
        if node.kind == "object"
        for pair in node.children
        if pair.word("value") != "false"
    }


def _conditional_skips(call: Node, options: dict[str, str], marks: dict[str, Node]) -> list[Skip]:
    """Skips by an option, by `skipIf` or `runIf`, or by an `if (false)` around the test."""
    skips = [
        Skip(f"{key}: {value}", not is_scalar(value)) for key, value in options.items() if key in _SKIPPING
    ]
    for name, always in (("skipIf", "true"), ("runIf", "false")):
        condition = marks[name].plain if name in marks else ""
        if condition == always or (condition and not is_scalar(condition)):
            skips.append(Skip(f"{name}({condition})", condition != always))
    if any(is_switched_off(call, ancestor) for ancestor in call.ancestors):
        skips.append(Skip("if (false)", False))
    return skips
