"""Takes secrets out of everything that couldfail writes, prints or sends.

A secret is found by its value (`values.py`), where the environment or a `.env` file gives it away, or
by its shape (`shapes.py`). Hooks load this package, so it imports nothing slow.
"""

from __future__ import annotations

import os
import re
import shlex

from couldfail.core.redaction import escapes, shapes, values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

MARK = "<redacted>"
PLAIN_MARK = "REDACTED"  # for where a shell or an XML parser would read the angle brackets


def redact(text: str, mark: str | Callable[[str], str] = MARK, *, random_words: bool = False) -> str:
    """The text with a mark in place of each secret, and with as many lines as before.

    `random_words` also hides whatever looks random. That takes commit ids too, so it is not for reports.
    """
    if len(text) < values.SHORTEST:
        return text
    spans = [*values.known().find(text), *shapes.find(text)]
    spans += shapes.random_words(text) if random_words else ()
    parts, done = [], 0
    for start, end in _joined(spans):
        secret = text[start:end]
        shown = mark if isinstance(mark, str) else mark(secret)
        parts += [text[done:start], "\n".join([shown] * (secret.count("\n") + 1))]
        done = end
    return "".join([*parts, text[done:]])


def _joined(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def safe(text: str) -> str:
    """Text that is fit to print: it holds no secret, and cannot steer a terminal or a CI service."""
    return escapes.escape(redact(text))


def in_data(data: Any, clean: Callable[[str], str] = redact) -> Any:
    """A copy of lists, dicts and structs, with each text in them cleaned. Keys and enums stay."""
    if type(data) is str:
        return clean(data)
    if isinstance(data, dict):
        return {key: in_data(value, clean) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [in_data(value, clean) for value in data]
    if fields := getattr(data, "__struct_fields__", None):
        return type(data)(**{name: in_data(getattr(data, name), clean) for name in fields})
    return data


def in_file(data: bytes) -> bytes:
    """A text file without its secrets. JSON and XML stay valid, and a binary file stays as it is."""
    return data if b"\0" in data else os.fsencode(redact(os.fsdecode(data), PLAIN_MARK))


def shell_command(words: Iterable[str]) -> str:
    """Like `shlex.join`, but it names the variable that holds a secret, so redaction does not break it."""
    holders = values.known().holders
    quoted = []
    for word in words:
        held = sorted((value for value in holders if value in word), key=len, reverse=True)
        if not held or redact(word) == word:
            quoted.append(shlex.quote(word))
            continue
        parts = filter(None, re.split(f"({'|'.join(map(re.escape, held))})", word))
        quoted.append("".join(f'"${holders[part]}"' if part in held else shlex.quote(part) for part in parts))
    return " ".join(quoted)
