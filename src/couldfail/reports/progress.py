"""Progress on standard error: a status line on a terminal, and a few plain lines in the log of a long run."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator

from couldfail.core.model import Finding, Level
from couldfail.core.redaction import safe
from couldfail.core.words import duration

QUIET_SECONDS = 10  # a check that ends sooner says only what is red before its report
LOG_EVERY_SECONDS = 30
MOST_FAILURES = 10  # that are named as they happen
BAR = 20  # characters


class StatusLine:
    """Shows progress: `show` replaces the status line, and `say` prints a line that stays."""

    def __init__(self, show: Callable[[str], object] | None, say: Callable[[str], object]) -> None:
        self._show = show
        self._say = say
        self._activity = ""
        self._held: list[str] = []
        self._failures = 0
        self._started = time.monotonic()
        self._pace_from = self._started, 0, 0  # when a count was first seen, what it was, and of how many
        self._next_line = self._started + QUIET_SECONDS

    def stage(self, activity: str) -> None:
        self._activity, self._pace_from = safe(activity), (time.monotonic(), 0, 0)
        if self._show:
            self._show(self._activity)
        self._flush()

    def advance(self, done: int, total: int) -> None:
        now = time.monotonic()
        since, first, known = self._pace_from
        if total != known or done < first:  # another run, whose start-up says nothing of its pace
            since, first, _ = self._pace_from = now, done, total
        text = f"{self._activity}: {done} of {total}"
        if now - since > 5 and first < done < total:
            text += f", about {duration((now - since) * (total - done) / (done - first))} left"
        if self._show:
            filled = BAR * done // max(total, 1)
            self._show(f"{'━' * filled}{'·' * (BAR - filled)} {text}")
        elif now >= self._next_line:
            self._next_line = now + LOG_EVERY_SECONDS
            self._say(text)
        self._flush()

    def estimate(self, what: str, seconds: float) -> None:
        if seconds >= QUIET_SECONDS:
            self._say(safe(f"running {what}: about {duration(seconds)}"))

    def failed(self, test: str) -> None:
        self._failures += 1
        if self._failures <= MOST_FAILURES:
            self._say(_one_line(f"failed: {test}"))

    def found(self, finding: Finding) -> None:
        """An error decides the verdict, so it is said at once."""
        line = f"{finding.level}[{finding.rule}]: {finding.message}"
        if finding.level is Level.ERROR:
            self._say(_one_line(line))
        elif finding.level is Level.WARNING:
            self._held.append(line)
            self._flush()

    def _flush(self) -> None:
        while self._held and time.monotonic() - self._started >= QUIET_SECONDS:
            self._say(_one_line(self._held.pop(0)))


def _one_line(text: str) -> str:
    return safe(" ".join(text.split()))


@contextlib.contextmanager
def status_line() -> Iterator[StatusLine]:
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield StatusLine(None, lambda text: print(text, file=sys.stderr, flush=True))
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(stderr=True, markup=False, highlight=False)
    with console.status("reading the change", spinner_style="none") as status:
        yield StatusLine(lambda text: status.update(Text(text)), console.print)
