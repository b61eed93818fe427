"""Where one toolchain's packages lie in a repository, and how they name each other."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import PurePosixPath
from typing import ClassVar

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.core.ecosystems import Ecosystem
from couldfail.core.text import decode_leniently
from couldfail.engine.runners.build import Build


def folders_above(path: str) -> list[str]:
    """Return the folders that hold a path, the nearest first. The top of the repository is ""."""
    return ["" if str(parent) == "." else str(parent) for parent in PurePosixPath(path).parents]


def spellings(names: Iterable[str]) -> list[str]:
    """Return package names as given, with hyphens, and with underscores."""
    return sorted({each for name in names for each in (name, name.replace("_", "-"), name.replace("-", "_"))})


class ProjectFiles:
    """The files of both sides of a change, taken together."""

    def __init__(self, change: Change) -> None:
        self.change = change
        self._has_tests: dict[tuple[str, Ecosystem], bool] = {}

    @cached_property
    def paths(self) -> set[str]:
        return {*self.change.paths("new"), *self.change.paths("old")}

    def text(self, folder: str, name: str) -> str:
        """Return a file as the base has it, or else as the change adds it."""
        path = posixpath.join(folder, name)
        data = self.change.read("old", path) or self.change.read("new", path) or b""
        return decode_leniently(data)

    def is_source_folder(self, folder: str) -> bool:
        """Whether code in a folder counts as source, and not as a test's fixture or an example."""
        return self.change.role(posixpath.join(folder, "x.py")) is Role.SOURCE

    def has_manifest(self, folder: str, ecosystem: Ecosystem) -> bool:
        return any(posixpath.join(folder, name) in self.paths for name in ecosystem.manifests)

    def has_tests(self, folder: str, ecosystem: Ecosystem) -> bool:
        """Whether there is a test file of an ecosystem in or below a folder."""
        if (folder, ecosystem) not in self._has_tests:
            prefix = f"{folder}/" if folder else ""
            own = (
                path for path in self.paths if path.startswith(prefix) and path.endswith(ecosystem.suffixes)
            )
            self._has_tests[folder, ecosystem] = any(
                re.search("test|spec", path) and self.change.role(path) is Role.TEST for path in own
            )
        return self._has_tests[folder, ecosystem]


class Layout:
    """By default each manifest marks a package with a suite of its own. A toolchain overrides what differs."""

    # Patterns for the files, besides manifests, that can name a package that they depend on.
    dependency_files: ClassVar[tuple[str, ...]] = ()
    # The files in or above a package that can point it at its siblings, and a pattern for the text that does.
    local_dependency_files: ClassVar[tuple[str, ...]] = ()
    local_dependency_pattern: ClassVar[str] = ""

    def __init__(self, files: ProjectFiles, ecosystem: Ecosystem) -> None:
        self.files, self.change, self.ecosystem = files, files.change, ecosystem

    def home(self, path: str, candidates: Sequence[str]) -> str | None:
        """Return the folder whose tests judge a file. `candidates` hold it and a manifest, the nearest first."""
        return candidates[0] if candidates else None

    def has_suite(self, folder: str) -> bool:
        """Whether the package in a folder is worth running."""
        return True

    def tested_together(self, changed: Mapping[str, bool]) -> list[str]:
        """Return the changed packages that one run at the top of the repository serves together.

        `changed` has each one's folder, and whether the user gave it a test command.
        """
        return []

    @property
    def members(self) -> set[str]:
        """The packages below the top, where they may hold all the tests and leave the top with none."""
        return set()

    def member_of(self, path: str) -> str | None:
        return next((folder for folder in folders_above(path) if folder in self.members), None)

    @property
    def top_has_tests(self) -> bool:
        """Whether some tests belong to no member, and so to the top even if it has no manifest."""
        return False

    @property
    def top_has_wrapper(self) -> bool:
        """Whether a Makefile or a script at the top runs the members' tests."""
        return False

    def builds(self) -> list[Build]:
        """Return the builds that tests may load and that the test runner does not make, each after those it needs."""
        return []

    def package_names(self, manifest: str) -> list[str]:
        """Return the names by which others depend on a package, from the text of its manifest."""
        return []

    def files_naming(self, names: Sequence[str]) -> list[str]:
        """Return the files that may depend on a package with one of these names."""
        manifests = [f"*{name}" for name in self.ecosystem.manifests]
        return self.change.files_containing(names, *manifests, *self.dependency_files, as_words=True)

    def files_importing(self, is_in_package: Callable[[str], bool]) -> list[str]:
        """Return the files that import a package's modules, where those are not named after the package."""
        return []

    def uses_local_dependencies(self, folder: str) -> bool:
        """Whether a package may take its dependencies from the repository, and not as they were published."""
        return any(
            re.search(self.local_dependency_pattern, self.files.text(each, name))
            for each in (folder, *folders_above(folder))
            for name in self.local_dependency_files
        )
