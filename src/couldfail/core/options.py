"""What a caller can choose about a check. The command line, the hooks and the library all fill this in."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec

from couldfail.core.config import Config

Stage = Literal["inner", "merge"]


@dataclass(frozen=True)
class Suite:
    """How one package's tests are run."""

    folder: str
    ecosystem: str
    command: str
    python: str | None = None


@dataclass(frozen=True)
class PullRequest:
    """What is known of the request that a change belongs to. Outside CI, that is only its branch."""

    branch: str = ""
    title: str = ""
    body: str = ""
    author: str = ""
    labels: Sequence[str] = ()


@dataclass(frozen=True)
class OwnersAcceptance:
    """An acceptance that counts only if its writer owns what the finding is about."""

    fingerprint: str
    reason: str
    by: Sequence[str]  # the writer, and then their teams


@dataclass(frozen=True)
class CheckOptions:
    start: Path = field(default_factory=Path.cwd)  # a folder in the work tree
    base: str | None = None
    python: str | None = None
    test_command: str | None = None
    suites: Sequence[Suite] = ()  # used in place of detection
    static: bool = False
    refactor: bool = False  # the change is meant to alter no behaviour
    done: str | None = None  # the file of criteria
    tickets: Sequence[str] = ()
    request: PullRequest | None = None  # by default, as the CI service and git describe it
    held_out: Path | None = None
    held_out_from: Path | None = None  # holds a copy of each held-out folder, under its last name
    approved_by: Sequence[str] = ()  # those who approved this commit
    accepted_by: Sequence[OwnersAcceptance] = ()
    reveal: bool = False
    stage: Stage = "inner"
    evidence: Path | None = None
    data: str | None = None  # the user's data folder
    all_mutants: bool = False  # even those that cannot change the verdict
    draw: int = 0  # above 0, other mutants than the usual ones
    is_enclosed: bool = False  # the whole check runs in a sandbox with no network, which cannot hold another

    # These override the setting of the same name, unless they are None.
    budget: float | None = None
    test_timeout: float | None = None
    full: bool | None = None
    jobs: int | None = None
    cache: bool | None = None

    def applied_to(self, config: Config) -> Config:
        """Return the project's configuration with these options' overrides."""
        names = ("budget", "test_timeout", "full", "jobs", "cache")
        overrides = {name: value for name in names if (value := getattr(self, name)) is not None}
        return msgspec.structs.replace(config, confine=config.confine and not self.is_enclosed, **overrides)
