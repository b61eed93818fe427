"""The part of reading tests that the languages on ast-grep share: helpers, constants and dead code."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, NamedTuple

from couldfail.core.words import clip
from couldfail.languages.conditions import Claim, VariableScope, callee, is_scalar
from couldfail.languages.tests import Assertion, TestCase
from couldfail.languages.trees import Node, Tree

# A helper from another file is taken for an assertion when it has a name like these.
CHECKS = re.compile(r"(?i)(assert|expect|check|verify|should|must|require)\w+")
_PLAIN_CALL = re.compile(r"(?:this\.)?([\w$]+)\s*[(<]")
_STORE = re.compile(r"(?<![\w$])([\w$]++)(?=(?:\s*:[^=;\n)]+|(?:, *\w+)*)\s*(?:[-+*/|&:]?=(?![=>])|\+\+|--))")
_SHARED = re.compile(r"(?:&|\bmut |\+\+|--)([\w$]+)")
_MOST_DEPTH = 4


class Skip(NamedTuple):
    marker: str
    is_conditional: bool


class Declaration(NamedTuple):
    """A helper or a constant."""

    scope: Node
    value: Node  # a helper's body
    parameters: list[str] | None = None  # None for a constant


class Reader(ABC):
    """Reads the tests of one file."""

    sites: ClassVar[tuple[str, ...]]  # the kinds of node that may assert, or call a helper
    has_truthiness: ClassVar[bool] = False
    is_traced: ClassVar[bool] = False  # coverage takes in the tests themselves

    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    @abstractmethod
    def tests(self) -> Iterator[TestCase]: ...

    @abstractmethod
    def functions(self) -> Iterator[tuple[str, Declaration]]:
        """The functions that a test may call as helpers, by name."""

    @abstractmethod
    def variables(self, within: Node) -> Iterator[tuple[Node, str, Node]]:
        """Each declaration, with the name that it binds and the value."""

    @abstractmethod
    def claims(self, site: Node, scope: VariableScope) -> list[Claim]: ...

    def is_caught(self, site: Node, ancestor: Node) -> bool:
        """Whether the ancestor stops a failure at the site from failing the test."""
        return False

    def helper_name(self, site: Node) -> str:
        found = _PLAIN_CALL.match(self.tree.code, site.start, site.end)
        # A longer expression may start with the same call.
        return found[1] if found and found[1] in self.definitions and callee(site)[1] == found[1] else ""

    @cached_property
    def definitions(self) -> dict[str, list[Declaration]]:
        found: dict[str, list[Declaration]] = {}
        for name, definition in self.functions():
            found.setdefault(name, []).append(definition)
        for declaration, name, value in self.variables(self.tree.root):
            scope = next((a for a in declaration.ancestors if a.kind.endswith(("block", "body"))), None)
            found.setdefault(name, []).append(Declaration(scope or self.tree.root, value))
        return found

    def lookup(self, name: str, at: Node) -> Declaration | None:
        if name not in self.definitions:
            return None
        visible = [found for found in self.definitions[name] if found.scope.contains(at)]
        return max(visible, key=lambda found: (found.scope.start, found.value.end <= at.start), default=None)

    def resolve(self, node: Node) -> Node:
        found = self.lookup(node.text, node) if node.kind == "identifier" else None
        return found.value if found else node

    def is_used(self, name: str) -> bool:
        return len(re.findall(rf"\b{re.escape(name)}\b", self.tree.code)) > 1

    def case(
        self,
        names: Sequence[str],
        node: Node,
        body: Node,
        *,
        rows: Sequence[Node] = (),
        skips: Iterable[Skip] = (),
        without: Sequence[Node] = (),
    ) -> TestCase:
        """Build a test from its declaration and body.

        `without` are its subtests, which are read separately.
        """
        parts, used = [body, *(row for row in rows if not body.contains(row))], set[str]()
        for part in parts:
            for name in sorted(part.names - used):
                used.add(name)
                found = self.lookup(name, part)
                if found and not body.contains(found.value) and not found.value.contains(body):
                    parts.append(found.value)
        skip = min(skips, key=lambda skip: skip.is_conditional, default=None)
        return TestCase(
            name=".".join(name.lstrip(".") for name in names),
            title=names[-1],
            span=(body.start, body.end),
            line=node.line,
            end_line=node.end_line,
            body="\n".join(part.plain for part in parts),
            assertions=list(self.assertions(body, without, ())),
            names=frozenset(used),
            literals=frozenset().union(*(part.literals for part in parts)),
            rows=[row.plain for row in rows],
            skip=clip(skip.marker, 80) if skip else None,
            skip_is_conditional=bool(skip and skip.is_conditional),
        )

    def assertions(
        self, body: Node, without: Sequence[Node], calling: tuple[str, ...]
    ) -> Iterator[Assertion]:
        scope = VariableScope(self._bindings(body), has_truthiness=self.has_truthiness)
        may_swallow = re.search(r"\b(try|catch_unwind|if\s*\(?false|return)\b", body.code)
        for site in sorted(body.below(*self.sites), key=lambda node: (node.start, node.end)):
            if any(part.contains(site) for part in without):
                continue
            name = self.helper_name(site)
            helper = self.lookup(name, site) if name else None
            if helper and helper.parameters is not None:
                given = dict(zip(helper.parameters, map(scope.value, site.arguments), strict=False))
                is_open = name not in calling and len(calling) < _MOST_DEPTH
                inner = self.assertions(helper.value, (), (*calling, name)) if is_open else ()
                found = [_with_arguments(assertion, given) for assertion in inner]
            else:
                found = [self._assertion(site, claim) for claim in self.claims(site, scope)]
            if found and may_swallow and self._is_swallowed(site, body):
                found = [replace(assertion, swallowed=True) for assertion in found]
            yield from found

    def _assertion(self, site: Node, claim: Claim) -> Assertion:
        line, text = self.shown(site)
        column = site.column if self.is_traced and line == site.line else None
        return replace(Assertion(line, clip(text), *claim), column=column)

    def shown(self, site: Node) -> tuple[int, str]:
        """The line and the text by which a person would know the assertion at a site."""
        return site.line, site.text.partition(" {\n")[0] if site.kind == "if_statement" else site.text

    def _bindings(self, body: Node) -> dict[str, Node]:
        stores = Counter(_STORE.findall(body.code))
        shared = set(_SHARED.findall(body.code))
        return {
            name: value
            for _, name, value in self.variables(body)
            if stores[name] == 1
            and name not in shared
            and (value.text.endswith(")") or is_scalar(value.plain))
        }

    def _is_swallowed(self, site: Node, body: Node) -> bool:
        for ancestor in site.ancestors:
            if not body.contains(ancestor):
                break
            if self.is_caught(site, ancestor) or is_switched_off(site, ancestor):
                return True
            for statement in ancestor.children if ancestor.kind.endswith(("block", "statement_list")) else ():
                if statement.end <= site.start and re.match(r"return\b", statement.text):
                    return True
        return False


def is_switched_off(site: Node, ancestor: Node) -> bool:
    branch = ancestor.field("consequence")
    return bool(branch and branch.contains(site)) and ancestor.word("condition").strip("()") == "false"


def is_guarded(site: Node, body: Node) -> bool:
    """Whether a statement of a body runs only under some condition."""
    between = (ancestor for ancestor in site.ancestors if body.contains(ancestor))
    return any(
        re.match(r"if_|\w*switch|catch|ternary|binary|for_|select", ancestor.kind)
        and ancestor.word("condition").strip("()") != "true"
        for ancestor in between
    )


def _with_arguments(a: Assertion, given: dict[str, str]) -> Assertion:
    subject, expected = (
        re.sub(r'"[^"]*"|(?<![.\w$])[\w$]+', lambda word: given.get(word[0], word[0]), text)
        for text in (a.subject, a.expected)
    )
    return replace(a, subject=subject, expected=expected)
