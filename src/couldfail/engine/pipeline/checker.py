"""Opens a checker: the change, its configuration and criteria, and a lab for each package, all cleaned up afterwards."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from couldfail.change import ci_event
from couldfail.change.files import Change
from couldfail.core.config import Config
from couldfail.core.errors import NotMeasured
from couldfail.core.options import CheckOptions, Suite
from couldfail.core.progress import Progress
from couldfail.core.redaction import env_files, values
from couldfail.core.redaction.names import is_env_file
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.lab.scratch import scratch_folder
from couldfail.languages import project_parsers
from couldfail.system import repo_paths

if TYPE_CHECKING:
    from couldfail.engine.done.task import Task
    from couldfail.engine.done.verify import Verifier
    from couldfail.engine.lab.lab import Lab
    from couldfail.engine.runners.base import Site
    from couldfail.engine.runners.packages import Package, Packages
    from couldfail.languages.compare import Edits


class Checker:
    """All that one check of one change needs, each part made on first use. Get one from `open_checker`."""

    def __init__(
        self, change: Change, options: CheckOptions, scratch: Path, progress: Progress | None = None
    ) -> None:
        self.change, self.options, self.scratch, self.progress = change, options, scratch, progress
        self.config = options.applied_to(change.config)
        _learn_secrets(change, self.config)
        self.closing = contextlib.ExitStack()
        self._limited_edits: dict[Package, dict[str, Edits]] = {}
        self._contexts: dict[Package, CheckContext] = {}

    @cached_property
    def repo(self) -> repo_paths.RepoPaths:
        repo = repo_paths.around(str(self.change.root), self.options.data)
        assert repo
        return repo

    @cached_property
    def task(self) -> Task | None:
        """The criteria that have a bearing on the change, if any do."""
        return None if self.options.static else self.choose_task() or None

    def choose_task(self, *, is_asked_for: bool = False) -> Task:
        from couldfail.engine.done.task import TaskChooser

        request = self.options.request or ci_event.pull_request(self.change.root)
        return TaskChooser(self.change, self.repo, self.options, request, is_asked_for).choose()

    @property
    def held_out(self) -> str | None:
        """The folder of held-out tests, as it was named."""
        given = self.options.held_out or self.config.held_out
        return str(given) if given and not self.options.static else None

    @cached_property
    def verifier(self) -> Verifier:
        from couldfail.engine.done.approvals import ApprovalStore
        from couldfail.engine.done.verify import Verifier

        return Verifier(self.change, self.lab_for, ApprovalStore(self.repo), self.options)

    def _released_by(self, test: str) -> str | None:
        return self.verifier.released_by(self.task, test) if self.task else None

    @cached_property
    def packages(self) -> Packages:
        from couldfail.engine.runners.base import SuiteCommand
        from couldfail.engine.runners.packages import Packages

        command = (
            SuiteCommand(self.config.test_command, "the configuration") if self.config.test_command else None
        )
        if self.options.test_command:
            folder = self.options.start.resolve().relative_to(self.change.root).as_posix()
            command = SuiteCommand(
                self.options.test_command, "--test-command", folder if folder != "." else ""
            )
        return Packages(self.change, self.config, command)

    @cached_property
    def contexts(self) -> list[CheckContext]:
        """One for each package that the change touches."""
        if self.options.static:
            return [CheckContext(self.change, self.config, None)]
        return [self.context(package) for package in self._changed_packages]

    @cached_property
    def bystanders(self) -> list[CheckContext]:
        """One for each other package whose suite the change may break."""
        if self.options.static:
            return []
        from couldfail.engine.runners import dependents

        fixed = {suite.ecosystem for suite in self.options.suites}
        found = dependents.find(self.packages, self._changed_packages)
        found = [package for package in found if not fixed or package.ecosystem in fixed]
        for package in found:
            package.is_changed, package.files = False, self.change.files
        return [self.context(package) for package in found]

    def has_run(self, context: CheckContext) -> bool:
        """Whether the suite of a package around this one has run its tests already, as a workspace's may."""
        files = {
            test.partition("::")[0]
            for other in self._contexts.values()
            if other is not context and other.has_run_green
            for test in (*other.lab.suite.tests, *other.lab.scope.known)
        }
        return any(
            self._contexts.get(package) is context
            for package in filter(None, map(self.packages.containing, files))
        )

    @cached_property
    def _changed_packages(self) -> list[Package]:
        return self.packages.divide()

    def limit_to(self, paths: Sequence[str], *, is_whole: bool) -> None:
        """Examine these source files in place of the change: all their code, or what changed in them."""
        homes = {path: self.packages.containing(path) for path in paths}
        self._changed_packages = list(dict.fromkeys(filter(None, homes.values()))) or [
            self.packages.default()
        ]
        for package in self._changed_packages:
            package.files = self.change.files
            own = [path for path, home in homes.items() if home is package and package.measures(path)]
            for path in () if is_whole else own:
                if (file := self.change.file(path)) and file.refusal:
                    raise file.refusal
            self._limited_edits[package] = (
                self.change.whole(own)
                if is_whole
                else {p: e for p, e in self.change.edits.items() if p in own}
            )

    def context(self, package: Package) -> CheckContext:
        if package in self._contexts:
            return self._contexts[package]
        from couldfail.engine.lab.builds import BuildPlan, committed_output
        from couldfail.engine.lab.lab import Lab
        from couldfail.engine.lab.run_cache import RunCache

        config, options, python = self.config, self.options, self.options.python
        if options.suites:
            python = self._use_fixed_command(package)
        builds = self.packages.builds(package.ecosystem)
        output = committed_output(self.change, builds)
        change = self.change.part([f for f in package.files if f.path not in output], package.measures)
        if package in self._limited_edits:
            change.edits = self._limited_edits[package]
        scratch = self.closing.enter_context(scratch_folder()) if self._contexts else self.scratch
        named = (("--python", options.python), ("--test-command", options.test_command))
        flags = [word for flag, value in named if value for word in (flag, value)]
        if config.stall_seconds != change.config.stall_seconds:
            flags += ["--test-timeout", f"{config.stall_seconds:g}"]
        runner = package.runner(change, config, scratch, python)
        watched = partial(_watched, change) if package.is_changed else tuple
        lab = Lab(change, runner, config, scratch, watched, self.progress)
        lab.whole_change, lab.draw = self.change, options.draw
        lab.tries_all_mutants, lab.memory = options.all_mutants, (memory := RunCache(lab))
        self.closing.callback(memory.save)
        lab.isolation.is_enclosed = options.is_enclosed
        lab.builds = BuildPlan(self.change, builds, self._limited_edits.get(package, ()))
        self.closing.callback(lab.close)
        needs_suite = package.is_dependent and self.packages.has_test_files(package)
        context = CheckContext(
            change,
            config,
            lab,
            flags,
            self._released_by,
            str(package),
            package.is_changed,
            needs_suite,
            options.refactor,
        )
        return self._contexts.setdefault(package, context)

    def _use_fixed_command(self, package: Package) -> str | None:
        """Give a package the command that was fixed for it, or for one above it. Returns its interpreter."""
        from couldfail.engine.runners.base import SuiteCommand

        own = [s for s in self.options.suites if s.ecosystem == package.ecosystem]
        own.sort(
            key=lambda suite: (
                f"{package.folder}/".startswith(f"{suite.folder}/".lstrip("/")),
                len(suite.folder),
            )
        )
        if not own:
            raise NotMeasured(f"no command was fixed for {package}; install again")
        package.command = SuiteCommand(own[-1].command, "the install", own[-1].folder)
        return own[-1].python

    def context_for(self, path: str | None) -> CheckContext:
        """The context of the package that holds a path, or else of the first changed package."""
        first = self._changed_packages[0]
        return self.context((self.packages.containing(path) if path else None) or first)

    def lab_for(self, path: str | None) -> Lab:
        return self.context_for(path).lab


