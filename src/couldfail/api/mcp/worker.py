"""The confined process that runs one check for the server. It prints each piece of news as a line of JSON."""

import sys
from pathlib import Path
from typing import Literal

import msgspec

from couldfail.api import done
from couldfail.api.check import check_change
from couldfail.api.mutate import MutationRun
from couldfail.api.suggest import suggest_tests
from couldfail.core import limits
from couldfail.core.errors import NotMeasured, UserError
from couldfail.core.model import Report, redacted
from couldfail.core.options import CheckOptions, Suite
from couldfail.core.redaction import safe
from couldfail.reports.progress import StatusLine


class Request(msgspec.Struct, frozen=True):
    tool: Literal["check", "done_verify", "suggest"]
    base: str | None = None
    only: tuple[str, ...] = ()  # ids of criteria
    paths: tuple[str, ...] = ()  # to mutate
    # The rest is the user's choice, and never the agent's.
    python: str | None = None
    test_command: str | None = None
    test_timeout: float | None = None
    suites: tuple[Suite, ...] = ()
    is_confined: bool = False


class News(msgspec.Struct, forbid_unknown_fields=True):
    activity: str | None = None
    report: Report | None = None
    error: str | None = None


def _tell(news: News) -> None:
    sys.stdout.buffer.write(b"\n" + msgspec.json.encode(news) + b"\n")
    sys.stdout.flush()


def _run(request: Request) -> Report:
    options = CheckOptions(
        base=request.base,
        python=request.python,
        test_command=request.test_command,
        test_timeout=request.test_timeout,
        suites=request.suites,
        is_enclosed=request.is_confined,
    )
    # Only the status line is passed on. The lines that stay name failing tests, which may be held out.
    progress = StatusLine(lambda text: _tell(News(activity=text.lstrip("━· "))), lambda text: None)
    if request.tool == "check":
        return check_change(options, progress=progress).report
    if request.tool == "suggest":
        run = MutationRun(tuple(map(Path, request.paths)))
        return suggest_tests(options, run, progress, blank=True).report
    return done.verify(None, request.only, options, progress=progress).report


def main() -> None:
    sys.setrecursionlimit(limits.RECURSION)
    try:
        _tell(News(report=redacted(_run(msgspec.json.decode(sys.argv[1], type=Request)))))
    except (UserError, NotMeasured) as error:
        _tell(News(error=safe(str(error))))


if __name__ == "__main__":
    main()
