"""Tells which package.json's tests judge a file, in a single package or a workspace of npm, pnpm or Yarn."""

import posixpath
from collections.abc import Mapping, Sequence

from couldfail.core.ecosystems import JAVASCRIPT, PYTHON
from couldfail.engine.runners.build import Build
from couldfail.engine.runners.javascript import manifests
from couldfail.engine.runners.layout import Layout


class JavaScriptLayout(Layout):
    local_dependency_files = ("package.json", "pnpm-workspace.yaml")
    local_dependency_pattern = r'"workspaces"|"(file|link|portal|workspace):|(?m:^packages)'

    def home(self, path: str, candidates: Sequence[str]) -> str | None:
        has_tests = self.files.has_tests
        if not candidates:
            return "" if not has_tests("", PYTHON) and has_tests("", JAVASCRIPT) else None
        nearest, workspace = candidates[0], next(filter(self._is_workspace, candidates), None)
        if workspace not in (None, nearest) and (
            self._is_depended_on(nearest) or not self._runs_tests(nearest)
        ):
            return workspace
        tested = [folder for folder in candidates if self._runs_tests(folder) or folder == workspace]
        if tested:
            return tested[0]
        return nearest if has_tests(nearest, JAVASCRIPT) else None

    def tested_together(self, changed: Mapping[str, bool]) -> list[str]:
        return list(changed) if "" in changed and self._is_workspace("") else []

    def builds(self) -> list[Build]:
        from couldfail.engine.runners.javascript import builds

        return builds.find(self.files)

    def package_names(self, manifest: str) -> list[str]:
        return [str(name)] if (name := manifests.load(manifest).get("name")) else []

    def files_naming(self, names: Sequence[str]) -> list[str]:
        """Source counts too, as the members of a workspace can import each other without declaring it."""
        quoted = [f"{quote}{name}{end}" for name in names for quote in "\"'" for end in (quote, "/")]
        patterns = [f"*{ending}" for ending in (*JAVASCRIPT.manifests, *JAVASCRIPT.suffixes)]
        return self.change.files_containing(quoted, *patterns)

    def _manifest(self, folder: str) -> manifests.Manifest:
        return manifests.load(self.files.text(folder, "package.json"))

    def _runs_tests(self, folder: str) -> bool:
        return manifests.has_tests(self._manifest(folder))

    def _is_workspace(self, folder: str) -> bool:
        is_pnpm = posixpath.join(folder, "pnpm-workspace.yaml") in self.files.paths
        return is_pnpm or bool(self._manifest(folder).get("workspaces"))

    def _is_depended_on(self, folder: str) -> bool:
        others = (posixpath.dirname(path) for path in self.files.paths if path.endswith("/package.json"))
        needed = {name for other in others for name in manifests.dependencies(self._manifest(other))}
        return self._manifest(folder).get("name") in needed
