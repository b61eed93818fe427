"""Finds transcripts, and tells by its content which client wrote each."""

import contextlib
import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol, cast

from couldfail.agents.clients import NAMES, load_module
from couldfail.agents.clients.events import Session
from couldfail.agents.clients.lines import FIRST_ROWS, Row, rows
from couldfail.core import limits
from couldfail.core.clients import CLIENTS, titles
from couldfail.core.errors import UserError

_DATABASES = {client.database: client.name for client in CLIENTS if client.database}


class TranscriptReader(Protocol):
    def folders(self) -> list[Path]:
        """Return the folders in which the client keeps its transcripts, or its database."""

    def recognises(self, row: Row) -> bool:
        """Whether a JSON line, among the first of a file, shows that this client wrote it."""

    def is_part_of_another(self, file: Path) -> bool:
        """Whether reading another file gives this one's events too."""

    def read(self, file: Path) -> Session:
        """Return the session, whose events may be read lazily."""


class DatabaseReader(TranscriptReader, Protocol):
    """For a client with a `database`. There, a session has the path `DATABASE/ID`. A failure is an OSError."""

    def sessions(self, database: Path) -> list[str]:
        """Return the ids of the sessions that are no part of another."""

    def modified(self, file: Path) -> float:
        """Return when a session last changed."""


class NoTranscript(Exception):
    pass


def reader(client: str) -> TranscriptReader:
    return cast(TranscriptReader, load_module(client, "transcript"))


def _database(file: Path) -> DatabaseReader | None:
    is_one = file.name in _DATABASES and file.is_file()
    return cast(DatabaseReader, reader(_DATABASES[file.name])) if is_one else None


def modified(file: Path) -> float:
    database = _database(file.parent)
    return database.modified(file) if database else file.stat().st_mtime


def find(paths: Sequence[Path], clients: Sequence[str] = NAMES) -> list[Path]:
    """Return the transcripts, oldest first, so that copied history counts in the session where it began."""
    for path in paths:
        if not path.exists() and not _database(path.parent):
            raise UserError(
                "bad-path", f"{str(path)!r} does not exist; give a transcript or a folder of them"
            )
    tops = paths or [folder for name in clients for folder in reader(name).folders() if folder.exists()]
    found = {os.path.realpath(each): each for top in tops for file in _below(top) for each in _within(file)}
    return sorted(found.values(), key=lambda file: (modified(file), file))


def _within(file: Path) -> list[Path]:
    if database := _database(file):
        with contextlib.suppress(OSError):  # `read` tells why
            return [file / name for name in database.sessions(file)]
    return [file]


def _below(top: Path) -> Iterator[Path]:
    if not top.is_dir():
        if not top.is_file() and not _database(top.parent):
            raise UserError("bad-path", f"{str(top)!r} is not a regular file; save the transcript to one")
        yield top
    for folder, _, names in os.walk(top):
        wanted = (name for name in names if name.endswith((".jsonl", ".jsonl.zst")) or name in _DATABASES)
        for file in (Path(folder, name) for name in wanted):
            if file.is_file() and not any(reader(name).is_part_of_another(file) for name in NAMES):
                yield file


def read(file: Path, clients: Sequence[str] = NAMES) -> Session:
    """A hook names its own client, so that the others' readers are not loaded."""
    skipped: dict[str, int] = {}
    try:
        if database := _database(file.parent):
            return database.read(file)
        if database := _database(file):
            database.sessions(file)
        with file.open("rb") as stream:
            start = stream.read(4096)
        if not start.strip():
            raise NoTranscript("it is empty")
        if b"\0" in start and not start.startswith(b"\x28\xb5"):
            raise NoTranscript("it is not UTF-8 text")
        for _, row in itertools.islice(rows(file, skipped), FIRST_ROWS):
            for name in clients:
                if reader(name).recognises(row):
                    return reader(name).read(file)
    except OSError as error:
        raise NoTranscript(f"it cannot be read: {error.strerror}") from None
    if "too_long" in skipped:
        most = limits.size(limits.TRANSCRIPT_LINE_BYTES)
        raise NoTranscript(f"it has a line above the limit of {most}, and no message")
    raise NoTranscript(f"it holds no message from {titles('or')}")
