"""Declarative code: guards and constraints that a framework enforces, so that no statement of the project runs them.

Coverage says nothing about them, and neither does a mutant in the function below. They are known by their names.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol, cast

from couldfail.languages import support_for
from couldfail.languages.effects import is_incidental, split_words

# login: who is calling. permission: any other guard on a request. validation: what a value may be.
# storage: a constraint that the database enforces. incidental: it only describes or tunes.
Concern = Literal["login", "permission", "validation", "storage", "incidental"]
Span = tuple[int, int]

_DESCRIBES_OR_TUNES = re.compile(
    r"(api|swagger|openapi|extend|auto|doc)s?( |$)(?!key|token|auth|view|login)|.*\b(doc|docs|deprecated|help|"
    r"index|compress\w*|gzip|etag|morgan|profile[dr]?|timed|traced?|instrument\w*|retry|describe|meta|vary)\b"
)
_PERMISSION = re.compile(
    r"\b(perm|perms|permissions?|permit|roles?|scopes?|admins?|staff|superuser|owners?|authori[sz]\w+|acl|rbac|"
    r"polic(y|ies)|abilit(y|ies)|restrict\w*|forbid|deny|passes test|member\w*)\b"
)
_LOGIN = re.compile(
    r"\b(auth|authn|authenticat\w+|login|logged|signed in|jwt|bearer|oauth|passport|token|api ?key|protect(ed)?|"
    r"current (\w+ )?user|credentials?)\b"
)
_GUARD = re.compile(
    r"\b(guards?|guarded|requires?|required|ensure|verify|security|only|csrf|throttl\w+|rate ?limit\w*|limiter|"
    r"signature|allow any|public)\b"
)
_DEMANDS = re.compile(
    r"(?:await )?(?:[\w$]+\.)*(_?(?:require|ensure|verify|check|assert|enforce|authori[sz]e)\w*)\("
)
_VALIDATES = re.compile(r"\b(validat\w+|celebrate)\b")
_GENEROUS_LENGTH = 100  # from here on, an upper limit sizes the storage, and is no rule of the product


class TextEdit(NamedTuple):
    start: int
    end: int
    text: str = ""


@dataclass(frozen=True)
class Declaration:
    """One guard, constraint or description."""

    text: str  # as a person would read it; equal for those that differ only in layout and messages
    concern: Concern
    span: Span
    removal: TextEdit | None = None  # None: the code does not work without it
    is_routine: bool = False  # it comes with most new fields, so it counts only when edited later


@dataclass(frozen=True)
class Owner:
    """A route, function, class or field, with all that is declared about it."""

    name: str  # the same on both sides of a change
    declarations: Sequence[Declaration]
    # Writing another version's `text` over this span gives the owner that version's declarations.
    span: Span
    text: str
    function_line: int = 0  # of the function that it guards
    is_shared: bool = False  # it declares for many routes, as a router, a class or an alias does


class Text(NamedTuple):
    """A string or a regular expression, as it is written, with its quotes."""

    span: Span
    written: str
    is_pattern: bool  # its place shows that it is a regular expression


class Declarative(Protocol):
    def owners(self, data: bytes) -> list[Owner]:
        """Also those with no declarations, as another version of them may have some."""

    def texts(self, data: bytes) -> list[Text]: ...

    def edited(self, data: bytes, edits: Sequence[TextEdit], old: bytes) -> bytes | None:
        """The file with these edits, and the imports of its `old` version that they need.

        None if the result would not load."""


def declarative_of(path: str) -> Declarative | None:
    return cast(Declarative | None, support_for(path, "declarations"))


def concern_of(name: str) -> Concern | None:
    """What a decorator, a middleware or a dependency is for, if its name says so."""
    words = split_words(name)
    phrase = " ".join(words)
    if _DESCRIBES_OR_TUNES.match(phrase) or is_incidental(words):
        return "incidental"
    if _PERMISSION.search(phrase):
        return "permission"
    if _LOGIN.search(phrase):
        return "login"
    if _VALIDATES.search(phrase):
        return "validation"
    return "permission" if _GUARD.search(phrase) else None


def calls_a_guard(statement: str) -> bool:
    """Whether a statement only calls something that refuses access, such as `require_admin(user)`."""
    call = _DEMANDS.match(statement)
    phrase = " ".join(split_words(call[1])) if call else ""
    return bool(
        re.search(
            r"\b(auth|login|logged|perm|permissions?|roles?|admin|staff|owner(ship)?|authori[sz]\w+)\b",
            phrase,
        )
    )


def implies_login(declaration: Declaration) -> bool:
    """Whether a guard asks what the caller may do, and so also turns away whoever is not logged in."""
    return declaration.concern == "permission" and bool(
        _PERMISSION.search(" ".join(split_words(declaration.text)))
    )


def is_generous_length(limit: str) -> bool:
    digits = limit.replace("_", "")
    return not digits.isdecimal() or len(digits) > 9 or int(digits) >= _GENEROUS_LENGTH


def without_item(text: str, span: Span) -> TextEdit:
    """The edit that takes an item out of a list, with the comma after it."""
    comma = re.compile(r"\s*, ?").match(text, span[1])
    return TextEdit(span[0], comma.end() if comma else span[1])


def applied(text: str, edits: Sequence[TextEdit]) -> str:
    for start, end, replacement in sorted(edits, reverse=True):
        text = text[:start] + replacement + text[end:]
    return text
