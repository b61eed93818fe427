"""Syntax trees from ast-grep, with text that layout and comments do not affect."""

from __future__ import annotations

import copy
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from couldfail.core import screening
from couldfail.core.errors import PastLimit
from couldfail.core.text import decode_source

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_SCRIPT = (("comment",), ("string", "template_string", "regex"))
# For each grammar, the kinds of its comments and of its strings.
_LEXICON = {
    **dict.fromkeys(("javascript", "typescript", "tsx"), _SCRIPT),
    "go": (("comment",), ("interpreted_string_literal", "raw_string_literal", "rune_literal")),
    "rust": (("line_comment", "block_comment"), ("string_literal", "raw_string_literal", "char_literal")),
    "java": (("line_comment", "block_comment"), ("string_literal", "character_literal")),
}
# Stand-ins for the characters in a string that are layout outside one.
_HIDE = str.maketrans(" \t\r\n,;", "\ue000\ue001\ue002\ue003\ue004\ue005")
_SHOW = {hidden: shown for shown, hidden in _HIDE.items()}
_LAYOUT = re.compile(r"(?<![\w$]) | (?![\w$])|[,;](?= ?[)\]}])|;$")
_LONE_AMPERSAND = re.compile(r"(?<!&)&(?!&)")
_WORD = re.compile(r"[\w$]+(?:(?<=\d)\.\d+)?")
_KEYWORDS = re.compile(
    r"async|await|const|else|false|fn|for|func|function|if|in|let|mut|new|nil|null|of|range|return|this|true|var"
)
# The comments at the top of a file, up to one that documents what follows it.
_HEAD = re.compile(rb"(?>\s|//(?![/!])[^\r\n]*+|/\*(?![*!])(?>(?!/\*|\*/).)*+\*/)*+", re.DOTALL)
_LISTS = re.compile(
    r"arguments|\w+_list|(formal_)?parameters|array(_expression|_initializer)?|object|literal_value|named_imports"
)


class Node:
    def __init__(self, raw: SgNode, tree: Tree) -> None:
        self.raw, self.tree = raw, tree
        self.kind = raw.kind()
        span = raw.range()
        self.start, self.end = span.start.index, span.end.index
        self.line, self.end_line = span.start.line + 1, span.end.line + 1
        self.column = span.start.column

    @property
    def text(self) -> str:
        return self.tree.text[self.start : self.end]

    @property
    def plain(self) -> str:
        return self.tree.plain(self.start, self.end)

    @property
    def code(self) -> str:
        """The text with its comments and strings blanked."""
        return self.tree.code[self.start : self.end]

    @property
    def parent(self) -> Node | None:
        raw = self.raw.parent()
        return Node(raw, self.tree) if raw else None

    @property
    def ancestors(self) -> Iterator[Node]:
        """The nodes around this one, the nearest first."""
        return (Node(raw, self.tree) for raw in self.raw.ancestors())

    @property
    def children(self) -> list[Node]:
        """The child nodes, without punctuation and comments."""
        raws = self.raw.children()
        return [Node(r, self.tree) for r in raws if r.is_named() and r.kind() not in self.tree.comment_kinds]

    def field(self, name: str) -> Node | None:
        raw = self.raw.field(name)
        return Node(raw, self.tree) if raw else None

    def word(self, field: str) -> str:
        """The plain text of a field, or nothing."""
        node = self.field(field)
        return node.plain if node else ""

    @property
    def arguments(self) -> list[Node]:
        given = self.field("arguments")
        return given.children if given else []

    @property
    def unwrapped(self) -> Node:
        """The expression within any parentheses."""
        inner = self.children if self.kind == "parenthesized_expression" else []
        return inner[0].unwrapped if len(inner) == 1 else self

    def contains(self, other: Node) -> bool:
        return self.start <= other.start and other.end <= self.end

    def below(self, *kinds: str) -> list[Node]:
        """The nodes of these kinds within this one, in the order of the file."""
        nodes = self.tree.all(*kinds)
        first, last = (bisect_left(nodes, at, key=lambda node: node.start) for at in (self.start, self.end))
        return [node for node in nodes[first:last] if node.end <= self.end]

    @property
    def names(self) -> set[str]:
        words = set(_WORD.findall(self.code))
        return {word for word in words if not word[0].isdigit() and not _KEYWORDS.fullmatch(word)}

    @property
    def literals(self) -> set[str]:
        numbers = {word for word in _WORD.findall(self.code) if word[0].isdigit()}
        return numbers | {string.text[1:-1] for string in self.below(*self.tree.string_kinds)}


