"""Finds the scripts and the code in the markup of a Vue or Svelte file. Neither has a grammar in ast-grep."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from couldfail.languages.javascript import markup
from couldfail.languages.javascript.markup import Hole, Role
from couldfail.languages.measuring.dialect import Span

_ATTRIBUTE = re.compile(r"\s*(?:(?P<end>/?>)|(?=\{)|(?P<name>[^\s=>/]+|/)(?P<equals>\s*=\s*)?)")
_VOID = re.compile(r"area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr")


class Unreadable(Exception):
    """The markup is malformed, or in another language."""


class Found(NamedTuple):
    hole: Hole
    code: Span
    tag: str


@dataclass
class Block:
    """An element, or one of Svelte's blocks, that is still open."""

    tag: str
    earlier: int  # how many pieces of code stand before it
    condition: Hole | None = None


class Scanner(ABC):
    opens_code: ClassVar[str]  # in text

    def __init__(self, text: str) -> None:
        self.text = text
        self.scripts: list[Span] = []
        self.found: list[Found] = []
        self.behaviour: list[str] = []  # the tags and attributes that are logic, though they hold no code
        self.parts: list[Span] = []  # of the template
        self.open: list[Block] = []
        self.closed: Block | None = None  # the latest

    @abstractmethod
    def in_text(self, start: int) -> int:
        """Read the code that starts here, and return its end."""

    @abstractmethod
    def value(self, block: Block, name: str, start: int, at: int | None) -> int | None:
        """Read an attribute whose value, if it has one, is `at`. Return its end, or None if it holds no code."""

    @abstractmethod
    def is_raw(self, tag: str) -> bool:
        """Whether an element that opens here holds something other than markup."""

    def scan(self) -> None:
        tokens = re.compile(
            rf"(?s)<!--.*?(-->|\Z)|<(?P<closes>/?)(?P<tag>[A-Za-z][^\s/>]*)|{self.opens_code}"
        )
        at = 0
        while token := tokens.search(self.text, at):
            start, tag = token.start(), token["tag"]
            if token[0].startswith("<!--"):
                at = token.end()
            elif tag and not token["closes"] and self.is_raw(tag):
                at = self._raw(tag, token.end())
            else:
                if not tag:
                    at = self.in_text(start)
                elif token["closes"]:
                    self.close(tag, at := self.after(">", start))
                else:
                    at = self._element(Block(tag, len(self.found)), token.end())
                self.parts.append((start, at))

    def after(self, ending: str, at: int) -> int:
        if (found := self.text.find(ending, at)) < 0:
            raise Unreadable
        return found + len(ending)

    def add(self, role: Role, name: str, place: Span, code: Span, tag: str = "") -> Hole:
        self.found.append(Found(hole := Hole(role, name, place), code, tag))
        return hole

    def close(self, tag: str, end: int) -> None:
        if any(block.tag == tag for block in self.open):
            while (block := self.open.pop()).tag != tag:
                pass
            self.closed = block
            if block.condition:
                block.condition.shows = self.text[block.condition.place[1] : end]
                inside = sum(each.hole.role != "style" for each in self.found[block.earlier :])
                self.behaviour.append(f"end of a branch with {inside} pieces of code")

    def _raw(self, tag: str, at: int) -> int:
        if not (opening := re.compile(r"""("[^"]*"|'[^']*'|[^'">])*>""").match(self.text, at)):
            raise Unreadable
        if opening[0].endswith("/>"):
            return opening.end()
        end = self.after(f"</{tag}", opening.end())
        if tag == "script" and "json" not in opening[0]:
            self.scripts.append((opening.end(), end - len("</script")))
        return self.after(">", end)

    def _element(self, block: Block, at: int) -> int:
        self.open.append(block)
        while (attribute := _ATTRIBUTE.match(self.text, at)) and not attribute["end"]:
            name, at = attribute["name"] or "", attribute.end()
            start, has_value = (attribute.start("name"), bool(attribute["equals"])) if name else (at, True)
            if (end := self.value(block, name, start, at if has_value else None)) is None:
                end = self.end_of_value(at) if has_value else at
                if markup.is_behaviour(block.tag, name):
                    self.behaviour.append(self.text[start:end])
            at = end
        if not attribute:
            raise Unreadable
        is_chosen = markup.is_component(block.tag) and any(each.condition for each in self.open)
        if is_chosen or markup.decides(block.tag):
            self.behaviour.append(block.tag)
        if attribute["end"] == "/>" or _VOID.fullmatch(block.tag):
            self.close(block.tag, attribute.end())
        return attribute.end()

    def end_of_value(self, at: int) -> int:
        if not (found := re.compile(r""""[^"]*"|'[^']*'|[^\s>"']+""").match(self.text, at)):
            raise Unreadable
        return found.end()
