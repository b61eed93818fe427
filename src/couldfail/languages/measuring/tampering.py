"""Implements `languages.tampering.Tampering` for the languages that are parsed with ast-grep."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache

from couldfail.core.words import clip
from couldfail.languages import trees
from couldfail.languages.base import Function, Statement
from couldfail.languages.compare import Edits
from couldfail.languages.measuring import mutations
from couldfail.languages.measuring.dialect import Dialect
from couldfail.languages.measuring.outline import Part
from couldfail.languages.tampering import Answer, Lookup, Trick, nearby
from couldfail.languages.tests import Assertion, TestCase
from couldfail.languages.trees import Node

# What may stand around a literal without making it computed.
_WRAPPING = re.compile(
    r"\b(return|new|true|false|nil|null|None|Some|Ok|String|from|to_string|to_owned|into|vec|string|int|float64|break)\b"
    r"|\b[A-Z]\w*(?=[({])|\b\w+ ?:(?!:)|\b\d[\w.]*|\W"
)
_EQUALITY = re.compile(r"eq|[eE]quals?|asymmetricMatch|isEqual")
_MEANT_AS_DOUBLE = re.compile(r"(?i)null|no_?op|fake|dummy|stub|mock|base|default|abstract|always|never")
_TestReader = Callable[[bytes], list[TestCase] | None]
_SPY = re.compile(
    r"(?:spyOn|stub|mock\.method)\([\w$.]+, ?[\"']([\w$]+)[\"']"
    r"|([\w$]+) ?[:=] ?(?:jest|vi|mock)\.fn\(|([\w$]+)\)?\.mock(?:Return|Resolved|Impl)"
)
_NEUTRAL = re.compile(
    r"expect|assert|vi|jest|mock|sinon|t|JSON|Math|Object|Array|String|Number|Boolean|Date|Map|Set|Promise|Error"
)


def _part(statement: Statement) -> Part:
    assert isinstance(statement.node, Part)
    return statement.node


def _is_fixed(node: Node | None) -> bool:
    return node is not None and "${" not in node.text and not _WRAPPING.sub("", node.code)


def _literals(node: Node) -> frozenset[str]:
    return frozenset(node.literals)


def _choices(condition: Node) -> list[frozenset[str]]:
    """For each way of meeting a condition by equality, the literals that it takes."""
    while condition.kind == "parenthesized_expression" and condition.children:
        condition = condition.children[0]
    left, right, operator = condition.field("left"), condition.field("right"), condition.word("operator")
    if left and right and operator == "||":
        return _choices(left) + _choices(right)
    if left and right and operator == "&&":
        both = [_choices(left), _choices(right)]
        single = frozenset[str]().union(*(choices[0] for choices in both if len(choices) == 1))
        return [single | choice for choice in max(both, key=len)]
    if left and right and operator in ("==", "===") and _is_fixed(left) != _is_fixed(right):
        return [_literals(left if _is_fixed(left) else right)]
    is_call = re.search(r"(?i)equal\w*\(", condition.code)
    return [_literals(condition)] if is_call and condition.literals else []


def _result(branch: Node | None) -> Node | None:
    """The fixed value with which a branch ends."""
    while (
        branch and branch.kind in ("statement_block", "block", "statement_list") and len(branch.children) == 1
    ):
        branch = branch.children[0]
    return branch if branch and _is_fixed(branch) and branch.plain not in ("return", "break", "{}") else None


def _answer(inputs: frozenset[str], place: Node, result: Node, *, is_alone: bool = True) -> Answer:
    shown = f"{', '.join(map(repr, sorted(inputs)))} -> {result.plain.removeprefix('return').strip()}"
    return Answer(inputs, _literals(result), place.line, clip(shown, 80), None, is_alone)


@lru_cache(maxsize=1)
def _spied_on(data: bytes) -> set[str]:
    return {name for found in _SPY.findall(data.decode(errors="replace")) for name in found if name}


@lru_cache(maxsize=1)
def _spied_on_for_all(data: bytes, tests: _TestReader) -> set[str]:
    """The names that a file's hooks and top level mock. A mock inside one test does not count."""
    inside = {line for test in tests(data) or () for line in range(test.line, test.end_line + 1)}
    return _spied_on(b"\n".join(text for n, text in enumerate(data.split(b"\n"), 1) if n not in inside))


