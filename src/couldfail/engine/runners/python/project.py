"""What every executor of one check shares."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from couldfail.change.files import Change
from couldfail.core.config import Config
from couldfail.core.model import Side
from couldfail.engine.runners.base import SuiteCommand
from couldfail.engine.runners.launcher import token
from couldfail.engine.runners.python.events import Launch
from couldfail.engine.runners.python.interpreter import Interpreter
from couldfail.engine.runners.python.reuse import Experience


@dataclass
class Project:
    change: Change
    scratch: Path
    config: Config
    interpreter: Interpreter
    packages: dict[str, str]
    can_fork: bool
    command: Callable[[Side], SuiteCommand]
    bytecode: Path
    main_checkout: Path | None = None  # of a linked worktree
    launches: list[Launch] = field(default_factory=list)
    runners: list[str] = field(default_factory=list)
    launched_in: tuple[str, str] = ("", "")  # the folder and the TMPDIR of the executor that ran the suite
    launch_of: dict[str, int] = field(default_factory=dict)
    no_early_fork: set[int] = field(default_factory=set)
    never_warm: set[int] = field(default_factory=set)  # launches that cannot wait with collected tests
    reuse: dict[int, Experience] = field(default_factory=dict)  # by launch

    @property
    def root(self) -> Path:
        return self.change.root

    @property
    def databases(self) -> Path:
        """Where the probe notes the servers on which it makes databases."""
        return self.scratch / "databases"

    @property
    def database_prefix(self) -> str:
        return f"couldfail_{token(self.scratch)}_"
