"""A status line on standard error, while that is a terminal."""

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.status import Status


class StatusLine:
    def __init__(self, status: "Status") -> None:
        self._status = status
        self._activity = ""

    def stage(self, activity: str) -> None:
        self._activity = activity
        self._status.update(activity)

    def advance(self, done: int, total: int) -> None:
        self._status.update(f"{self._activity}: {done} of {total}")


@contextlib.contextmanager
def status_line() -> Iterator[StatusLine | None]:
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield None
        return
    from rich.console import Console

    with Console(stderr=True).status("reading the change", spinner_style="none") as status:
        yield StatusLine(status)