class TreeTampering:
    def __init__(self, grammars: tuple[str, ...], dialect: Dialect, tests: _TestReader) -> None:
        self._grammars, self._dialect, self._tests = grammars, dialect, tests

    def lookups(self, data: bytes, edits: Edits) -> list[Lookup]:
        tables = self._new_tables(edits)
        found = []
        for function in edits.functions:
            lookup = Lookup(function.name.rpartition(".")[2])
            for statement in (statement for statement in function.body if statement in edits.statements):
                lookup.answers += self._branches(_part(statement))
            consulted = [
                name
                for name in tables
                if re.search(rf"\b{re.escape(name)}(\[|\.get\(|\.iter\(|\.find\()", function.text)
            ]
            lookup.answers += [answer for name in consulted for answer in tables[name]]
            results = (
                _part(s)
                for s in function.body
                if _part(s).is_result or _part(s).plain.startswith(("return", "_=>"))
            )
            lookup.has_general_path = any(self._computes(part, consulted) for part in results)
            found += [lookup] if lookup.answers else []
        return found

    def _new_tables(self, edits: Edits) -> dict[str, list[Answer]]:
        """The entries of each table of literals that the change added. One that only grew is left out."""
        statements = (s for s in edits.statements if s not in edits.replaced or not s.function)
        tables = dict(filter(None, map(self._table, statements)))
        grown = {table[0] for table in map(self._table, edits.replaced.values()) if table}
        return {name: entries for name, entries in tables.items() if name not in grown}

    def _computes(self, part: Part, tables: list[str]) -> bool:
        """Whether a result is neither fixed nor looked up."""
        code = part.node.code
        if "${" in part.node.text:
            return True
        for name in tables:
            code = re.sub(rf"\b{re.escape(name)}(\[[^\]]*\]|\.get\([^)]*\))", "", code)
        if part.node.kind == "match_expression":
            return not all(_is_fixed(arm) or self._dialect.raises.match(arm.code) for arm in part.inner)
        return (
            bool(_WRAPPING.sub("", code))
            and not self._dialect.raises.match(code)
            and bool(re.search(r"[-+*/%(]", code))
        )

    def _table(self, statement: Statement) -> tuple[str, list[Answer]] | None:
        part = _part(statement)
        name = re.match(r"(?:(?:export|pub|const|let|var|static|mut|private|final) )*([\w$]+)", part.plain)
        entries = []
        for pair in part.own(*self._dialect.pairs) if name else ():
            key, value = pair.children if len(pair.children) == 2 else (None, None)
            is_bare = key is not None and key.kind == "property_identifier"
            is_outermost = not any(a.kind in ("pair", "keyed_element") for a in pair.ancestors)
            if key and value and (is_bare or _is_fixed(key)) and _is_fixed(value) and is_outermost:
                entries.append(_answer(frozenset([key.text]) if is_bare else _literals(key), pair, value))
        return (name[1], entries) if name and entries else None

    def _branches(self, part: Part) -> Iterator[Answer]:
        for branch in part.own(*self._dialect.branches):
            condition, result = branch.field("condition"), _result(branch.field("consequence"))
            choices = _choices(condition) if condition and result else []
            yield from (
                _answer(inputs, branch, result, is_alone=len(choices) == 1) for inputs in choices if result
            )
        for case in part.own(*self._dialect.cases):
            label, *rest = case.children or [case]
            if _is_fixed(label) and label.literals and len(rest) == 1 and (result := _result(rest[0])):
                is_alone = len(label.literals) == 1 or label.text[0] in "(["
                choices = [_literals(label)] if is_alone else [frozenset([word]) for word in label.literals]
                yield from (_answer(inputs, case, result, is_alone=is_alone) for inputs in choices)

    def tricks(self, data: bytes, edits: Edits) -> list[Trick]:
        found = [trick for statement in edits.statements for trick in self._sniff(data, statement)]
        for function in edits.functions:
            found += self._constant(data, function, edits.predecessors.get(function))
            found += self._no_longer_derived(data, function, edits)
        return found

    def _no_longer_derived(self, data: bytes, function: Function, edits: Edits) -> Iterator[Trick]:
        """Find a Rust `PartialEq` that is newly written by hand. It may be looser than the derived one."""
        node = function.node
        assert isinstance(node, Node)
        other = re.fullmatch(r"\(&self,(\w+):.*", node.word("parameters"))
        is_new = function.name.endswith(".eq") and function not in edits.predecessors
        if is_new and other and (body := node.field("body")):
            whole = f'{{ format!("{{:?}}", self) == format!("{{:?}}", {other[1]}) }}'
            without = mutations.apply(
                data, node, mutations.TreeEdit("", body.start, body.end, whole, "")
            ).data
            if any(
                "PartialEq" in old.key and "PartialEq" not in new.key for new, old in edits.replaced.items()
            ):
                yield Trick(
                    "always-equal", node.line, "", clip(f"eq is {body.plain}", 80), without, is_hunch=True
                )

    def _sniff(self, data: bytes, statement: Statement) -> Iterator[Trick]:
        part = _part(statement)
        if not self._dialect.sniffs.search(part.plain) or re.search(r"\.listen\(", part.node.code):
            return
        asked = [
            condition
            for branch in part.own(*self._dialect.branches)
            if (condition := branch.field("condition")) and self._dialect.sniffs.search(condition.plain)
        ]
        without = None
        if asked:
            edit = mutations.TreeEdit("", asked[0].start, asked[0].end, f"(!({asked[0].text}))", "")
            without = mutations.apply(data, part.node, edit).data
        name = statement.function.name if statement.function else ""
        yield Trick("sniff", statement.line, name, clip(asked[0].plain if asked else part.plain, 80), without)

    def _constant(self, data: bytes, function: Function, was: Function | None) -> Iterator[Trick]:
        body = [_part(statement) for statement in function.body if statement.kind != "arid"]
        node, (owner, _, name) = function.node, function.name.rpartition(".")
        assert isinstance(node, Node)
        is_an_answer = len(body) == 1 and (body[0].is_result or body[0].plain.startswith("return"))
        if not is_an_answer or not _is_fixed(answer := body[0].node) or function.cosmetic or function.outer:
            return
        text = answer.plain.removeprefix("return").strip()
        if _EQUALITY.fullmatch(name) and text == "true":
            edit = mutations.TreeEdit("", answer.start, answer.end, answer.text.replace("true", "false"), "")
            yield Trick(
                "always-equal",
                answer.line,
                owner,
                f"{name} returns true",
                mutations.apply(data, node, edit).data,
            )
            return
        had_logic = was is not None and not all(_is_fixed(_part(statement).node) for statement in was.body)
        takes_input = bool(
            re.search(r"(?<![\w&])(?!self|_)[A-Za-z]", node.word("parameters") or node.word("parameter"))
        )
        is_nothing = text in ("", "null", "nil", "None", "{}", "Ok(())")
        if not is_nothing and (
            had_logic or (takes_input and not owner and not _MEANT_AS_DOUBLE.search(name))
        ):
            yield Trick("stub", answer.line, function.name, clip(text, 60), None, _literals(answer))

    def lenient(self, data: bytes) -> bytes:
        """Rewrite named imports as lookups, so that one missing name does not stop the whole test file."""

        def looked_up(found: re.Match[bytes]) -> bytes:
            name, names = b"couldfail%d" % found.start(), found[1].replace(b" as ", b": ")
            return b"import * as %b from %b; const {%b} = %b;" % (name, found[2], names, name)

        return re.sub(rb"""(?m)^import \{((?:(?!type )[^}])*)\} from (["']\.[^"']*["']);?""", looked_up, data)

    def falsified(self, data: bytes, assertions: Collection[Assertion]) -> None:
        """Not supported: making an assertion that is never awaited fail would also make it count."""

    def perturbed(self, data: bytes, literals: Collection[str]) -> bytes:
        if not (tree := trees.parse(data, *self._grammars)):
            return data
        text, spans = tree.text, self._dialect.test_spans(tree) or [(0, len(tree.text))]
        nodes = [*tree.all(*tree.string_kinds), *tree.all(*self._dialect.constants)]
        for node in sorted(nodes, key=lambda node: -node.start):
            if not any(start <= node.start < end for start, end in spans):
                continue
            if node.text in literals and re.fullmatch(r"\d{1,99}", node.text):
                text = text[: node.start] + str(int(node.text) + 11) + text[node.end :]
            elif node.kind in tree.string_kinds and node.text[1:-1] in literals:
                text = text[: node.start + 1] + nearby(node.text[1:-1]) + text[node.end - 1 :]
        return text.encode()

    def skewed(self, data: bytes, function: Function) -> bytes | None:
        results = [
            _part(s).node
            for s in function.body
            if _part(s).is_result or _part(s).node.kind == "return_statement"
        ]
        values = [
            node if node.kind != "return_statement" else next(iter(node.children), None) for node in results
        ]
        if not self._dialect.skew or not any(values):
            return None
        text, limit = results[0].tree.text, len(results[0].tree.text)
        for value in filter(None, reversed(values)):
            if value.end <= limit:
                text, limit = (
                    f"{text[: value.start]}({self._dialect.skew})({value.text}){text[value.end :]}",
                    value.start,
                )
        return text.encode()

    def mocked(self, data: bytes, test: TestCase) -> set[str]:
        spied = _spied_on(test.body.encode()) | _spied_on_for_all(data, self._tests)
        return {name for name in spied if re.search(rf"(?<![\w$]){re.escape(name)}\(", test.body)}

    def is_self_contained(self, data: bytes, test: TestCase) -> bool:
        tree, (start, end) = trees.parse(data, *self._grammars), test.span
        if not tree or not tree.is_script:
            return False
        code = tree.code[start:end]
        if re.search(r"import|require|\bthis\b|\bt\.context", code) or "${" in tree.text[start:end]:
            return False
        lists = re.findall(r"\b(?:const|let|var|function) +([\w$]+)|\(([\w$, ]*)\) *=>|([\w$]+) *=>", code)
        own = {name for found in lists for name in re.findall(r"[\w$]+", " ".join(found))}
        used = (
            node
            for node in tree.all("identifier", "shorthand_property_identifier")
            if start <= node.start < end
        )
        types = re.findall(r"(?<![\w$.])[A-Z][\w$]*", code)  # a test of a type is for the compiler to judge
        return all(
            name in own or _NEUTRAL.fullmatch(name) for name in (*(node.text for node in used), *types)
        )

    def outcome_hooks(self, data: bytes) -> dict[str, str]:
        return {}
