"""Finds transcripts, and tells by its content which client wrote each."""

import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol, cast

from couldfail.agents.clients import NAMES, load_module
from couldfail.agents.clients.events import Session
from couldfail.agents.clients.lines import Row, rows
from couldfail.core import limits
from couldfail.core.clients import titles
from couldfail.core.errors import UserError

_FIRST_ROWS = 200


class TranscriptReader(Protocol):
    def folders(self) -> list[Path]:
        """Return the folders in which the client keeps its transcripts."""

    def recognises(self, row: Row) -> bool:
        """Whether a JSON line, among the first of a file, shows that this client wrote it."""

    def is_part_of_another(self, file: Path) -> bool:
        """Whether reading another file gives this one's events too."""

    def read(self, file: Path) -> Session:
        """Return the session, whose events may be read lazily."""


class NoTranscript(Exception):
    pass


def reader(client: str) -> TranscriptReader:
    return cast(TranscriptReader, load_module(client, "transcript"))


def find(paths: Sequence[Path], clients: Sequence[str] = NAMES) -> list[Path]:
    """Return the transcripts, oldest first, so that copied history counts in the session where it began."""
    for path in paths:
        if not path.exists():
            raise UserError(
                "bad-path", f"{str(path)!r} does not exist; give a transcript or a folder of them"
            )
    tops = paths or [folder for name in clients for folder in reader(name).folders() if folder.is_dir()]
    found = {os.path.realpath(file): file for top in tops for file in _below(top)}
    return sorted(found.values(), key=lambda file: (file.stat().st_mtime, file))


def _below(top: Path) -> Iterator[Path]:
    if not top.is_dir():
        if not top.is_file():
            raise UserError("bad-path", f"{str(top)!r} is not a regular file; save the transcript to one")
        yield top
    for folder, _, names in os.walk(top):
        for file in (Path(folder, name) for name in names if name.endswith((".jsonl", ".jsonl.zst"))):
            if file.is_file() and not any(reader(name).is_part_of_another(file) for name in NAMES):
                yield file


def read(file: Path) -> Session:
    skipped: dict[str, int] = {}
    try:
        with file.open("rb") as stream:
            start = stream.read(4096)
        if not start.strip():
            raise NoTranscript("it is empty")
        if b"\0" in start and not start.startswith(b"\x28\xb5"):
            raise NoTranscript("it is not UTF-8 text")
        for _, row in itertools.islice(rows(file, skipped), _FIRST_ROWS):
            for name in NAMES:
                if reader(name).recognises(row):
                    return reader(name).read(file)
    except OSError as error:
        raise NoTranscript(f"it cannot be read: {error.strerror}") from None
    if "too_long" in skipped:
        most = limits.size(limits.TRANSCRIPT_LINE_BYTES)
        raise NoTranscript(f"it has a line above the limit of {most}, and no message")
    raise NoTranscript(f"it holds no message from {titles('or')}")
