"""Expands words and decides tests, as far as the values are known."""

import operator
import re
from collections.abc import Callable, Mapping, Sequence

_VARIABLE = re.compile(r"\$(?:(\w+|\?)|\{(\w+(?:\[\d+\])?|\?)(?::?[-=]([^{}]*))?\})")
_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "==": operator.eq, "!=": operator.ne, ">": operator.gt, ">=": operator.ge, "<": operator.lt,
    "<=": operator.le, "+": operator.add, "|": operator.or_, "||": max,
}  # fmt: skip
_SIGNS = {"-eq": "==", "-ne": "!=", "-gt": ">", "-ge": ">=", "-lt": "<", "-le": "<="}


def expand(word: str, values: Mapping[str, str], defaults: bool = True) -> str:
    """A variable of unknown value gives its default, or stays as written."""

    def value(match: re.Match[str]) -> str:
        fallback = match[3] if defaults and match[3] is not None else match[0]
        return values.get(match[1] or match[2], fallback)

    if "$" not in word:
        return word
    word = _VARIABLE.sub(value, word)
    if word.startswith("$((") and (number := calculate(word[3:-2], values)) is not None:
        return str(number)
    return word


def is_known(word: str) -> bool:
    return "$" not in word and "`" not in word


def number_of(word: str) -> int | None:
    return int(word) if re.fullmatch(r"-?[0-9]{1,9}", word) else None


def calculate(expression: str, values: Mapping[str, str]) -> int | None:
    """Arithmetic with at most one operator."""
    shape = re.fullmatch(r"\s*(\w+)\s*(?:([-+|=!<>]+)\s*(\w+)\s*)?", expression)
    if not shape:
        return None
    left, right = (number_of(values.get(name, name)) for name in (shape[1], shape[3] or "0"))
    function = _OPERATORS.get(shape[2] or "+")
    return None if left is None or right is None or not function else int(function(left, right))


def decide(words: Sequence[str]) -> bool | None:
    """The answer of `test` to these expanded words; None when it cannot be told."""
    for joiners, decisive in ((("||", "-o"), True), (("&&", "-a"), False)):
        for index, word in enumerate(words[1:-1], 1):
            if word in joiners:
                sides = decide(words[:index]), decide(words[index + 1 :])
                return decisive if decisive in sides else None if None in sides else not decisive
    if words and words[0] == "!":
        return None if (answer := decide(words[1:])) is None else not answer
    if not all(map(is_known, words)):
        return None
    match words:
        case [word] | ["-n", word]:
            return bool(word)
        case ["-z", word]:
            return not word
        case [left, "=" | "==" | "!=" as sign, right] if "*" not in right:
            return (left == right) != (sign == "!=")
        case [left, sign, right] if sign.startswith("-"):
            number = calculate(f"{left} {_SIGNS.get(sign, '?')} {right}", {})
            return None if number is None else bool(number)
    return None
