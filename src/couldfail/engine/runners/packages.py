"""Divides a change among the packages whose tests can judge it."""

import posixpath
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.change.versions import ChangedFile
from couldfail.core.config import Config
from couldfail.core.ecosystems import Ecosystem, of_file
from couldfail.engine.runners import registry
from couldfail.engine.runners.base import Runner, RunnerSetup, SuiteCommand
from couldfail.engine.runners.layout import ProjectFiles, folders_above
from couldfail.languages import CODE_SUFFIXES

OTHER = registry.GENERIC.ecosystem.name
# Packages that the project ships or shows, and whose tests it does not run.
SHOWN_ONLY = re.compile(
    r"(^|/)(examples?|samples?|demos?|bench(marks?|es)?|vendor|third[-_]party|templates?|fixtures?|playgrounds?|fuzz)/"
    r"|\{\{"
)
_NATIVE = tuple(toolchain.ecosystem for toolchain in registry.NATIVE)
MANIFESTS = {name: ecosystem for ecosystem in _NATIVE for name in ecosystem.manifests}


@dataclass(eq=False)
class Package:
    ecosystem: str
    folder: str
    command: SuiteCommand | None = None
    junit: str | None = None
    coverage: str | None = None
    files: list[ChangedFile] = field(default_factory=list)
    is_changed: bool = True  # False: it is tested only because the change may break it
    is_dependent: bool = False  # it uses code that changed in another package

    def __str__(self) -> str:
        return f"{self.folder or '.'} ({self.ecosystem})"

    def measures(self, path: str) -> bool:
        own = of_file(path)
        if not self.is_changed:
            return False
        if self.ecosystem == OTHER:
            return bool(self.command) and (bool(self.junit) or own not in _NATIVE)
        return own is not None and own.name == self.ecosystem

    def runner(self, change: Change, config: Config, scratch: Path, python: str | None) -> Runner:
        setup = RunnerSetup(
            change=change,
            config=config,
            scratch=scratch,
            ecosystem=self.ecosystem,
            folder=self.folder,
            command=self.command,
            is_changed=self.is_changed,
            python=python,
            junit=self.junit,
            coverage=self.coverage,
        )
        return registry.TOOLCHAINS[self.ecosystem].runner(setup)


def _ecosystems_in(command: SuiteCommand) -> list[str]:
    """Return the ecosystems whose tools a command names."""
    return [each.ecosystem.name for each in registry.NATIVE if re.search(each.command_pattern, command.text)]


def _is_code(path: str) -> bool:
    return posixpath.splitext(path)[1] in CODE_SUFFIXES


