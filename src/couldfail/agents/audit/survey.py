"""Grades many transcripts, on all cores, and counts each result once."""

import hashlib
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

from couldfail.agents.claims.changes import is_within
from couldfail.agents.claims.grades import Result
from couldfail.agents.claims.grading import grade
from couldfail.agents.clients import NAMES, transcripts
from couldfail.agents.clients.events import Session
from couldfail.core.errors import UserError
from couldfail.system.process import cores

T = TypeVar("T")
PARALLEL_BYTES = 8 * 1024 * 1024


@dataclass(frozen=True)
class SessionFilter:
    paths: Sequence[Path] = ()
    clients: Sequence[str] = NAMES
    project: str | None = None  # a folder, or a part of its name
    since: float | None = None

    def wants(self, session: Session) -> bool:
        project = self.project
        is_its = (
            not project or project in session.project or is_within(session.project, os.path.abspath(project))
        )
        if project and not os.path.basename(project.rstrip("/")).strip("."):
            is_its = is_within(session.project, os.path.abspath(project))
        return is_its and session.client in self.clients


@dataclass
class Surveyed(Generic[T]):
    file: Path
    client: str = ""
    project: str = ""
    results: list[T] = field(default_factory=list)
    skipped: dict[str, int] = field(default_factory=dict)
    problem: str | None = None


def _one(selection: SessionFilter, job: Callable[[Session], list[T]], file: Path) -> Surveyed[T] | None:
    try:
        session = transcripts.read(file)
        if not selection.wants(session):
            return None
        return Surveyed(file, session.client, session.project, job(session), session.skipped)
    except transcripts.NoTranscript as problem:
        return Surveyed(file, problem=str(problem))
    except OSError as error:
        return Surveyed(file, problem=f"it cannot be read: {error.strerror}")


def each(selection: SessionFilter, job: Callable[[Session], list[T]]) -> Iterator[Surveyed[T]]:
    """Yield a job's results for each transcript, oldest first."""
    files = transcripts.find(selection.paths, selection.clients)
    if not files:
        places = selection.paths or [
            f for name in selection.clients for f in transcripts.reader(name).folders()
        ]
        raise UserError(
            "no-transcripts", f"found no transcript in {', '.join(map(str, places))}; give their folder"
        )
    files = [file for file in files if transcripts.modified(file) >= (selection.since or 0)]
    work = partial(_one, selection, job)
    size = sum(file.stat().st_size for file in files if file.is_file())
    if cores() > 1 and len(files) > 1 and size > PARALLEL_BYTES:
        import multiprocessing

        with multiprocessing.Pool(min(cores(), 4), _leave_signals) as pool:
            yield from filter(None, pool.imap(work, files, chunksize=2))
        return
    for found in filter(None, map(work, files)):
        if found.problem and list(selection.paths) == [found.file]:
            raise UserError("bad-transcript", f"{str(found.file)!r} is not a transcript: {found.problem}")
        yield found


def _leave_signals() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


class SeenKeys:
    """Recognises results that were already counted, since a forked session copies its parent's history."""

    def __init__(self) -> None:
        self._seen: set[bytes] = set()

    def is_new(self, kind: str, key: str) -> bool:
        before = len(self._seen)
        self._seen.add(hashlib.blake2b((kind + key).encode(errors="replace"), digest_size=8).digest())
        return not key or len(self._seen) > before


def graded(selection: SessionFilter) -> Iterator[Surveyed[Result]]:
    seen, since = SeenKeys(), selection.since or 0
    for found in each(selection, grade):
        found.results = [
            r for r in found.results if (r.time or since) >= since and seen.is_new(type(r).__name__, r.key)
        ]
        yield found
