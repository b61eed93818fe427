"""Merges subagents' events into their parent's, in order of time."""

import heapq
import itertools
from collections.abc import Iterator

from couldfail.agents.clients.events import Event


class Threads:
    def __init__(self) -> None:
        self._waiting: list[tuple[float, int, Event | None, Iterator[Event]]] = []
        self._numbers = itertools.count()

    def add(self, events: Iterator[Event], start: float | None) -> None:
        """`events` are not read before `start`, so that few files are open at once."""
        heapq.heappush(self._waiting, (start or 0, next(self._numbers), None, events))

    def around(self, main: Iterator[Event]) -> Iterator[Event]:
        for event in main:
            if self._waiting:
                yield from self._until(event.time or 0)
            yield event
        yield from self._until(float("inf"))

    def _until(self, time: float) -> Iterator[Event]:
        while self._waiting and self._waiting[0][0] <= time:
            at, number, event, rest = heapq.heappop(self._waiting)
            if event:
                yield event
            if following := next(rest, None):
                heapq.heappush(self._waiting, (following.time or at, number, following, rest))