def _learn_secrets(change: Change, config: Config) -> None:
    """Tell redaction of the secrets that this change's runs can see."""
    secrets = values.known()
    secrets.never_hide(change.base.commit, change.snapshot)
    secrets.add(config.env.items())
    for folder in {change.root, *((change.root / file.path).parent for file in change.files)}:
        secrets.look_in(str(folder))
    for file in change.files:
        if file.old and is_env_file(Path(file.old.path).name):  # the old code runs with the old values
            secrets.add(env_files.variables(file.old.data))


def _watched(change: Change) -> list[Site]:
    """The statements whose execution the first run records."""
    from couldfail.engine.experiments import coverage, oracles

    return [*coverage.watched(change), *oracles.watched(change)]


@contextlib.contextmanager
def open_checker(options: CheckOptions, progress: Progress | None = None) -> Iterator[Checker]:
    with project_parsers.scope(), scratch_folder() as scratch:
        change = Change.of_work_tree(options.start, options.base, scratch / "git", only_reads=options.static)
        checker = Checker(change, options, scratch, progress)
        with checker.closing:
            yield checker


def detect_suites(options: CheckOptions) -> list[Suite]:
    """How the tests would be run today. It runs none of them."""
    with open_checker(replace(options, base="HEAD")) as checker:
        found = (
            checker.context(package).lab.runner.environment() for package in checker.packages.everywhere()
        )
        return [
            Suite(
                each.folder,
                each.ecosystem,
                each.test_command.partition(" && ")[2] if each.folder else each.test_command,
                each.python,
            )
            for each in found
        ]
