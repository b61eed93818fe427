"""Finds the packages whose tests a change can break although none of their own code changed.

It reads names and paths as text, in every ecosystem alike. A match too many costs a run, and one too few
would hide a red suite.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from couldfail.change.roles import Role
from couldfail.change.versions import ChangedFile
from couldfail.core.ecosystems import of_file
from couldfail.engine.runners.packages import MANIFESTS, SHOWN_ONLY, Package, Packages
from couldfail.languages import CODE_SUFFIXES

_READERS = (*CODE_SUFFIXES, ".sh", "akefile")  # how the names end of files that can read others
_PROSE = (".md", ".markdown", ".rst", ".adoc")


def find(packages: Packages, changed: Sequence[Package]) -> list[Package]:
    """Return the unchanged packages to test, the outermost first. `is_dependent` marks those that use changed code."""
    others, files = _others(packages, changed), packages.change.files
    if not others or all(file.inert for file in files):
        return others
    graph = _Graph(packages)
    users = graph.users(packages.change.with_role(Role.SOURCE))
    readers = {packages.containing(path) for file in files for path in (file.path, *graph.naming(file))}
    readers |= {packages.top_wrapper(package.ecosystem) for package in changed}
    shared = {graph.home(file.path) for file in files if graph.is_shared(file)}
    for package in others:
        package.is_dependent = package in users
    return [
        package
        for package in others
        if package in users | readers or any(_is_within(package.folder, folder) for folder in shared)
    ]


def _others(packages: Packages, changed: Sequence[Package]) -> list[Package]:
    """The unchanged packages with a suite of their own. A given command stands for all that have none."""
    commands = {package.command for package in changed}
    return [
        package
        for package in packages.with_suites()
        if package not in changed and not SHOWN_ONLY.search(f"{package.folder}/")
        if (package.command not in commands if package.command else not packages.given)
    ]


def _is_within(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


class _Graph:
    """The folders that have a manifest, with or without tests, and which of them uses which."""

    def __init__(self, packages: Packages) -> None:
        self.packages, self.change = packages, packages.change
        self.manifests = sorted(
            path for path in packages.files.paths if posixpath.basename(path) in MANIFESTS
        )
        self.folders = {posixpath.dirname(path) for path in self.manifests}

    def home(self, path: str) -> str:
        return next(
            (str(parent) for parent in PurePosixPath(path).parents if str(parent) in self.folders), ""
        )

    def is_shared(self, file: ChangedFile) -> bool:
        """Whether every package in or below the file's home may read it, as with a lock file or a schema."""
        if file.role is Role.BASELINE or (file.role is Role.DOC and file.path.endswith(_PROSE)):
            return False
        if file.path.endswith(tuple(CODE_SUFFIXES)) and file.role is not Role.CONFIG:
            return file.role is Role.SOURCE and not self.packages.containing(file.path)
        return not file.path.startswith(".github/")

    def naming(self, file: ChangedFile) -> list[str]:
        """The code that may open a file by its path."""
        names = []
        for path in {PurePosixPath(version.path) for version in file.versions}:
            names.append("/".join(path.parts[-2:]))
            if path.suffix not in CODE_SUFFIXES and path.name not in MANIFESTS:
                names += [path.name, f"*{path.suffix}"] if path.suffix else [path.name]
                names += [
                    f"{mark}{path.parent.name}{end}" for mark in "/\"'" for end in "\"'" if path.parent.name
                ]
        return [path for path in self.change.files_containing(names) if path.endswith(_READERS)]

    def users(self, files: Sequence[ChangedFile]) -> set[Package | None]:
        """The packages that use these files' homes, directly or through others."""
        homes = list(dict.fromkeys((self.home(file.path), of_file(file.path)) for file in files))
        found: set[str] = set()
        for folder, ecosystem in homes:
            for path in set(self._uses(folder, ecosystem and ecosystem.name)) - found:
                if self._is_a_use(path, folder):
                    found.add(path)
                    if (user := (self.home(path), of_file(path))) not in homes:
                        homes.append(user)
        return {self.packages.containing(path) for path in found}

    def _is_a_use(self, path: str, folder: str) -> bool:
        """Whether a file that names a package uses it. A workspace's manifest only lists its members."""
        home = self.home(path)
        is_workspace = path in self.manifests and _is_within(folder, home) and not self._has_own_tests(home)
        return home != folder and not is_workspace and self.change.role(path) is not Role.DOC

    def _has_own_tests(self, folder: str) -> bool:
        tests = (
            path
            for path in self.packages.files.paths
            if re.search(r"test|spec", path) and self.home(path) == folder
        )
        return any(self.change.role(path) is Role.TEST for path in tests)

    def _uses(self, folder: str, ecosystem: str | None) -> Iterator[str]:
        """The files that name a folder's package: as a dependency, in an import, or by a relative path."""
        if folder:
            paths = [f"../{folder}", f"../{posixpath.basename(folder)}"]
            yield from self.change.files_containing([path + end for path in paths for end in "/\"'"])
        layouts = self.packages.layouts
        for manifest in (path for path in self.manifests if posixpath.dirname(path) == folder):
            own = MANIFESTS[posixpath.basename(manifest)].name
            if ecosystem in (None, own):
                names = layouts[own].package_names(self.packages.files.text("", manifest))
                users = layouts[own].files_naming(names)
                yield from (path for path in users if layouts[own].uses_local_dependencies(self.home(path)))
        if ecosystem in layouts:
            yield from layouts[ecosystem].files_importing(lambda path: self.home(path) == folder)
