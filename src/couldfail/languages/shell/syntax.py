"""Turns ast-grep's bash syntax tree into ours."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from couldfail.languages.shell.tree import (
    Block,
    Case,
    Chain,
    Command,
    FunctionDefinition,
    If,
    Loop,
    Node,
    Pipeline,
    Redirect,
)

if TYPE_CHECKING:
    from ast_grep_py import SgNode

Token = Node | str  # a command, or the operator between two

_SIMPLE = ("command", "declaration_command", "unset_command", "variable_assignment", "variable_assignments")
_COMPOUND = (
    "subshell", "compound_statement", "do_group", "if_statement", "for_statement", "c_style_for_statement",
    "while_statement", "case_statement", "function_definition", "test_command", "ERROR",
)  # fmt: skip
_JOINED = ("list", "pipeline", "negated_command", "redirected_statement")
_STATEMENTS = frozenset((*_SIMPLE, *_COMPOUND, *_JOINED))
_OPERATORS = ("&&", "||", "|", "|&", "!")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")


def read(text: str, first_line: int) -> tuple[Node, bool]:
    """The script's tree, and whether all of it was understood."""
    from ast_grep_py import SgRoot

    root = SgRoot(text + "\n", "bash").root()
    is_sound = root.kind() != "ERROR" and root.find(kind="ERROR") is None
    reader = _Reader(first_line)
    return reader.block(root.children()), is_sound and not reader.lacks_token


def _word(node: SgNode) -> str:
    kind, text = node.kind(), node.text()
    if kind in ("concatenation", "command_name"):
        return "".join(map(_word, node.children()))
    if kind == "string":
        return re.sub(r'\\([$`"\\])|\\\n', r"\1", text[1:-1])
    if kind in ("raw_string", "ansi_c_string"):
        return text.removeprefix("$")[1:-1]
    if kind == "variable_assignment":
        value = node.field("value")
        return text.partition("=")[0] + "=" + (_word(value) if value else "")
    return re.sub(r"\\(.)|\\\n", r"\1", text) if kind == "word" else text


def _test_words(node: SgNode) -> list[str]:
    if node.kind() == "test_command" or node.kind().endswith(("ary_expression", "parenthesized_expression")):
        return [word for child in node.children() for word in _test_words(child)]
    return [_word(node)]


def _join(tokens: list[Token]) -> Node:
    """The grammar lets a redirect bind looser than `&&`, so precedence is worked out afresh."""
    groups = [("", Pipeline([]))]
    for token in tokens:
        if token in ("&&", "||"):
            groups.append((str(token), Pipeline([])))
        elif token == "!":
            groups[-1][1].negated ^= True
        elif not isinstance(token, str):
            groups[-1][1].parts.append(token)
    joined: Node | None = None
    for operator, pipeline in groups:
        is_plain = len(pipeline.parts) == 1 and not pipeline.negated
        node = pipeline.parts[0] if is_plain else pipeline if pipeline.parts else Block([])
        joined = Chain(joined, operator, node) if joined else node
    assert joined
    return joined


