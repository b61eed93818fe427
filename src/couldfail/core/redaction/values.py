"""Knows the values of this machine's secrets, and finds them in text: whole, encoded, cut short or wrapped."""

from __future__ import annotations

import os
import re
from contextvars import ContextVar
from functools import cache

from couldfail.core.redaction import env_files, names, shapes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

SHORTEST = 6  # characters; a shorter value turns up in honest text
_LONGEST = 20_000
# What a runner puts into a value: a line break with its margin, colours, and the backslashes of escaping.
_FILLER = re.compile(r"(?:\n[ \t]*(?:E(?=\s)|[|>│┃+](?=\s))|\\+[nrt]?|\x1b\[[\d;]*m|[\s│┃])+")
_ONE_WORD = re.compile(r"[a-z_]+|[A-Z_]+|[A-Z][a-z]+|\d+")
_WORDS = re.compile(r"[a-z_.:/-]+|[A-Z_-]+|[A-Z][a-z]+")
_PATH = re.compile(r"(?:\.{0,2}|~)/[a-z._][\w./-]*|[\w./-]+\.(?:json|pem|key|txt|ya?ml|p12)")
_CUT = ("...", "…")


class Secrets:
    def __init__(self) -> None:
        self.holders: dict[str, str] = {}  # the environment's variables that hold a secret, by their values
        self._values: set[str] = set()
        self._public: set[str] = set()
        self._commits: set[str] = set()
        self._searched: set[str] = set()
        # Each run of SHORTEST characters in any form of a secret: the forms, and where it starts in them.
        self._index: dict[str, list[tuple[str, int]]] = {}

    def add(self, variables: Iterable[tuple[str, str]]) -> None:
        for name, value in variables:
            for secret in _secrets_in(name, value.strip()[:_LONGEST]):
                if len(secret) < SHORTEST or names.is_common(secret):
                    continue
                if os.environ.get(name) == value and name.isidentifier():
                    self.holders[value] = name
                if secret not in self._values:
                    self._values.add(secret)
                    self._remember(secret)

    def _remember(self, secret: str) -> None:
        for form in {_FILLER.sub("", form) for form in _forms(secret)}:
            for at in range(len(form) - SHORTEST + 1):
                places = self._index.setdefault(form[at : at + SHORTEST], [])
                if at == 0 or len(places) < 20:  # a value that repeats itself must not make the search slow
                    places.append((form, at))

    def look_in(self, folder: str) -> None:
        """Read the `.env` files in a folder and above it, and all those of the repository around it."""
        for file in env_files.around(os.path.abspath(folder), self._searched, self._public):
            self.add(env_files.read(file))

    def never_hide(self, *commits: str) -> None:
        """A variable such as BUILD_TOKEN may hold the id of a commit that a report has to name."""
        self._commits.update(commits)

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        if not self._index:
            return
        flat, index, done = _FILLER.sub("", text), self._index, 0
        hits = [at for at in range(len(flat) - SHORTEST + 1) if flat[at : at + SHORTEST] in index]
        places = _places(text) if hits else []
        for at in hits:
            for form, offset in index[flat[at : at + SHORTEST]] if at + SHORTEST > done else ():
                first, last = _extent(flat, at, form, offset)
                start, end = places[first], places[last - 1] + 1
                if self._is_secret(flat[first:last], form, text, start, end):
                    while start and text[start - 1] == "\\":  # or it would escape the mark
                        start -= 1
                    yield start, end
                    done = max(done, last)
        # Filler may swallow a first or last letter, as in a backslash before a secret that starts with `n`.
        for value in self._values:
            if (
                len(value) >= 12
                and value in text
                and not _ONE_WORD.fullmatch(value)
                and not self._is_public(value)
            ):
                yield from (found.span() for found in re.finditer(re.escape(value), text))

    def _is_public(self, piece: str) -> bool:
        return piece in self._public or any(piece in commit for commit in self._commits)

    def _is_secret(self, piece: str, form: str, text: str, start: int, end: int) -> bool:
        """Whether a piece of a secret stands in a text as that secret, and not as words that it shares."""
        if self._is_public(piece):
            return False
        before, after = text[max(start - 3, 0) : start], text[end : end + 3]
        if piece == form:
            return _stands_alone(piece, before, after)
        is_word = bool(_ONE_WORD.fullmatch(piece))
        is_head = form.startswith(piece) and (not after or after.startswith(_CUT))
        is_tail = form.endswith(piece) and (not before or before.endswith(_CUT))
        is_marked = after.startswith(_CUT) if is_head else before.endswith(_CUT)
        is_words = bool(_WORDS.fullmatch(piece))
        if (is_head or is_tail) and (not is_words or (is_marked and (len(piece) > 8 or not is_word))):
            return not names.is_common(piece, "-_")
        return len(piece) >= (24 if is_words else 12)


