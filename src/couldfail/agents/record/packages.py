"""Which edits affect which test runs, in a repository that holds several packages."""

import os
import posixpath
import re
from functools import cache
from typing import NamedTuple

from couldfail.agents.claims.facts import TestRun
from couldfail.core.ecosystems import ECOSYSTEMS, Ecosystem, of_file


class RunScope(NamedTuple):
    """What a run tested."""

    folder: str
    ecosystem: Ecosystem | None  # None: a wrapper, which may run anything

    def covers(self, other: "RunScope") -> bool:
        return _is_below(other.folder, self.folder) and self.ecosystem in (None, other.ecosystem)


def _is_below(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


class PackageMap:
    def __init__(self, root: str) -> None:
        self.root = root
        self._manifests = cache(self._find_manifests)
        self._mentions = cache(self._find_mention)

    def _find_manifests(self, folder: str) -> dict[str, Ecosystem]:
        files = ((os.path.join(self.root, folder, name), e) for e in ECOSYSTEMS for name in e.manifests)
        return {file: ecosystem for file, ecosystem in files if os.path.isfile(file)}

    def _package_folder(self, path: str, ecosystem: Ecosystem | None = None) -> str | None:
        """The nearest folder with a manifest."""
        while True:
            if any(ecosystem in (None, found) for found in self._manifests(path).values()):
                return path
            if not path:
                return None
            path = posixpath.dirname(path)

    def scope(self, run: TestRun) -> RunScope:
        ecosystem = next((each for each in ECOSYSTEMS if run.runner in each.runners), None)
        named = [word for word in run.selection if not word.startswith("-")]
        return RunScope(
            self._package_folder(posixpath.commonpath(named) if named else run.folder) or "", ecosystem
        )

    def scope_of_test(self, path: str) -> RunScope:
        return RunScope(self._package_folder(path) or "", of_file(path))

    def affects(self, path: str, scope: RunScope) -> bool:
        package, language = self._package_folder(path) or "", of_file(path)
        if (
            scope.ecosystem
            and language not in (None, scope.ecosystem)
            and self._package_folder(path, language) is not None
        ):
            return False
        if package == scope.folder or _is_below(scope.folder, package):
            return True
        if _is_below(package, scope.folder):
            return scope.ecosystem in (None, *self._manifests(package).values())
        return self._mentions(scope.folder, posixpath.basename(package))

    def _find_mention(self, folder: str, name: str) -> bool:
        """Whether a package depends on another, which is taken to be named like its folder."""
        pattern = re.compile(rf"\b{re.escape(name).replace('_', '[-_]')}\b".replace(r"\-", "[-_]"))
        for file in self._manifests(folder):
            with open(file, errors="replace") as stream:
                if pattern.search(stream.read()):
                    return True
        return False
