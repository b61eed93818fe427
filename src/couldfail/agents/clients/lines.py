"""Streams a JSON Lines transcript, compressed or not, within a bound on memory."""

import io
import itertools
import os
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from couldfail.core.limits import TRANSCRIPT_LINE_BYTES
from couldfail.core.text import decode_leniently

HEAD, TAIL = 30_000, 60_000  # what is kept of a long output
FIRST_ROWS = 200  # those that must tell whose transcript it is
_ZSTD = b"\x28\xb5\x2f\xfd"

Row = dict[str, Any]
# What reading a row of an unexpected shape raises.
MISSHAPEN = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


def _open(file: Path) -> IO[bytes]:
    stream = io.BufferedReader(io.FileIO(file), 256 * 1024)
    if stream.peek(4)[:4] != _ZSTD:
        return stream
    import zstandard

    return io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True))


def rows(file: Path, skipped: dict[str, int], ignored: bytes = b"") -> Iterator[tuple[int, Row]]:
    """Each object with its line number. A line that holds `ignored` near its start is not decoded.

    Lines that cannot be read are counted in `skipped`, by cause. Give the same dict to the `Session`.
    """
    number = 0
    with _open(file) as stream:
        while True:
            try:
                line = stream.readline(TRANSCRIPT_LINE_BYTES)
                is_long = len(line) == TRANSCRIPT_LINE_BYTES and not line.endswith(b"\n")
                while is_long and line and not line.endswith(b"\n"):
                    line = stream.readline(1 << 20)
            except Exception:  # zstandard has an error of its own
                return tally(skipped, "torn")
            number += 1
            if is_long:
                tally(skipped, "too_long")
            elif not line:
                return None
            elif not line.isspace() and not (ignored and line.find(ignored, 0, 600) >= 0):
                if isinstance(row := _decode(line), dict):
                    yield number, row
                else:
                    tally(skipped, "torn")


def first_row(file: Path, is_wanted: Callable[[Row], object]) -> Row:
    """The first object near a file's start that is wanted, or else an empty one."""
    return next((row for _, row in itertools.islice(rows(file, {}), FIRST_ROWS) if is_wanted(row)), {})


def _decode(line: bytes) -> Any:
    import msgspec  # most hooks decode no transcript

    try:
        return msgspec.json.decode(line)
    except (ValueError, msgspec.DecodeError):
        import json

        try:  # JavaScript cuts text in the middle of a surrogate pair, which msgspec refuses
            return json.loads(decode_leniently(line))
        except (ValueError, RecursionError):
            return None
    except RecursionError:
        return None


def tally(skipped: dict[str, int], cause: str) -> None:
    skipped[cause] = skipped.get(cause, 0) + 1


def time_of(row: Row) -> float | None:
    try:
        return datetime.fromisoformat(row["timestamp"]).timestamp()
    except MISSHAPEN:
        return None


def text_of(content: Any) -> str:
    """A string, or the text blocks of a list."""
    if isinstance(content, list):
        return "\n".join(
            str(block["text"]) for block in content if isinstance(block, dict) and "text" in block
        )
    return content if isinstance(content, str) else ""


def shortened(output: str) -> str:
    return output if len(output) <= HEAD + TAIL else f"{output[:HEAD]}\n[... truncated ...]\n{output[-TAIL:]}"


def rows_holding(file: str, text: str, *, last_bytes: int | None = None) -> Iterator[Row]:
    """The objects of a live transcript that mention something, such as a call's id."""
    needle = text.encode(errors="replace")
    if not os.path.isfile(file):
        return
    with open(file, "rb") as stream:
        stream.seek(max(os.path.getsize(file) - last_bytes, 0) if last_bytes else 0)
        while line := stream.readline(TRANSCRIPT_LINE_BYTES):
            if needle in line and isinstance(row := _decode(line), dict):
                yield row
