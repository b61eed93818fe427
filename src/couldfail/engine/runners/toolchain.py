"""What the engine needs to know of one ecosystem. Each folder's `toolchain.py` fills this in."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from couldfail.core.ecosystems import Ecosystem
from couldfail.engine.runners.layout import Layout
from couldfail.engine.runners.linter import Linter

if TYPE_CHECKING:
    from couldfail.change.files import Change
    from couldfail.engine.runners.base import Runner, RunnerSetup
    from couldfail.engine.runners.build import Build
    from couldfail.engine.runners.counterexamples import Counterexamples
    from couldfail.engine.runners.dependencies import Dependencies
    from couldfail.engine.runners.migrations import MigrationTool
    from couldfail.engine.runners.observers import Errors, Mocks
    from couldfail.engine.runners.packaging import Packaging
    from couldfail.engine.runners.references import Misfit, ReferenceChecker
    from couldfail.engine.runners.starts import Occasion, Starter


class CiSetup(NamedTuple):
    """How a CI job that `init` writes gets the toolchain and installs the project."""

    image: str  # for GitLab
    commands: Sequence[str] = ()
    github_step: Mapping[str, object] | None = None  # None: the job has the toolchain already
    has_python: bool = False  # the image has it, and the commands need a virtual environment


class Toolchain(ABC):
    """Every command may load all toolchains, so each imports its runner only when asked for one."""

    ecosystem: ClassVar[Ecosystem]
    layout: ClassVar[type[Layout]] = Layout
    linters: ClassVar[tuple[Linter, ...]] = ()

    # Patterns for shell commands: one that uses this toolchain at all, and one that runs its tests.
    command_pattern: ClassVar[str]
    test_command_pattern: ClassVar[str]
    # Whether the user's test command makes one package of the whole folder in which it runs.
    command_joins_packages: ClassVar[bool] = False
    # Whether code of ours runs inside the test process, and so could be the cause of a failure.
    has_probe: ClassVar[bool] = False
    # Where new test files go in a project that has none.
    test_folder: ClassVar[str] = ""
    has_tests_beside_code: ClassVar[bool] = False  # a test must lie in the folder of its code

    # What its tools look for in the folders above a project: patterns for files, and names of folders.
    parent_settings: ClassVar[tuple[str, ...]] = ()
    parent_folders: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def runner(self, setup: RunnerSetup) -> Runner:
        """Return the runner for one package."""

    def ci_setup(self, root: Path, paths: Sequence[str]) -> CiSetup | None:
        """Return how CI installs the repository with these files, or None if it does not use this toolchain."""
        return None

    def install_command(self, root: Path, folder: str) -> str | None:
        """Return the command, to be run in a package's folder, that installs what its tests need."""
        return None

    def how_to_install(self, root: Path, folder: str) -> str:
        """Return the advice for a package whose tests lack a dependency."""
        command = self.install_command(root, folder)
        where = f" in {folder}" if folder else ""
        return "install the project's dependencies" + (f" with `{command}`{where}" if command else "")

    def migration_tools(self, change: Change) -> Iterable[MigrationTool]:
        """Return each set of database migrations that a change may have left behind, or broken."""
        return ()

    def errors(self) -> Errors | None:
        """Return the reader of the errors that its probe observes, if it observes any."""
        return None

    def mocks(self) -> Mocks | None:
        """Return what finds and undoes the mocks of its tests, if anything does."""
        return None

    def dependencies(self, change: Change, runner: Runner) -> Dependencies | None:
        """Return what holds imports against the manifests, if the toolchain does not do that by itself."""
        return None

    def packaging(
        self, change: Change, path: str, runner: Runner, builds: Sequence[Build]
    ) -> Packaging | None:
        """Return the published archive that a file would go into, if there is one."""
        return None

    def reference_checker(
        self, change: Change, runner: Runner, program: Callable[[str], Path | None]
    ) -> ReferenceChecker | None:
        """Return a type checker for code that no gate checks. `program` finds the project's copy of a tool."""
        return None

    def counterexamples(self) -> Counterexamples | None:
        """Return what searches for inputs and writes them as tests, if its probe records calls."""
        return None

    def misfits(self, change: Change) -> Iterable[Misfit]:
        """Return the calls that the change broke, and that a type checker would pass."""
        return ()

    def starters(self, change: Change, runner: Runner, occasion: Occasion) -> Iterable[Starter]:
        """Return the ways to start, outside the tests, what a change may have kept from starting."""
        return ()

    def is_build_folder(self, folder: Path) -> bool:
        """Whether an ignored folder holds build output, which a scratch copy is better off without."""
        return False

    def tool_home(self) -> str | None:
        """Return a folder of settings that the tools always read, so that a scratch copy must not repeat it."""
        return None

    def linter_variables(self, cache: Path) -> dict[str, str]:
        """Return the environment that keeps its linters quiet, offline, and writing only to `cache`."""
        return {}

    def read_only_home_variables(self, cache: Path) -> dict[str, str]:
        """Return the environment that moves its caches into `cache`, for when the user's own are read-only."""
        return {}