class Packages:
    def __init__(self, change: Change, config: Config, given: SuiteCommand | None) -> None:
        """`given` is the test command of a flag, or else of the configuration."""
        self.change, self.config, self.given = change, config, given
        self.files = ProjectFiles(change)
        self.layouts = {
            name: toolchain.layout(self.files, toolchain.ecosystem)
            for name, toolchain in registry.TOOLCHAINS.items()
        }
        self.builds = cache(lambda ecosystem: self.layouts[ecosystem].builds())
        self._found: dict[tuple[str, str], Package] = {}

    def _home(self, path: str, ecosystem: Ecosystem) -> str | None:
        """Return the folder whose tests judge a file."""
        candidates = [
            folder
            for folder in folders_above(path)
            if self.files.has_manifest(folder, ecosystem) and self.files.is_source_folder(folder)
        ]
        return self.layouts[ecosystem.name].home(path, candidates)

    def top_wrapper(self, ecosystem: str) -> Package | None:
        """Return the top of a workspace, if it has a test command of its own."""
        return self._package(ecosystem, "") if self.layouts[ecosystem].top_has_wrapper else None

    def _package(self, ecosystem: str, folder: str) -> Package:
        """Return the one package for a folder, with the given command if that may run its tests."""
        named = _ecosystems_in(self.given) if self.given else []
        command = self.given if not named or ecosystem in (*named, OTHER) else None
        if command and registry.TOOLCHAINS[ecosystem].command_joins_packages:
            folder = command.folder
        package = Package(ecosystem, folder, command, self.config.junit, self.config.coverage)
        return self._found.setdefault((ecosystem, folder), package)

    def _configured(self, path: str, own: Ecosystem | None) -> Package | None:
        """Return the package that the configuration gives a file, if any."""
        suites = {
            "/".join(PurePosixPath(suite.folder.strip("/")).parts): suite for suite in self.config.suite
        }
        folder = next((folder for folder in folders_above(path) if folder in suites), None)
        if folder is None or (self.given and self.given.reason != "the configuration"):
            return self._package(OTHER, "") if self.config.junit and self.given else None
        suite = suites[folder]
        ecosystem = own or next((each for each in _NATIVE if self.files.has_manifest(folder, each)), None)
        name = ecosystem.name if ecosystem and ecosystem.has_toolchain and not suite.junit else OTHER
        package = Package(
            name,
            folder,
            SuiteCommand(suite.command, "the configuration", folder),
            suite.junit,
            suite.coverage,
        )
        return self._found.setdefault((name, folder), package)

    def containing(self, path: str) -> Package | None:
        """Return the package that a file belongs to, or None for a file outside every package."""
        own = of_file(path)
        if configured := self._configured(path, own):
            return configured
        if own and own.has_toolchain:
            if (home := self._home(path, own)) is not None:
                return self._package(own.name, home)
        elif _is_code(path) and self.given and not _ecosystems_in(self.given):
            return self._package(OTHER, "")
        for folder in folders_above(path)[:-1]:
            for ecosystem in _NATIVE:
                if self.files.has_manifest(folder, ecosystem) and (home := self._home(path, ecosystem)):
                    return self._package(ecosystem.name, home)
        return None

    def everywhere(self) -> list[Package]:
        """Return every package that has a manifest and tests, the outermost first."""
        manifests = [
            path
            for path in self.files.paths
            if posixpath.basename(path) in MANIFESTS and self.files.is_source_folder(posixpath.dirname(path))
        ]
        manifests.sort(key=lambda path: (path.count("/"), path))
        found = [package for path in manifests if (package := self.containing(path))]
        found = [package for package in found if self.layouts[package.ecosystem].has_suite(package.folder)]
        return list(dict.fromkeys(found)) or [self.default()]

    def with_suites(self) -> list[Package]:
        """Return those of `everywhere`, and the packages that only the configuration or their tests mark."""
        tops = [self._top(ecosystem) for ecosystem in _NATIVE]
        configured = [f"{suite.folder.strip('/')}/x".lstrip("/") for suite in self.config.suite]
        # Where a workspace's members may have all the tests, `_top` decides whether the top has any.
        others = [
            package
            for package in (*self.everywhere(), *map(self.containing, configured))
            if package and (package.command or package.folder or not self.layouts[package.ecosystem].members)
        ]
        return list(dict.fromkeys([*filter(None, tops), *others]))

    def _top(self, ecosystem: Ecosystem) -> Package | None:
        if self.layouts[ecosystem.name].top_has_tests:
            return self.containing(f"x{ecosystem.suffixes[0]}")
        return self.top_wrapper(ecosystem.name)

    def has_test_files(self, package: Package) -> bool:
        return self.files.has_tests(package.folder, self.layouts[package.ecosystem].ecosystem)

    def default(self) -> Package:
        """Return the package that has most of the repository's tests."""
        paths = self.files.paths
        tests = [path for path in sorted(paths) if re.search("(?i)test|spec", path) and _is_code(path)]
        tests = [path for path in tests if not SHOWN_ONLY.search(path)] or tests
        tests.sort(key=self._is_in_a_member)  # the top's own first
        kinds = Counter(posixpath.splitext(path)[1] for path in tests)
        samples = [next(path for path in tests if path.endswith(suffix)) for suffix, _ in kinds.most_common()]
        samples += [name for name in MANIFESTS if name in paths]
        found = next(filter(None, map(self.containing, samples)), None)
        return found or self._without_tests()

    def _without_tests(self) -> Package:
        """Return the package of a repository that has no tests: of the ecosystem that has most of its files."""
        counts = Counter(own for path in sorted(self.files.paths) if (own := of_file(path)) in _NATIVE)
        ecosystem = next((each for each, _ in counts.most_common(1) if each), registry.DEFAULT.ecosystem)
        return self._package(ecosystem.name, "")

    def _is_in_a_member(self, path: str) -> bool:
        return any(layout.member_of(path) for layout in self.layouts.values() if layout.members)

    def divide(self) -> list[Package]:
        """Return the changed packages with their files. A file outside them all, such as a doc, goes with the first."""
        placed = {
            file: None if file.role is Role.DOC else self.containing(file.path) for file in self.change.files
        }
        homes = set(placed.values()) - {None}
        # Telling an inert edit takes a parse, and one file that counts is enough to bring a lone package in.
        if len(homes) != 1 or all(file.inert for file, home in placed.items() if home):
            placed = {file: None if file.inert else home for file, home in placed.items()}
        packages = list(dict.fromkeys(filter(None, placed.values()))) or [self.default()]
        merged = self._merged(packages)
        for file, package in placed.items():
            owner = package or packages[0]
            merged.get(owner, owner).files.append(file)
        packages = list(dict.fromkeys(merged.get(package, package) for package in packages))
        return [package for package in packages if package.files] or packages[:1]

    def _merged(self, packages: list[Package]) -> dict[Package, Package]:
        """Map the changed members of a workspace to its top, where one run there serves them together."""
        merged: dict[Package, Package] = {}
        for ecosystem, layout in self.layouts.items():
            own = {package.folder: package for package in packages if package.ecosystem == ecosystem}
            for folder in layout.tested_together({folder: bool(own[folder].command) for folder in own}):
                merged[own[folder]] = own.get("") or self._package(ecosystem, "")
        return merged
