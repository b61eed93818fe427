"""The syntax of Svelte's markup."""

import re

from couldfail.languages.javascript import markup
from couldfail.languages.javascript.markup import Role
from couldfail.languages.javascript.scanning import Block, Scanner, Unreadable
from couldfail.languages.measuring.dialect import Span

_KEYWORD = re.compile(r"\s*(:else\s+if\b|[#:@/][a-z]+|\.\.\.|)\s*")
_HAVE_CODE = (
    "#if",
    ":else if",
    "#each",
    "#await",
    "#key",
    "@html",
    "@const",
    "@render",
    "@attach",
    "...",
    "",
)
_ENDS_EARLY = {
    "#each": re.compile(r"\s+as\s+(?!const\b)|,\s*\w+\s*(\(.*\))?\s*$"),
    "#await": re.compile(r"\s+(then|catch)\b"),
}
_LEXEME = re.compile(
    r"""(?s)[{}]|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*'|`(\\.|[^`\\])*`|//[^\n]*|/\*.*?\*/"""
    r"|(?<=[(,=])\s*/(\\.|[^/\\\n])+/"
)


def _role(attribute: str) -> Role:
    if re.fullmatch(r"on(?!line|ly|ce|e$|board)\S+|bind:(value|checked|group|files)", attribute):
        return "handler"
    return "style" if attribute == "bind:this" else markup.role_of_attribute(attribute)


class SvelteScanner(Scanner):
    opens_code = r"\{"

    def is_raw(self, tag: str) -> bool:
        return tag in ("script", "style")

    def in_text(self, start: int) -> int:
        keyword, code, end = self._braces(start)
        if keyword.startswith("#"):
            self.open.append(Block(keyword, len(self.found)))
        elif keyword.startswith("/"):
            self.close(f"#{keyword[1:]}", end)
        elif keyword.startswith(":else") and self.open and self.open[-1].condition:
            # What follows is chosen too, but no longer depends on this condition alone.
            self.open[-1].condition = markup.Hole("condition", keyword, (start, end))
            self.behaviour.append(keyword)
        if keyword in ("#if", ":else if") and self.open:
            self.open[-1].condition = self.add("condition", keyword, (start, end), code)
        elif keyword in _HAVE_CODE:
            self.add("text" if keyword in ("", "@html") else "value", keyword, (start, end), code)
        return end

    def value(self, block: Block, name: str, start: int, at: int | None) -> int | None:
        if at is None:
            self.behaviour += [name] if name.startswith(("on:", "bind:", "use:")) else []
            return None
        if self.text.startswith("{", at):
            keyword, code, end = self._braces(at)
            name = (
                name or keyword or self.text[slice(*code)].strip()
            )  # `{value}` is short for `value={value}`
            self.add(_role(name), name, (start, end), code, block.tag)
            return end
        quote = self.text[at : at + 1]
        if quote not in ('"', "'") or "{" not in self.text[at : self.after(quote, at + 1)]:
            return None
        codes, at = [], at + 1
        while (brace := self.text.find("{", at, end := self.after(quote, at))) >= 0:
            _, code, at = self._braces(brace)
            codes.append(code)
        for code in codes:
            self.add(_role(name), name, (start, end), code, block.tag)
        return end

    def _braces(self, start: int) -> tuple[str, Span, int]:
        """The keyword that follows an opening brace, the code after that, and the end of the closing brace."""
        opening, depth = _KEYWORD.match(self.text, start + 1), 1
        assert opening
        keyword = " ".join(opening[1].split())
        for lexeme in _LEXEME.finditer(self.text, opening.end()):
            depth += (lexeme[0] == "{") - (lexeme[0] == "}")
            if not depth:
                pattern = _ENDS_EARLY.get(keyword)
                rest = pattern.search(self.text, opening.end(), lexeme.start()) if pattern else None
                return keyword, (opening.end(), (rest or lexeme).start()), lexeme.end()
        raise Unreadable
