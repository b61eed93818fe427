"""Divides a change among the packages whose tests can judge it."""

import posixpath
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path, PurePosixPath

from couldfail.change.files import Change, ChangedFile
from couldfail.change.roles import Role
from couldfail.core.config import Config
from couldfail.core.ecosystems import ECOSYSTEMS, GO, JAVASCRIPT, PYTHON, RUST, Ecosystem, of_file
from couldfail.engine.runners import manifests
from couldfail.engine.runners.base import Command, Runner
from couldfail.engine.runners.python_workspace import PythonWorkspace
from couldfail.languages import CODE_SUFFIXES

OTHER = "other"
# Packages that the project ships or shows, and whose tests it does not run.
SHOWN_ONLY = re.compile(
    r"(^|/)(examples?|samples?|demos?|bench(marks?|es)?|vendor|third[-_]party|templates?|fixtures?|playgrounds?|fuzz)/"
    r"|\{\{"
)
_NATIVE = (PYTHON, JAVASCRIPT, GO, RUST)
_NAMED_IN_A_COMMAND = {
    "python": r"\b(py\.?test|python[\d.]*|tox|nox)\b",
    "javascript": r"\b(npm|npx|pnpm|yarn|node|jest|vitest|mocha)\b",
    "go": r"\bgo\b",
    "rust": r"\bcargo\b",
}


@dataclass(eq=False)
class Package:
    ecosystem: str
    folder: str
    command: Command | None = None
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
        if self.ecosystem == PYTHON.name:
            from couldfail.engine.runners.python import PythonRunner

            return PythonRunner(change, config, scratch, python, self.command, self.folder, self.is_changed)
        from couldfail.engine.runners import go, javascript, junit, rust

        kinds = {
            kind.ecosystem: kind
            for kind in (javascript.ScriptRunner, go.GoRunner, rust.RustRunner, junit.JUnitRunner)
        }
        runner = kinds[self.ecosystem](change, config, scratch, self.folder, self.command)
        if isinstance(runner, junit.JUnitRunner):
            runner.junit, runner.coverage = self.junit, self.coverage
        return runner


def _folders(path: str) -> list[str]:
    """The nearest first."""
    return ["" if str(parent) == "." else str(parent) for parent in PurePosixPath(path).parents]


