"""Follows a run's events, to show progress and to tell when it has stalled."""

import time
from pathlib import Path

from couldfail.engine.runners.base import OnProgress, Request
from couldfail.engine.runners.python import events


class Watch:
    def __init__(self, events: Path, log: Path, request: Request, progress: OnProgress | None = None) -> None:
        self.events, self.log, self.request, self.progress = events, log, request, progress
        self.started = self.last_progress = time.monotonic()
        self.read = self.printed = self.begun = self.ended = self.total = 0

    def overdue(self) -> bool:
        with self.events.open("rb") as stream:
            stream.seek(self.read)
            data = stream.read()
        data = data[: data.rfind(b"\n") + 1]
        self.read += len(data)
        fresh = [event for event in events.decode(data) if event.kind != "hit"]
        self.begun += sum(event.kind == "begin" for event in fresh)
        self.ended += sum(event.kind == "end" for event in fresh)
        for event in fresh:
            if self.request.on_failure and event.outcome in ("failed", "error"):
                self.request.on_failure(event.name)
        self.total = max([self.total, *(len(event.cases) for event in fresh)])
        printed = self.log.stat().st_size
        # A build that prints is at work, but a test that prints may be looping.
        if fresh or (printed > self.printed and self.begun == self.ended and self.request.command):
            self.last_progress = time.monotonic()
        self.printed = printed
        if self.progress and self.total:
            self.progress(self.ended, max(self.total, self.ended))
        return self.is_out_of_budget or time.monotonic() - self.last_progress > self.request.stall

    @property
    def is_out_of_budget(self) -> bool:
        return self.request.deadline is not None and time.monotonic() > self.request.deadline
