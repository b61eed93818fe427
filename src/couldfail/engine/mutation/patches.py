"""Writes an edit as a patch that `git apply` accepts."""

import base64
import hashlib
import os
import string
import zlib
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile

from couldfail.core.redaction import redact, values

CONTEXT = 3


def patch(path: str, old: bytes, new: bytes) -> str:
    """Return a patch between versions that differ in one place. It applies, unless a secret was hidden in it."""
    before, after = _lines(old), _lines(new)
    head, old_end, new_end = _difference(before, after)
    start = max(head - CONTEXT, 0)
    following = before[old_end : old_end + CONTEXT]
    # Less context keeps the patch readable in a file that is not UTF-8. Git needs one line after.
    while not _is_text(before[start:head]):
        start += 1
    while len(following) > 1 and not _is_text(following):
        following.pop()
    if has_secret := (hidden := _redacted(old, values.known())) != old:
        shown = _lines(hidden)
        while shown[start:head] != before[start:head]:
            start += 1
        while len(following) > 1 and following != shown[old_end : old_end + len(following)]:
            following.pop()
        before, after, following = (
            shown,
            _lines(_redacted(new, values.known())),
            shown[old_end : old_end + len(following)],
        )
    rows = [
        *(b" " + line for line in before[start:head]),
        *(b"-" + line for line in before[head:old_end]),
        *(b"+" + line for line in after[head:new_end]),
        *(b" " + line for line in following),
    ]
    a, b = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    try:
        # A binary patch would hold the whole file.
        body = _joined(rows).decode(errors="replace" if has_secret else "strict")
    except UnicodeDecodeError:  # JSON cannot carry these bytes as text
        return f"diff --git {a} {b}\n{_binary(old, new)}"
    sizes = [end - start + len(following) for end in (old_end, new_end)]
    return f"--- {a}\n+++ {b}\n@@ -{start + 1},{sizes[0]} +{start + 1},{sizes[1]} @@\n{body}"


def insertion(path: str, old: bytes, line: int, text: bytes) -> str | None:
    """Return a patch that puts a text before a line. None if the lines there are not UTF-8.

    Its only context is what follows, so any number of such patches apply, in any order.
    """
    following = list(takewhile(bytes.strip, _lines(old)[line - 1 :]))
    unique = (n for n in range(1, len(following)) if old.count(b"".join(following[:n])) == 1)
    context, added = following[: next(unique, len(following))], _lines(text)
    if not _is_text([*context, *added]):
        return None
    rows = [*(b"+" + each for each in added), *(b" " + each for each in context)]
    header = f"--- {_quoted(f'a/{path}')}\n+++ {_quoted(f'b/{path}')}\n"
    return f"{header}@@ -{line},{len(context)} +{line},{len(rows)} @@\n{_joined(rows).decode()}"


def _joined(rows: Iterable[bytes]) -> bytes:
    return b"".join(row if row.endswith(b"\n") else row + b"\n\\ No newline at end of file\n" for row in rows)


@lru_cache(maxsize=16)
def _redacted(data: bytes, secrets: values.Secrets) -> bytes:
    """`secrets` is only part of the cache's key: another check in this process may know of others."""
    return os.fsencode(redact(os.fsdecode(data)))


def combine(old: bytes, versions: Iterable[bytes]) -> bytes:
    """Return a file with the edits of all these versions, less those that overlap an earlier one."""
    before = _lines(old)
    chosen: list[tuple[int, int, list[bytes]]] = []
    for after in map(_lines, versions):
        head, old_end, new_end = _difference(before, after)
        if all(old_end <= start or end <= head for start, end, _ in chosen):
            chosen.append((head, old_end, after[head:new_end]))
    for start, end, lines in sorted(chosen, reverse=True):
        before[start:end] = lines
    return b"".join(before)


def _difference(before: list[bytes], after: list[bytes]) -> tuple[int, int, int]:
    """Where the lines start to differ, and where they stop on each side."""
    shortest = min(len(before), len(after))
    head = next((n for n in range(shortest) if before[n] != after[n]), shortest)
    tail = next((n for n in range(shortest - head) if before[-1 - n] != after[-1 - n]), shortest - head)
    return head, len(before) - tail, len(after) - tail


def _is_text(lines: list[bytes]) -> bool:
    return all(line.decode(errors="replace").encode() == line for line in lines)


def _lines(data: bytes) -> list[bytes]:
    *whole, last = data.split(b"\n")
    return [line + b"\n" for line in whole] + ([last] if last else [])


def _quoted(path: str) -> str:
    plain = (string.ascii_letters + string.digits + string.punctuation).encode().translate(None, b'"\\')
    raw = os.fsencode(path)
    if all(byte in plain for byte in raw):
        return path
    return '"' + "".join(chr(byte) if byte in plain + b" " else f"\\{byte:03o}" for byte in raw) + '"'


def _binary(old: bytes, new: bytes) -> str:
    ids = [hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest() for data in (old, new)]
    packed = zlib.compress(new)
    chunks = [packed[at : at + 52] for at in range(0, len(packed), 52)]
    lengths = string.ascii_uppercase + string.ascii_lowercase
    rows = [lengths[len(chunk) - 1] + base64.b85encode(chunk, pad=True).decode() for chunk in chunks]
    return f"index {ids[0]}..{ids[1]}\nGIT binary patch\nliteral {len(new)}\n" + "\n".join(rows) + "\n\n"