class Packages:
    def __init__(self, change: Change, config: Config, given: Command | None) -> None:
        """`given` is the test command of a flag, or else of the configuration."""
        self.change, self.config, self.given = change, config, given
        self._has_tests = cache(self._finds_tests)
        self._found: dict[tuple[str, str], Package] = {}

    @cached_property
    def paths(self) -> set[str]:
        return {*self.change.paths("new"), *self.change.paths("old")}

    def _has(self, folder: str, ecosystem: Ecosystem) -> bool:
        return any(posixpath.join(folder, name) in self.paths for name in ecosystem.manifests)

    @cached_property
    def python(self) -> PythonWorkspace:
        return PythonWorkspace(self.change, self.paths)

    def _finds_tests(self, folder: str, ecosystem: Ecosystem) -> bool:
        own = (
            path
            for path in self.paths
            if path.startswith(f"{folder}/" if folder else "") and path.endswith(ecosystem.suffixes)
        )
        return any(re.search("test|spec", path) and self.change.role(path) is Role.TEST for path in own)

    def _home(self, path: str, ecosystem: Ecosystem) -> str | None:
        """The folder whose tests judge a file."""
        homes = [
            folder
            for folder in _folders(path)
            if self._has(folder, ecosystem) and self.change.role(f"{folder}/x.py".lstrip("/")) is Role.SOURCE
        ]
        if ecosystem is PYTHON:
            return self._python_home(path, homes)
        if ecosystem is RUST:
            return next(
                (
                    f
                    for f in homes
                    if re.search(r"(?m)^\[workspace\b", manifests.text(self.change, f, "Cargo.toml"))
                ),
                homes[0] if homes else None,
            )
        if ecosystem is JAVASCRIPT:
            return self._script_home(homes)
        return homes[0] if homes and ecosystem is GO else None

    def _python_home(self, path: str, homes: list[str]) -> str | None:
        if member := self.python.member_of(path):
            return member
        is_code = path.endswith(PYTHON.suffixes) and self.change.role(path) is not Role.CONFIG
        if not is_code and not self.python.is_tested_at_top:
            return None  # a workspace's own settings, which its members share
        is_alone = not any(self._has("", other) for other in ECOSYSTEMS if other is not PYTHON)
        return "" if homes or is_alone or self._has_tests("", PYTHON) else None

    @property
    def top_wrapper(self) -> Package | None:
        """The top of a Python workspace, if it has a test command of its own."""
        return self._package(PYTHON.name, "") if self.python.top_has_wrapper else None

    def _script_home(self, homes: list[str]) -> str | None:
        loaded = {
            folder: manifests.load(manifests.text(self.change, folder, "package.json")) for folder in homes
        }
        top = next(
            (
                f
                for f in homes
                if loaded[f].get("workspaces") or posixpath.join(f, "pnpm-workspace.yaml") in self.paths
            ),
            None,
        )
        if top is not None and top != homes[0]:
            others = (path for path in self.paths if path.endswith("/package.json"))
            needed = {
                name
                for path in others
                for name in manifests.dependencies(manifests.load(manifests.text(self.change, "", path)))
            }
            if loaded[homes[0]].get("name") in needed or not manifests.has_tests(loaded[homes[0]]):
                return top
        tested = [folder for folder in homes if manifests.has_tests(loaded[folder]) or folder == top]
        if tested or homes:
            return tested[0] if tested else homes[0] if self._has_tests(homes[0], JAVASCRIPT) else None
        return "" if not self._has_tests("", PYTHON) and self._has_tests("", JAVASCRIPT) else None

    def _package(self, ecosystem: str, folder: str) -> Package:
        given = self.given
        named = [
            name for name, pattern in _NAMED_IN_A_COMMAND.items() if given and re.search(pattern, given.text)
        ]
        is_ours = given is not None and (not named or ecosystem in (*named, OTHER))
        if is_ours and given and ecosystem in (PYTHON.name, JAVASCRIPT.name, OTHER):
            folder = given.folder  # one command, so one package
        package = Package(
            ecosystem, folder, given if is_ours else None, self.config.junit, self.config.coverage
        )
        return self._found.setdefault((ecosystem, folder), package)

    def _configured(self, path: str, own: Ecosystem | None) -> Package | None:
        suites = {
            "/".join(PurePosixPath(suite.folder.strip("/")).parts): suite for suite in self.config.suite
        }
        folder = next((folder for folder in _folders(path) if folder in suites), None)
        if folder is None or (self.given and self.given.reason != "the configuration"):
            return self._package(OTHER, "") if self.config.junit and self.given else None
        suite = suites[folder]
        native = (
            own
            if own in _NATIVE
            else next((each for each in _NATIVE if self._has(folder, each)), None)
            if not own
            else None
        )
        name = native.name if native and not suite.junit else OTHER
        package = Package(
            name, folder, Command(suite.command, "the configuration", folder), suite.junit, suite.coverage
        )
        return self._found.setdefault((name, folder), package)

    def of(self, path: str) -> Package | None:
        """None for a file that no runner's own code surrounds."""
        own = of_file(path)
        if configured := self._configured(path, own):
            return configured
        if own in _NATIVE and own and (home := self._home(path, own)) is not None:
            return self._package(own.name, home)
        if (
            posixpath.splitext(path)[1] in CODE_SUFFIXES
            and own not in _NATIVE
            and self.given
            and not self._is_named(self.given)
        ):
            return self._package(OTHER, "")
        for folder in _folders(path)[:-1]:
            for ecosystem in _NATIVE:
                if self._has(folder, ecosystem) and (home := self._home(path, ecosystem)):
                    return self._package(ecosystem.name, home)
        return None

    def _is_named(self, command: Command) -> bool:
        return any(re.search(pattern, command.text) for pattern in _NAMED_IN_A_COMMAND.values())

    def everywhere(self) -> list[Package]:
        """Every package that has tests, the outermost first."""
        names = {name for ecosystem in _NATIVE for name in ecosystem.manifests}
        marks = sorted(
            (path for path in self.paths if posixpath.basename(path) in names),
            key=lambda path: (path.count("/"), path),
        )
        marks = [
            path
            for path in marks
            if self.change.role(posixpath.join(posixpath.dirname(path), "x.py")) is Role.SOURCE
        ]
        found = [package for path in marks if (package := self.of(path))]
        found = [p for p in found if p.ecosystem != PYTHON.name or self._has_tests(p.folder, PYTHON)]
        return list(dict.fromkeys([*found, *([] if found else [self.default()])]))

    def with_suites(self) -> list[Package]:
        """Those of `everywhere`, and those that only the configuration or their tests mark."""
        marks = [f"{suite.folder.strip('/')}/x".lstrip("/") for suite in self.config.suite]
        top = self.of("x.py") if self.python.top_has_tests else self.top_wrapper
        found = [package for package in (*self.everywhere(), *map(self.of, marks)) if package]
        if self.python.members:  # they may have all the tests
            found = [p for p in found if p.command or (p.ecosystem, p.folder) != (PYTHON.name, "")]
        return list(dict.fromkeys([top, *found] if top else found))

    def has_test_files(self, package: Package) -> bool:
        return any(
            self._has_tests(package.folder, each) for each in _NATIVE if each.name == package.ecosystem
        )

    def default(self) -> Package:
        """That of most of the repository's tests."""
        tests = [
            path
            for path in sorted(self.paths)
            if re.search("(?i)test|spec", path) and posixpath.splitext(path)[1] in CODE_SUFFIXES
        ]
        tests = [path for path in tests if not SHOWN_ONLY.search(path)] or tests
        tests.sort(key=lambda path: bool(self.python.member_of(path)))  # the top's own first
        kinds = Counter(posixpath.splitext(path)[1] for path in tests)
        samples = [next(path for path in tests if path.endswith(suffix)) for suffix, _ in kinds.most_common()]
        samples += [name for ecosystem in _NATIVE for name in ecosystem.manifests if name in self.paths]
        return next(filter(None, map(self.of, samples)), None) or self._package(PYTHON.name, "")

    def divide(self) -> list[Package]:
        """What belongs to no package, such as a workflow or a doc, goes with the first."""
        placed = {file: None if file.role is Role.DOC else self.of(file.path) for file in self.change.files}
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
        """The changed members of a workspace that one run at its top serves together."""
        scripts = [package for package in packages if package.ecosystem == JAVASCRIPT.name]
        top = next((package for package in scripts if not package.folder), None)
        merged = dict.fromkeys(scripts, top) if top and self._is_a_workspace() else {}
        sharing = [
            package
            for package in packages
            if package.ecosystem == PYTHON.name and not package.command
            if not package.folder or self.python.takes_top_settings(package.folder)
        ]
        return merged | (dict.fromkeys(sharing, self._package(PYTHON.name, "")) if len(sharing) > 1 else {})

    def _is_a_workspace(self) -> bool:
        return "pnpm-workspace.yaml" in self.paths or bool(
            manifests.load(manifests.text(self.change, "", "package.json")).get("workspaces")
        )
