"""Optional configuration: `couldfail.toml`, or `[tool.couldfail]` in `pyproject.toml`."""

import difflib
import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, TypeVar, get_args

import msgspec
from msgspec import Meta, Struct

from couldfail.core import limits, screening, stored
from couldfail.core.errors import PastLimit, UserError
from couldfail.core.text import decode_text

VERSION = 1

S = TypeVar("S", bound=Struct)
Share = Annotated[float, Meta(ge=0, le=1)]
Seconds = Annotated[float, Meta(gt=0)]
Text = Annotated[str, Meta(pattern=r"\S")]
FailOn = Literal["refuted", "unproven", "never"]


class Acceptance(Struct, frozen=True, forbid_unknown_fields=True):
    fingerprint: Text
    reason: Text


class Container(Struct, frozen=True, forbid_unknown_fields=True):
    command: Text  # a prefix, with `{tree}` and `{lab}` where the two folders are mounted
    workdir: Text  # where it mounts the tree


class SuiteSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """How to test one folder."""

    folder: Text
    command: Text
    junit: Text | None = None
    coverage: Text | None = None


class Live(Struct, frozen=True, forbid_unknown_fields=True):
    """A team's choices for `couldfail install`. Each is the flag of the same name."""

    mode: Literal["observe", "warn", "enforce"] | None = None
    require: Literal["green", "proven"] | None = None
    settle: bool | None = None
    settle_on: Literal["claim", "change"] | None = None
    settle_with: Literal["tests", "check"] | None = None
    settle_seconds: Annotated[float, Meta(ge=1, le=limits.MOST_SETTLE_SECONDS)] | None = None
    settle_network: bool | None = None
    test_command: Text | None = None
    freeze: bool | None = None
    sandbox: bool | None = None


class Config(Struct, frozen=True, forbid_unknown_fields=True):
    version: Annotated[int, Meta(ge=1)] = VERSION
    test_command: Text | None = None
    junit: Text | None = None
    coverage: Text | None = None
    suite: tuple[SuiteSettings, ...] = ()
    python: Text | None = None
    budget: Annotated[float, Meta(ge=0)] = 120.0
    test_timeout: Seconds | None = None
    jobs: Annotated[int, Meta(ge=1)] | None = None
    fork: bool | None = None
    cache: bool = True
    full: bool = False
    slow_suite: Annotated[float, Meta(ge=0)] = 5.0
    fail_on: FailOn = "unproven"
    min_diff_coverage: Share = 0.6
    min_mutation_score: Share = 0.34
    tests: tuple[str, ...] = ()
    source: tuple[str, ...] = ()
    docs: tuple[str, ...] = ()
    ratchet: Literal["report", "strict"] = "report"
    protected: tuple[str, ...] = ()
    accept: tuple[Acceptance, ...] = ()
    done: Text | None = None
    held_out: Text | None = None
    setup: Text | None = None
    teardown: Text | None = None
    env: dict[str, str] = {}
    isolated: bool = False
    clone_databases: bool = True
    confine: bool = True
    writable: tuple[Text, ...] = ()
    hosts: tuple[Text, ...] = ()
    container: Container | None = None
    live: Live = Live()

    @property
    def stall_seconds(self) -> float:
        """How long one test may run before it counts as hanging."""
        return self.test_timeout or max(self.budget, 30.0)


def load(read: Callable[[str], bytes | None], where: str) -> Config:
    """Load the configuration through `read`, which gives a file's content.

    `where` names the source in errors.
    """
    if (data := read("couldfail.toml")) is not None:
        name = f"couldfail.toml {where}"
        document = _parse(data, name)
        is_pasted = document.keys() == {"tool"}  # from pyproject.toml, with its header
        return _convert(_own_table(document, document) if is_pasted else document, name)
    data = read("pyproject.toml") or b""
    name = f"pyproject.toml {where}"
    try:
        document = _parse(data, name)
    except UserError:
        if b"tool.couldfail" in data:
            raise
        return Config()  # its faults are for the tools that it configures to report
    return _convert(_own_table(document, {}), name)


def _own_table(document: dict[str, Any], default: dict[str, Any]) -> Any:
    tool = document.get("tool")
    return tool.get("couldfail", default) if isinstance(tool, dict) else default