class _Reader:
    def __init__(self, first_line: int) -> None:
        self.first_line = first_line
        self.lacks_token = False

    def children(self, node: SgNode) -> list[SgNode]:
        children = node.children()
        self.lacks_token |= bool(children) and not children[-1].text()  # the parser made one up
        return children

    def block(self, nodes: list[SgNode]) -> Block:
        items: list[Node] = []
        for node in nodes:
            if node.kind() == "&" and items:
                items[-1] = Block([items[-1]], "background")
            elif node.kind() in _STATEMENTS:
                items.append(_join(self.tokens(node)))
        return Block(items)

    def tokens(self, node: SgNode) -> list[Token]:
        kind = node.kind()
        if kind in _OPERATORS:
            return [kind]
        if kind not in _JOINED:
            return [self.statement(node)] if kind in _STATEMENTS else []
        tokens: list[Token] = []
        for child in self.children(node):
            if child.kind() in _REDIRECTS:
                tokens = tokens or [self.command(node, [])]
                last = tokens[-1]
                tokens += self.redirect(child, last if isinstance(last, Command) else self.command(node, []))
            else:
                tokens += self.tokens(child)
        return tokens

    def redirect(self, node: SgNode, command: Command) -> list[Token]:
        """Attach a redirect. The grammar puts the rest of a heredoc's line inside it; that is returned."""
        children = node.children()
        operator = "".join(
            c.text() for c in children[:2] if not c.is_named() or c.kind() == "file_descriptor"
        )
        if node.kind() != "heredoc_redirect":
            words = [c for c in children if c.is_named() and c.kind() != "file_descriptor"]
            target, *more = [_word(word) for word in words] or [""]
            is_text = node.kind() == "herestring_redirect"
            command.redirects.append(
                Redirect(operator, "" if is_text else target, target if is_text else None)
            )
            command.argv += tuple(more)
            command.substitutions += [part for word in words for part in self.substitutions(word)]
            return []
        texts = {child.kind(): child.text() for child in children}
        command.redirects.append(
            Redirect(operator, texts.get("heredoc_end", ""), texts.get("heredoc_body", ""))
        )
        rest: list[Token] = []
        for child in children:
            rest += self.redirect(child, command) if child.kind() in _REDIRECTS else self.tokens(child)
        return rest

    def substitutions(self, node: SgNode) -> list[Node]:
        if node.kind() in ("command_substitution", "process_substitution"):
            return [self.block(self.children(node))]
        if "(" not in node.text() and "`" not in node.text():
            return []
        return [part for child in node.children() for part in self.substitutions(child)]

    def command(self, node: SgNode, argv: list[str]) -> Command:
        return Command(tuple(argv), self.first_line + node.range().start.line, node.text())

    def simple(self, node: SgNode) -> Command:
        command = self.command(node, [])
        for child in [node] if node.kind() == "variable_assignment" else self.children(node):
            if child.kind() in _REDIRECTS:
                self.redirect(child, command)
                continue
            command.substitutions += self.substitutions(child)
            if child.kind() == "variable_assignment":
                name, _, value = _word(child).partition("=")
                command.env[name] = value
            elif child.kind() != "comment":
                command.argv += (_word(child),)
        return command

    def statement(self, node: SgNode) -> Node:
        kind = node.kind()
        if kind in _SIMPLE:
            return self.simple(node)
        children = self.children(node)
        if kind == "test_command" or node.text().startswith("(("):
            words = _test_words(node) if kind == "test_command" else ["((", node.text()[2:-2].strip(), "))"]
            command = self.command(node, words)
            command.substitutions = self.substitutions(node)
            return command
        if kind == "if_statement":
            return self.branches(children)
        if kind == "case_statement":
            subject = node.field("value")
            arms: list[tuple[list[str], Node]] = [
                ([_word(pattern) for pattern in arm.field_children("value")], self.block(arm.children()))
                for arm in children
                if arm.kind() == "case_item"
            ]
            return Case(_word(subject) if subject else "", arms)
        if kind == "function_definition":
            name = node.field("name")
            return FunctionDefinition(name.text() if name else "", self.block(children))
        if kind == "while_statement":
            return Loop(self.block(children[-1:]), self.block(children[:-1]), children[0].kind() == "until")
        if kind.endswith("for_statement"):
            variable = node.field("variable")
            values = tuple(_word(value) for value in node.field_children("value"))
            return Loop(self.block(children[-1:]), variable=variable.text() if variable else "", words=values)
        return Block(self.block(children).items, "subshell" if kind == "subshell" else "group")

    def branches(self, nodes: list[SgNode]) -> Node:
        kinds = [node.kind() for node in nodes]
        if "then" not in kinds:
            return self.block(nodes)
        then = kinds.index("then")
        clauses = [node for node in nodes if node.kind() in ("elif_clause", "else_clause")]
        otherwise = self.branches([*clauses[0].children(), *clauses[1:]]) if clauses else None
        return If(self.block(nodes[:then]), self.block(nodes[then:]), otherwise)