class Tree:
    def __init__(self, text: str, grammar: str) -> None:
        from ast_grep_py import SgRoot

        self.grammar = grammar
        self.text = self._parsed = text
        self.comment_kinds, self.string_kinds = _LEXICON[grammar]
        self.is_script = _LEXICON[grammar] is _SCRIPT
        root = SgRoot(text, grammar).root()
        if grammar in ("tsx", "javascript") and _LONE_AMPERSAND.search(text) and root.find(kind="ERROR"):
            # These grammars reject one in JSX's text and strings. In code, `|` parses wherever `&` does.
            root = SgRoot(_LONE_AMPERSAND.sub("|", text), grammar).root()
        self.root = Node(root, self)
        self._found: dict[tuple[str, ...], list[Node]] = {}

    def all(self, *kinds: str) -> list[Node]:
        if kinds not in self._found:
            raws = self.root.raw.find_all(any=[{"kind": kind} for kind in kinds])
            self._found[kinds] = [Node(raw, self) for raw in raws]
        return self._found[kinds]

    def is_markup(self, node: Node) -> bool:
        """Whether a statement at the top level only stands for some code of a template."""
        return False

    def plain(self, start: int, end: int) -> str:
        """Equal for code that differs only in layout, comments and style of quotes."""
        text = self._quoted[start:end]
        text = text.replace(";", " ") if self.is_script else text
        return _LAYOUT.sub("", " ".join(text.split())).translate(_SHOW)

    def without(self, spans: Iterable[tuple[int, int]]) -> Tree:
        """The same tree, whose plain text leaves out these spans."""
        letters = list(self._quoted)
        for start, end in spans:
            letters[start:end] = " " * (end - start)
        other = copy.copy(self)
        other._quoted = "".join(letters)
        return other

    @cached_property
    def _quoted(self) -> str:
        return self._masked(
            lambda text: (text.replace("'", '"') if self.is_script else text).translate(_HIDE)
        )

    @property
    def bare(self) -> str:
        """The tokens, run together, without those that may be optional."""
        return "".join(self._quoted.replace(",", "").replace(";", "").split())

    @cached_property
    def code(self) -> str:
        return self._masked(lambda text: '"' * len(text))

    def _masked(self, string: Callable[[str], str]) -> str:
        """The text, at its own length, with comments blanked and strings rewritten."""
        parts, at = [], 0
        for node in sorted(
            self.all(*self.comment_kinds) + self.all(*self.string_kinds), key=lambda n: n.start
        ):
            if node.start >= at:
                is_comment = node.kind in self.comment_kinds
                parts += [
                    self._parsed[at : node.start],
                    " " * len(node.text) if is_comment else string(node.text),
                ]
                at = node.end
        return "".join(parts) + self._parsed[at:]


def screen(data: bytes, *grammars: str) -> None:
    """Raise PastLimit for a file that is too large or too deeply nested to parse."""
    screening.text(data)
    text = decode_source(data)
    # Brackets in strings and comments nest nothing, but only a parser can tell those.
    if screening.is_deep(text) and all(screening.is_deep(Tree(text, each).code) for each in grammars):
        raise PastLimit(screening.TOO_DEEP)


@lru_cache(maxsize=64)
def parse(data: bytes, *grammars: str) -> Tree | None:
    """Parse with the first grammar that reads the file without an error. None if none does."""
    try:
        screen(data, *grammars)
    except PastLimit:
        return None
    trees = (Tree(decode_source(data), grammar) for grammar in grammars)
    return next((tree for tree in trees if not tree.root.raw.find(kind="ERROR")), None)


def same_meaning(old: bytes, new: bytes, grammars: tuple[str, ...], counts: Callable[[Node], bool]) -> bool:
    """Whether two files have one tree. `counts` picks the comments that a tool may read."""
    if _differ_only_in_the_head(old, new, grammars, counts):
        return True
    before, after = parse(old, *grammars), parse(new, *grammars)
    if not before or not after or "\ufffd" in before.text + after.text:
        return False
    if _directives(before, counts) != _directives(after, counts):
        return False
    pending = [(before.root.raw, after.root.raw)]
    for one, other in pending:
        if one.kind() != other.kind():
            return False
        if one.text() == other.text() or _is_requoted(one, other):
            continue
        left, right = _parts(one, before), _parts(other, after)
        if not left or len(left) != len(right) or one.kind() in (*before.string_kinds, "jsx_element"):
            return False
        pending += zip(left, right, strict=True)
    # A grammar may hide a token from its tree.
    return before.bare == after.bare


def _differ_only_in_the_head(
    old: bytes, new: bytes, grammars: tuple[str, ...], counts: Callable[[Node], bool]
) -> bool:
    """Whether only the comments above the first token differ.

    This saves parsing when a licence header changes in every file.
    """
    heads = [found[0] if (found := _HEAD.match(data)) else b"" for data in (old, new)]
    if old[len(heads[0]) :] != new[len(heads[1]) :] or old.startswith(b"#!") != new.startswith(b"#!"):
        return False
    trees = [parse(head, *grammars) for head in heads]
    return all(
        tree and not tree.root.children and not any(map(counts, tree.all(*tree.comment_kinds)))
        for tree in trees
    )


def _is_requoted(one: SgNode, other: SgNode) -> bool:
    return one.kind() == "string" and one.text()[1:-1] == other.text()[1:-1]


def _parts(raw: SgNode, tree: Tree) -> list[SgNode]:
    optional = (*tree.comment_kinds, "\n", *((";",) if tree.is_script else ()))
    parts = [child for child in raw.children() if child.kind() not in optional]
    if len(parts) > 3 and _LISTS.fullmatch(raw.kind()) and parts[-2].kind() == "," and parts[-3].is_named():
        del parts[-2]
    return parts


def _directives(tree: Tree, counts: Callable[[Node], bool]) -> list[tuple[object, ...]]:
    """The comments that count, each with its place among the code and with the line that it governs."""
    found: list[tuple[object, ...]] = []
    place = at = 0
    for comment in filter(counts, tree.all(*tree.comment_kinds)):
        place, at = place + len(_WORD.findall(tree.code, at, comment.start)), comment.start
        following = tree.code[comment.end : comment.end + 400].lstrip().partition("\n")[0]
        found.append((comment.text.strip(), place, following.split()))
    return found