def _parse(data: bytes, name: str) -> dict[str, Any]:
    try:
        return screening.load_toml(decode_text(data))
    except UnicodeDecodeError as error:
        raise UserError("bad-config", f"{name} is not UTF-8 (byte {error.start}); save it as UTF-8") from None
    except PastLimit as error:
        raise UserError("bad-config", f"{name} {error.fault}") from None
    except ValueError as error:
        raise UserError(
            "bad-config", f"{name} is not valid TOML: {error}{offending_line(data, error)}"
        ) from None


def _convert(table: Any, name: str) -> Config:
    if not isinstance(table, dict):
        raise UserError("bad-config", f"{name}: tool.couldfail must be a table")
    stored.require_known_version(name, table.get("version"), VERSION, "bad-config")
    if isinstance(live := table.get("live"), dict):
        table = table | {"live": _as(Live, live, f"[live] of {name}")}
    config = _as(Config, table, name)
    _check_values(config, name)
    return config


def _as(kind: type[S], table: dict[str, Any], name: str) -> S:
    table = _with_known_keys(table, kind.__struct_fields__, name)
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$.")
        key = re.split(r"\W", place)[0]
        value = f" has {key} = {table[key]!r}" if key in table else ""
        raise UserError(
            "bad-config", f"{name}{value}: {_plainly(problem, kind.__annotations__.get(key))}"
        ) from None


def _with_known_keys(table: dict[str, Any], known: Sequence[str], name: str) -> dict[str, Any]:
    """The table with `_` for `-` in its keys. Raises UserError for an unknown key."""
    for key in table:
        if "-" in key and key.replace("-", "_") in table:
            raise UserError("bad-config", f"{name} sets both '{key}' and '{key.replace('-', '_')}'; keep one")
    table = {key.replace("-", "_"): value for key, value in table.items()}
    for key in table:
        if key not in known:
            close = difflib.get_close_matches(key, known, 1)
            hint = f"did you mean '{close[0]}'?" if close else f"use {', '.join(known)}"
            raise UserError("bad-config", f"{name} has an unknown key '{key}'; {hint}")
    return table


def _check_values(config: Config, name: str) -> None:
    """Raise UserError for a value that has the right type, but cannot work."""
    if "\xa0" in (config.test_command or ""):  # as pasted from a web page
        raise UserError("bad-config", f"{name} has a no-break space in test_command; type a plain space")
    for pattern in (*config.tests, *config.source, *config.docs, *config.protected):
        require_pattern(pattern, name)
    if (container := config.container) and not (
        "{tree}" in container.command and "{lab}" in container.command
    ):
        raise UserError(
            "bad-config", f"{name}: container.command must mount {{tree}} at workdir, and {{lab}} at {{lab}}"
        )
    if container and not container.workdir.startswith("/"):
        raise UserError("bad-config", f"{name}: container.workdir must be an absolute path, such as /app")
    for variable in config.env:
        if not re.fullmatch(r"[A-Za-z_]\w*", variable, re.ASCII):
            raise UserError("bad-config", f"{name} has env.{variable!r}, which cannot name a variable")


def _plainly(problem: str, expected: object) -> str:
    """Reword one of msgspec's validation errors as advice."""
    if problem.startswith("Invalid enum"):
        choices = get_args(expected)
        return (
            f"use {', '.join(get_args(choices[0]) or choices)}"  # the first is a Literal, if it is optional
        )
    if "matching regex" in problem:
        return "a text is empty; fill it in, or leave its key out"
    if re.match(r"Expected `(int|float|bool)\b.*got `str`", problem):
        return "write a number, true or false without quotes or units"
    return problem


def offending_line(data: bytes, error: Exception) -> str:
    """Quote the line of a TOML error.

    It is escaped, as the cause is often a character that looks right: a curly quote, or a no-break space.
    """
    found, lines = re.search(r"\(at line (\d+), column \d+\)$", str(error)), decode_text(data).split("\n")
    return f", in {lines[int(found[1]) - 1][:100]!a}" if found else ""


def require_pattern(pattern: str, name: str) -> None:
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([pattern])
    except (ValueError, re.error):
        raise UserError("bad-config", f"{name} has {pattern!r}, which is not a gitignore pattern") from None
    if pattern.startswith("./") or re.search(r"\\\w", pattern):  # either would silently match nothing
        raise UserError(
            "bad-config", f"{name} has {pattern!r}; write it with forward slashes and no leading ./"
        )
