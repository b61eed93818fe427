"""`couldfail.check`, the public call. docs/library.md describes it."""

import contextvars
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec

from couldfail.agents.hooks import owner
from couldfail.api.check import acceptances, check_change
from couldfail.core import limits
from couldfail.core.config import Acceptance, Seconds, Text
from couldfail.core.errors import BadOption, NotMeasured, UserError
from couldfail.core.model import Report, redacted
from couldfail.core.options import CheckOptions, Stage
from couldfail.core.redaction import redact, values
from couldfail.system import log

PathLike = str | os.PathLike[str]

_logger = logging.getLogger("couldfail")
_logger.addHandler(logging.NullHandler())


def check(
    path: PathLike = ".",
    *,
    base: str | None = None,
    test_command: str | None = None,
    python: PathLike | None = None,
    static: bool = False,
    refactor: bool = False,
    budget: float | None = None,
    test_timeout: float | None = None,
    full: bool | None = None,
    all_mutants: bool = False,
    jobs: int | None = None,
    cache: bool | None = None,
    ticket: Sequence[str] = (),
    held_out: PathLike | None = None,
    reveal: bool = False,
    stage: Stage = "inner",
    evidence: PathLike | None = None,
    accept: Sequence[str] = (),
    reason: str | None = None,
    approved_by: Sequence[str] = (),
) -> Report:
    """Check the change in the git work tree around `path`, as `couldfail check` would in that folder.

    Each option is the flag of the same name, and a relative path in one starts at `path`. The report has
    its secrets redacted. Nothing is printed, and several threads may call this at once.

    Raises:
        UserError: An option, the repository, its configuration or the environment is wrong.
        NotMeasured: The change could not be read, for example because it is past a limit on input.
    """
    start = _path("path", path).resolve()
    if not start.is_dir():
        raise BadOption(f"path: {str(start)!r} is not a folder")
    options = CheckOptions(
        start=start,
        base=_valid("base", base, Text | None),
        test_command=_valid("test_command", test_command, Text | None),
        python=None if python is None else _interpreter(start, python),
        static=_valid("static", static, bool),
        refactor=_valid("refactor", refactor, bool),
        budget=_valid("budget", budget, Annotated[float, msgspec.Meta(ge=0)] | None),
        test_timeout=_valid("test_timeout", test_timeout, Seconds | None),
        full=_valid("full", full, bool | None),
        all_mutants=_valid("all_mutants", all_mutants, bool),
        jobs=_valid("jobs", jobs, Annotated[int, msgspec.Meta(ge=1)] | None),
        cache=_valid("cache", cache, bool | None),
        tickets=_valid("ticket", [ticket] if isinstance(ticket, str) else ticket, tuple[str, ...]),
        held_out=_folder("held_out", start, held_out),
        reveal=_valid("reveal", reveal, bool),
        stage=_valid("stage", stage, Stage),
        evidence=_folder("evidence", start, evidence),
        approved_by=_valid("approved_by", approved_by, tuple[str, ...]),
    )
    accepted = acceptances(_valid("accept", accept, list[str]), _valid("reason", reason, str | None))
    for flag, is_given in (("--accept", accepted), ("--approved-by", approved_by), ("--reveal", reveal)):
        if is_given:
            owner.require_a_person(["check", flag])
    sys.setrecursionlimit(max(sys.getrecursionlimit(), limits.RECURSION))
    return contextvars.copy_context().run(_check_in_own_context, options, accepted)


def _check_in_own_context(options: CheckOptions, accepted: Sequence[Acceptance]) -> Report:
    """Secrets are read afresh for each check, as the environment and `.env` files may have changed."""
    secrets = values.Secrets()
    secrets.add(os.environ.items())
    secrets.look_in(str(options.start))
    values.of_this_check.set(secrets)
    log.destination.set(_logger.warning)
    try:
        return redacted(check_change(options, accepted).report)
    except (UserError, NotMeasured) as error:
        error.args = tuple(redact(str(part)) for part in error.args)
        raise


def _valid(name: str, value: object, kind: Any) -> Any:
    """Return an option's value as the given type, or raise BadOption."""
    if isinstance(value, str) and "\0" in value:
        raise BadOption(f"{name} holds a NUL character")
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        problem = "it is empty" if "matching regex" in str(error) else error
        raise BadOption(f"{name}={redact(repr(value))}: {problem}") from None


def _path(name: str, given: PathLike) -> Path:
    return Path(_valid(name, os.fspath(given) if isinstance(given, os.PathLike) else given, Text))


def _folder(name: str, start: Path, given: PathLike | None) -> Path | None:
    if given is None:
        return None
    folder = (start / _path(name, given)).resolve()
    if folder.is_file():
        raise BadOption(f"{name}: {str(folder)!r} is a file, not a folder")
    return folder


def _interpreter(start: Path, given: PathLike) -> str:
    """A bare name such as `python3` stays, to be looked up on PATH. A link is kept, as a venv needs it."""
    path = start / os.path.expanduser(_path("python", given))
    return str(path) if "/" in os.fspath(given) or path.is_dir() else os.fspath(given)
