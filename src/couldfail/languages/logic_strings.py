"""Strings that carry logic: regular expressions, SQL and formats. It reads their text, so it serves every language."""

import re
from typing import Literal, NamedTuple

from couldfail.languages.declarations import Text

Kind = Literal["pattern", "query", "format"]

_QUERY = re.compile(
    r"""(?s)\w*["'`]+\s*(SELECT\b.*\bFROM|UPDATE\b.*\bSET|DELETE FROM|WITH\b.*\bSELECT|WHERE|AND|ORDER BY)\b"""
    r"""|\w*["'`]+\s*(select\b.*\bfrom|update\b.*\bset|delete from)\b.*(\bwhere\b.*[=<>]|\border by\b)"""
)
_FORMAT = re.compile(r"%[YyH].?%[mdM]|%[dmbB].?%[dmbBY]|(?:%|:,?)\.\d[f%]|YYYY.?MM|yyyy.?MM")
_VALUE = r"""(?:\?|%s|%\(\w+\)s|[:$@]\w+|\$?\{[^{}]*\}|'[^']*'|[\w.]+(?![\w.(]))"""
_CONDITION = re.compile(
    rf"(?i)\b(?:WHERE|AND|HAVING)\s+([\w.]+\s*(?:[<>!]?=|<>|[<>]|\bI?LIKE\b|\bIS(?: NOT)?\b)\s*{_VALUE})"
)
_PARAMETER = re.compile(r"\?|%s|%\(\w+\)s|(?<![:\w])[:$@]\w+")
# For each kind, what to look for and what to put in its place. The first that applies is used.
_ALTERATIONS: dict[Kind, list[tuple[str, str]]] = {
    "pattern": [
        (r"\\d", r"\\D"),
        (r"\\w", r"\\W"),
        (r"(?<!\\)\[\^", "["),
        (r"(?<!\\)\[", "[^"),
        (r"\\s", r"\\S"),
        (r"""^(\w*(?:"{3}|'{3}|["'`/])(?:\(\?[a-z]+\))?)""", r"\1(?!)"),
    ],
    "query": [
        (r"(?i)\bDESC\b", "ASC"),
        (r"(?i)\bASC\b", "DESC"),
        (r"(?i)(ORDER BY [\w.]+)(?![\w.(])", r"\1 DESC"),
    ],
    "format": [(r"\.[0-8]([f%])", r".9\1"), ("%d", "%j"), ("%m", "%d"), ("%M", "%S"), ("MM", "mm")],
}


class Altered(NamedTuple):
    written: str
    description: str
    is_undo: bool = False


def kind_of(text: Text) -> Kind | None:
    if text.is_pattern:
        return "pattern"
    if _QUERY.match(text.written):
        return "query"
    return "format" if _FORMAT.search(text.written) else None


def meaning(text: Text) -> str:
    """Equal for strings that differ only in their quotes and layout."""
    return " ".join(re.sub(r"""^\w*["'`]+|["'`]+$""", "", text.written).split())


def altered(text: Text, kind: Kind, was: Text | None) -> Altered | None:
    """A string that behaves otherwise. Where it can be, that is the one that it replaced."""
    if kind == "query" and (loosened := _without_a_condition(text.written, was)):
        return loosened
    if was and _needs(was, kind) == _needs(text, kind):
        return Altered(was.written, f"the edit to the {kind} undone", is_undo=True)
    for sought, replacement in _ALTERATIONS[kind]:
        if (written := re.sub(sought, replacement, text.written, count=1)) != text.written:
            return Altered(written, f"the {kind} altered")
    return None


def _without_a_condition(query: str, was: Text | None) -> Altered | None:
    """The query with its last new condition made true. Its parameters stay, so that it still runs."""
    before = meaning(was) if was else ""
    conditions = list(_CONDITION.finditer(query))
    new = [found for found in conditions if " ".join(found[1].split()) not in before]
    if not new or (was and len(conditions) <= len(_CONDITION.findall(was.written))):
        return None
    start, end = new[-1].span(1)
    condition = " ".join(new[-1][1].split())
    written = f"{query[:start]}({query[start:end]} OR 1=1){query[end:]}"
    return Altered(written, f"the condition `{condition}` dropped", is_undo=bool(was))


def _needs(text: Text, kind: Kind) -> list[str]:
    """What the code around a string must supply or can take from it: variables, parameters and groups."""
    variables = re.findall(r"\{([A-Za-z_][\w.]*)", text.written)
    if kind == "pattern":
        return [*variables, *re.findall(r"(?<!\\)\((?:\?P?<\w+>|(?!\?))", text.written)]
    return [*variables, *_PARAMETER.findall(text.written)] if kind == "query" else variables
