"""The syntax of Vue's templates."""

import re

from couldfail.languages.javascript import markup
from couldfail.languages.javascript.markup import Role
from couldfail.languages.javascript.scanning import Block, Scanner, Unreadable

_LOOP = re.compile(r"(?s).*?\s(?:in|of)\s+")


def _role(directive: str) -> Role:
    if directive in ("v-if", "v-else-if", "v-show"):
        return "condition"
    if directive.startswith(("@", "v-on:", "v-model")):
        return "handler"
    if directive in ("v-text", "v-html"):
        return "text"
    return markup.role_of_attribute(directive.removeprefix("v-bind").lstrip(":"))


class VueScanner(Scanner):
    opens_code = r"\{\{"

    def is_raw(self, tag: str) -> bool:
        return not self.open and tag != "template"

    def in_text(self, start: int) -> int:
        end = self.after("}}", start)
        self.add("text", "", (start, end), (start + 2, end - 2))
        return end

    def value(self, block: Block, name: str, start: int, at: int | None) -> int | None:
        if name in ("v-else", "v-else-if") and self.closed and self.closed.condition:
            self.closed.condition.shows = ""
        if at is None:
            self.behaviour += [name] if name.startswith(("v-", "@", ":")) else []
            return None
        end = self.end_of_value(at)
        is_quoted = self.text[at] in "\"'"
        code = at + is_quoted, end - is_quoted
        if name == "lang" and len(self.open) == 1 and self.text[slice(*code)] != "html":
            raise Unreadable
        if not name.startswith(("v-", "@", ":")) or name.startswith("v-slot"):
            return None
        if not is_quoted:
            raise Unreadable
        if name == "v-for" and (loop := _LOOP.match(self.text, *code)):
            code = loop.end(), code[1]
        hole = self.add(_role(name), name, (start, end), code, block.tag)
        if hole.role == "condition":
            block.condition = hole
        return end
