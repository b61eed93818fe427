"""The criteria, as plain data."""

import hashlib
import posixpath
import re
from dataclasses import dataclass, field
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from couldfail.core.config import Seconds, Share, Text
from couldfail.core.model import Origin
from couldfail.engine.done import tickets

VERSION = 1
Kind = Literal["command", "tests", "held_out", "browser", "pixels", "person"]
KINDS: tuple[Kind, ...] = ("command", "tests", "held_out", "browser", "pixels", "person")

Action = Literal["goto", "reload", "click", "fill", "press", "check", "uncheck", "select", "hover"]
State = Literal[
    "visible", "hidden", "enabled", "disabled", "checked", "unchecked", "focused", "expanded", "collapsed",
    "pressed", "selected", "text", "value", "count", "url", "title",
]  # fmt: skip


def plain_name(name: str) -> str:
    """A test's id, a path or a pattern as runners spell it, however it was typed or pasted."""
    visible = re.sub(r"\s", " ", re.sub(r"[\u200b\u2060\ufeff]", "", name))
    path, *rest = (part.strip() for part in visible.split("::"))
    path = re.sub(r"\\(?=[\w.])", "/", path)  # before other characters, it is a pattern's escape
    return "::".join([posixpath.normpath(path) + "/" * path.endswith("/") if path else "", *rest])


class BrowserStep(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    do: Action | None = None
    expect: State | None = None
    role: Text | None = None
    name: str | None = None
    label: Text | None = None  # for a field that has no role, such as a password's
    value: str | int | None = None

    def __post_init__(self) -> None:
        verb = self.do or self.expect
        if bool(self.do) == bool(self.expect):
            raise ValueError("a step has either `do` or `expect`")
        if verb not in ("goto", "reload", "press", "url", "title") and not (self.role or self.label):
            raise ValueError(f"`{verb}` needs a `role`, or a `label`")
        if (
            verb in ("goto", "fill", "press", "select", "text", "value", "count", "url", "title")
            and self.value is None
        ):
            raise ValueError(f"`{verb}` needs a `value`")
        if verb == "count" and not isinstance(self.value, int):
            raise ValueError("`count` needs a number as its `value`")

    def __str__(self) -> str:
        name = self.name or self.label
        target = " ".join(filter(None, [self.role, name and f'"{name}"']))
        value = "" if self.value is None else repr(self.value)
        words = [self.do, target, value] if self.do else ["expect", target, self.expect, value]
        return " ".join(filter(None, words))


class CriterionCheck(Struct, frozen=True, forbid_unknown_fields=True):
    command: Text | None = None
    tests: Annotated[tuple[Text, ...], Meta(min_length=1)] | None = None
    held_out: Text | None = None
    browser: tuple[BrowserStep, ...] | None = None
    pixels: tuple[BrowserStep, ...] | None = None  # the steps before the picture is taken
    person: Text | None = None
    start: Text | None = None
    url: Text = "http://127.0.0.1:{port}/"
    baseline: Text | None = None  # in the repository; by default, in the user's data folder
    tolerance: Share = 0.0
    viewport: tuple[Annotated[int, Meta(gt=0, le=8000)], Annotated[int, Meta(gt=0, le=8000)]] = (1280, 720)

    def __post_init__(self) -> None:
        if sum(getattr(self, kind) is not None for kind in KINDS) != 1:
            raise ValueError(f"a check has exactly one of {', '.join(KINDS)}")
        if self.kind in ("browser", "pixels") and not self.start:
            raise ValueError("a check in the browser needs `start`, the command that starts the app")
        if self.baseline and (self.baseline.startswith(("/", "~")) or ".." in self.baseline.split("/")):
            raise ValueError("`baseline` is a path inside the repository")

    @property
    def kind(self) -> Kind:
        return next(kind for kind in KINDS if getattr(self, kind) is not None)

    @property
    def test_names(self) -> list[str]:
        """`tests` stays as it was written, since approvals are bound to its digest."""
        return [plain_name(name) for name in self.tests or ()]


class Criterion(Struct, frozen=True, forbid_unknown_fields=True):
    id: Annotated[str, Meta(pattern=r"^\w[\w.-]{0,79}$")]
    claim: Text
    check: CriterionCheck
    failure: Text
    evidence: Annotated[tuple[Text, ...], Meta(min_length=1)]
    owner: Text | None = None  # by default, from CODEOWNERS
    guard: bool = False  # against regression, so it may hold before the work
    files: tuple[Text, ...] = ()  # further files that implement the check
    may_change: tuple[Text, ...] = ()
    timeout: Seconds = 120.0

    @property
    def digest(self) -> str:
        """Identifies the claim and the check, so that editing either voids their evidence and approvals."""
        return hashlib.sha256(msgspec.json.encode((self.claim, self.check))).hexdigest()[:16]


@dataclass
class Definition:
    path: str
    criteria: list[Criterion] = field(default_factory=list)
    lines: dict[str, dict[str, int]] = field(default_factory=dict)  # by id and key; "" for its header
    origin: Origin = "change"
    pinned: dict[str, bytes] = field(default_factory=dict)  # the files that implement the checks
    commit: str | None = None  # at which it was pinned
    text: str = ""

    @property
    def ticket(self) -> str | None:
        return tickets.of(self.path)

    @property
    def is_given(self) -> bool:
        """Whether the criteria come from outside the change."""
        return self.origin in ("pin", "base")

    def line(self, criterion: Criterion, key: str = "") -> int:
        lines = self.lines[criterion.id]
        return lines.get(key, lines[""])