def _stands_alone(secret: str, before: str, after: str) -> bool:
    """Whether a whole secret stands between these characters by itself. A long one always counts."""
    if _ONE_WORD.fullmatch(secret) and len(secret) < 16:  # not as part of a name, a path or a call
        return not re.search(r"(?:(?<!\\)\w|/|\w[.-])\Z", before) and not re.match(r"[\w/(]|[.-]\w", after)
    return len(secret) >= 8 or not (before[-1:].isalnum() or after[:1].isalnum())


# Set by a check that shares its process with others, whose secrets and public names must not mix with its own.
of_this_check: ContextVar[Secrets | None] = ContextVar("secrets", default=None)


def known() -> Secrets:
    """The secrets that redaction hides."""
    return of_this_check.get() or of_this_process()


@cache
def of_this_process() -> Secrets:
    secrets = Secrets()
    secrets.add(os.environ.items())
    try:
        secrets.look_in(os.getcwd())
    except FileNotFoundError:  # the working folder was deleted
        return secrets
    return secrets


def _secrets_in(name: str, value: str) -> Iterator[str]:
    """A variable's value, if its name says that it is secret, and any password or token inside it."""
    yield from (value[start:end] for start, end in shapes.find(value))
    if re.match(r"[\w+:.-]+://", value):
        # A password that was not encoded may hold any character.
        if found := re.fullmatch(r"[\w+:.-]+://[^:/@]*:(?!\d+/)((?:(?!://)[^$]|\$(?![{A-Z]))+)@[^@]+", value):
            yield found[1]
        if "WEBHOOK" in name.upper() and re.fullmatch(
            r"(?=.*\d)[\w-]{16,}", last := value.rpartition("/")[2]
        ):
            yield last
    elif names.is_secret_variable(name):
        is_setting = re.fullmatch(r"[\d.]{1,7}|\$\{.*\}|\$\(.*\)|\$[A-Z_]+|<.*>|[\W_]*", value)
        is_path = _PATH.fullmatch(value) or (value.startswith("/") and os.path.lexists(value))
        if not is_setting and not is_path:
            yield value
            yield from re.findall(r"\A(?:Bearer|Basic|Token) (\S+)\Z", value)
            yield from value.split(",") if re.fullmatch(r"[\w-]{8,}(?:,[\w-]{8,})+", value) else ()


def _forms(secret: str) -> set[str]:
    """How a program may spell a value: in a URL, in JSON, in a `repr`, in markup or in base64."""
    import binascii
    import json

    data = secret.encode(errors="replace")
    forms = {secret}
    for shift in range(3) if len(secret) >= 12 else ():  # as in HTTP's basic authentication
        encoded = binascii.b2a_base64(bytes(shift) + data, newline=False).decode()
        forms.add(encoded[(0, 2, 3)[shift] :].rstrip("="))
    if re.search(r"[^\w.-]", secret, re.ASCII):
        from urllib.parse import quote, quote_plus, unquote

        forms |= {quote(data, safe=kept) for kept in ("", "/", "!*'()", "!$&'()*+,/:;=?@")}
        forms |= {
            quote_plus(data),
            unquote(secret),
            json.dumps(secret)[1:-1],
            ascii(secret)[1:-1],
            repr(data)[2:-1],
        }
        forms |= {secret.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")}
        forms |= {secret.replace("'", "'\"'\"'"), re.sub("[&<>]", lambda c: f"\\u{ord(c[0]):04x}", secret)}
    return forms


def _places(text: str) -> list[int]:
    """Where in a text each character stands that is no filler."""
    places, done = list[int](), 0
    for filler in _FILLER.finditer(text):
        places += range(done, filler.start())
        done = filler.end()
    return [*places, *range(done, len(text))]


def _extent(text: str, at: int, form: str, offset: int) -> tuple[int, int]:
    """How far a text agrees with a form of a secret, on both sides of where they are known to agree."""
    start, end, shift = at, at + SHORTEST, offset - at
    while start > 0 and start + shift > 0 and text[start - 1] == form[start + shift - 1]:
        start -= 1
    while end < len(text) and end + shift < len(form) and text[end] == form[end + shift]:
        end += 1
    return start, end
