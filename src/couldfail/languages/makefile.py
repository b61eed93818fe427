"""Reads a Makefile's rules and variables. Conditionals are not decided: every branch counts."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from couldfail.core import screening
from couldfail.languages import shell

NAMES = ("GNUmakefile", "makefile", "Makefile")  # in the order in which make looks

_ASSIGNMENT = re.compile(r"(?:(?:export|override)\s+)*([\w.-]+)\s*([:?+!]*)=\s*(.*)", re.DOTALL)
_RULE = re.compile(r"([^:=#\t][^:=#]*)::?(?!=)([^;#]*)(?:;(.*))?", re.DOTALL)
_REFERENCE = re.compile(r"\$(?:\$|[({]([\w.-]+)[)}]|[@<^*?%+])")
_CALL = re.compile(r"(?<!\$)\$(?:\([^()]*\)|\{[^{}]*\})")
_LONGEST = 20_000


class RecipeLine(NamedTuple):
    path: str
    number: int
    text: str


@dataclass
class MakeRule:
    path: str
    line: int
    needs: list[str] = field(default_factory=list)
    lines: list[RecipeLine] = field(default_factory=list)


class Recipe(NamedTuple):
    """A command of a target, as make passes it to one shell."""

    path: str
    line: int
    text: str
    ignored: str | None  # why make goes on when it fails


class Makefile:
    def __init__(
        self, path: str, read: Callable[[str], str], overrides: Mapping[str, str] | None = None
    ) -> None:
        """`read` gives a file's text, or nothing. `overrides` are the variables of the command line."""
        self.rules: dict[str, MakeRule] = {}
        self.variables = {"MAKE": "make", "CURDIR": "."}
        self._written: dict[str, list[str]] = {}
        self._read = read
        self._allowance = screening.Allowance()
        self._folder = path[: path.rfind("/") + 1]
        self._included: set[str] = set()
        self._include(path)
        self.variables |= overrides or {}

    def _include(self, path: str) -> None:
        if path in self._included:
            return
        self._included.add(path)
        current: list[MakeRule] = []
        lines = _logical_lines(self._read(path))
        for number, text in lines:
            if text.startswith("\t") and current:
                for rule in current:
                    rule.lines.append(RecipeLine(path, number, text[1:]))
                continue
            text = text.replace("\\\n", " ").strip()
            if text.startswith("define "):
                body = iter(lambda: next(lines, (0, "endef"))[1].strip(), "endef")
                self._assign(text.split()[1], "", "\n".join(body))
            elif match := _ASSIGNMENT.fullmatch(text):
                self._assign(match[1], match[2], match[3].partition("#")[0].strip())
            elif match := re.match(r"[-s]?include\s+(.*)", text):
                for name in self.expand(match[1]).split():
                    self._include(self._folder + name)
            elif not text.startswith(("ifeq", "ifneq", "else")) and (match := _RULE.match(text)):
                if local := _ASSIGNMENT.fullmatch(match[2].strip()):  # taken to hold for every target
                    self._assign(local[1], local[2], local[3])
                    continue
                names = self.expand(match[1]).split()
                current = [self.rules.setdefault(name, MakeRule(path, number)) for name in names]
                for rule in current:
                    rule.needs += self.expand(match[2]).replace("|", " ").split()
                    rule.lines += [RecipeLine(path, number, match[3])] if match[3] else []

    def _assign(self, name: str, kind: str, value: str) -> None:
        self._written.setdefault(name, []).append(value)
        if kind == "+":
            value = f"{self.variables.get(name, '')} {value}"
        if kind != "?" or name not in self.variables:
            self.variables[name] = "$(shell)" if kind == "!" else self.expand(value) if ":" in kind else value

    def expand(self, text: str, within: tuple[str, ...] = ()) -> str:
        """Fill in the known variables. Other references, and `$$`, stay as they are."""

        def value(match: re.Match[str]) -> str:
            name = match[1]
            if name in self.variables and name not in within and len(within) < 6:
                return self._allowance.spend(self.expand(self.variables[name], (*within, name))[:_LONGEST])
            return self._allowance.spend(match[0])

        return _REFERENCE.sub(value, text)

    @property
    def default(self) -> str:
        first = next((name for name in self.rules if not name.startswith(".") and "%" not in name), "")
        return self.variables.get(".DEFAULT_GOAL", first)

    @property
    def options(self) -> shell.Options:
        flags = f"{self.variables.get('SHELL', '')} {self.variables.get('.SHELLFLAGS', '')}"
        inherited = self.variables.get("SHELLOPTS", "")
        start = shell.Options(".POSIX" in self.rules or "errexit" in inherited, "pipefail" in inherited)
        return start.after(self.expand(flags).split())

    def mentioned(self, target: str) -> str:
        """A rule as written, with every value that any branch gives the variables that it uses."""
        rule = self.rules[target]
        parts, unused = [*rule.needs, *(line.text for line in rule.lines)], dict(self._written)
        for part in parts:  # which grows as it is read
            for name in re.findall(r"\$[({](?:call +)?([\w.-]+)", part):
                parts += unused.pop(name, [])
        return "\n".join(parts)

    def recipes(self, target: str) -> list[Recipe]:
        """A target's own commands, as shell text."""
        ignore = self.rules.get(".IGNORE")
        ignored = (
            "`.IGNORE` makes make ignore its status"
            if ignore and target in (ignore.needs or [target])
            else None
        )
        if re.search(r"(^|\s)(-[a-z]*i[a-z]*|--ignore-errors)(\s|$)", self.variables.get("MAKEFLAGS", "")):
            ignored = "`MAKEFLAGS` makes make ignore its status"
        recipes: list[Recipe] = []
        for path, number, written in self.rules[target].lines if target in self.rules else ():
            for text in re.split(r"(?<!\\)\n", self.expand(written)):
                command = text.lstrip("@+- \t")
                has_dash = "-" in text.removesuffix(command)
                command = _for_shell(command, target)
                if ".ONESHELL" in self.rules and recipes:
                    first = recipes[0]
                    gap = "\n" * max(1, number - first.line - first.text.count("\n"))
                    recipes[0] = first._replace(text=first.text + gap + command)
                else:
                    why = "a leading `-` makes make ignore its status" if has_dash else ignored
                    recipes.append(Recipe(path, number, command, why))
        return recipes


def _for_shell(text: str, target: str) -> str:
    """Turn a recipe into shell text. What only make can expand becomes a shell variable of unknown value."""
    text = text.replace("$$", "\0")
    text = _REFERENCE.sub(
        lambda m: target if m[0] == "$@" else "$" + re.sub(r"\W", "_", m[1] or "MADE"), text
    )
    while (simpler := _CALL.sub("$MADE", text)) != text:
        text = simpler
    return text.replace("\0", "$")


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    number = 1
    for line in re.split(r"(?<!\\)\n", text.replace("\r\n", "\n")):
        yield number, line
        number += 1 + line.count("\n")
