"""Tells which folders hold Python packages with tests, what is tested from the top, and what can be imported."""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import PurePosixPath

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.core.ecosystems import ECOSYSTEMS, PYTHON
from couldfail.engine.runners.layout import Layout, ProjectFiles, spellings
from couldfail.engine.runners.wrappers import TEST_SCRIPT, TEST_TARGETS, WrapperScan

PYTEST_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
SHARED_FILES = ("pyproject.toml", "setup.cfg", "tox.ini")  # which may have a section for pytest
PYTEST_SECTION = re.compile(r"(?m)^\[(tool[.:])?pytest")

_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_TEST = re.compile(r"(^|/)(tests?/(.*/)?test[^/]*|test_[^/]*|[^/]*_test|tests)\.py$")
_NAME = re.compile(r"""(?m)(?:^|setup\()\s*name\s*=\s*["']?([\w.-]+)""")


def importable(change: Change) -> dict[str, str]:
    """Return the project's own outermost packages and modules, each with its path."""
    files = ProjectFiles(change)
    homes, found = _build_folders(files), {}
    for path in sorted(path for path in files.paths if path.endswith(".py")):
        home = max((home for home in homes if path.startswith(home)), key=len)
        shape = re.fullmatch(r"(src/|lib/)?(?:([\w/]+)/__init__|(\w+))\.py", path.removeprefix(home))
        if not shape or change.role(path) is not Role.SOURCE:
            continue
        source_folder, package, module = shape.groups("")
        top, name = home + source_folder, package or module
        # Folders above a package that are no packages themselves are a namespace.
        if any(f"{top}{parent}/__init__.py" in files.paths for parent in PurePosixPath(name).parents[:-1]):
            continue
        if package or source_folder or name not in found:
            found[name.replace("/", ".")] = top + name if package else path
    return found


def _build_folders(files: ProjectFiles) -> set[str]:
    """Return the top, and each folder from which a package is built, as prefixes of paths."""
    folders = {posixpath.dirname(path) for path in files.paths if posixpath.basename(path) in _BUILD_FILES}
    return {posixpath.join(folder, "") for folder in folders if files.is_source_folder(folder)} | {""}


class PythonLayout(Layout):
    dependency_files = ("*requirements*.txt",)

    def home(self, path: str, candidates: Sequence[str]) -> str | None:
        if member := self.member_of(path):
            return member
        is_code = path.endswith(PYTHON.suffixes) and self.change.role(path) is not Role.CONFIG
        if not is_code and not self._is_tested_at_top:
            return None  # a workspace's own settings, which its members share
        is_alone = not any(self.files.has_manifest("", other) for other in ECOSYSTEMS if other is not PYTHON)
        return "" if candidates or is_alone or self.has_suite("") else None

    def has_suite(self, folder: str) -> bool:
        return self.files.has_tests(folder, PYTHON)

    def tested_together(self, changed: Mapping[str, bool]) -> list[str]:
        sharing = [
            folder
            for folder, has_command in changed.items()
            if not has_command and (not folder or self._takes_top_settings(folder))
        ]
        return sharing if len(sharing) > 1 else []

    def package_names(self, manifest: str) -> list[str]:
        return spellings(_NAME.findall(manifest))

    def files_importing(self, is_in_package: Callable[[str], bool]) -> list[str]:
        """An installed sibling can be imported without being declared."""
        modules = [name for name, path in importable(self.change).items() if is_in_package(path)]
        imports = [f"{word} {name}" for name in modules for word in ("import", "from")]
        return self.change.files_containing(imports, "*.py", as_words=True)

    def uses_local_dependencies(self, folder: str) -> bool:
        return True  # the environment decides that

    @cached_property
    def _tests(self) -> list[str]:
        return [path for path in self.files.paths if path.endswith(".py") and _TEST.search(path)]

    @cached_property
    def members(self) -> set[str]:
        """The folders below the top that have a manifest and tests."""
        folders = {
            posixpath.dirname(path)
            for path in self.files.paths
            if posixpath.basename(path) in PYTHON.manifests
        }
        return {
            folder
            for folder in folders - {""}
            if self.files.is_source_folder(folder)
            and any(path.startswith(f"{folder}/") for path in self._tests)
        }

    @cached_property
    def top_has_tests(self) -> bool:
        """Whether some tests belong to no member."""
        return not all(map(self.member_of, self._tests))

    @cached_property
    def top_has_wrapper(self) -> bool:
        """Whether a Makefile or a script at the top runs tests. That is the project's own test command,
        whichever member has changed."""
        if not self.members:
            return False
        read = partial(self.files.text, "")
        wrappers = [WrapperScan(read).target(name) for name in TEST_TARGETS]
        wrappers += [
            WrapperScan(read).script(path) for path in self.files.paths if TEST_SCRIPT.fullmatch(path)
        ]
        return any(wrapper.runs_tests and not wrapper.does_more for wrapper in wrappers)

    @property
    def _is_tested_at_top(self) -> bool:
        return not self.members or self.top_has_tests or any(map(self._takes_top_settings, self.members))

    def _takes_top_settings(self, member: str) -> bool:
        """Whether pytest is configured at the top, and not in the member."""
        return self._configures_pytest("") and not self._configures_pytest(member)

    def _configures_pytest(self, folder: str) -> bool:
        return any(posixpath.join(folder, name) in self.files.paths for name in PYTEST_FILES) or any(
            PYTEST_SECTION.search(self.files.text(folder, name)) for name in SHARED_FILES
        )
