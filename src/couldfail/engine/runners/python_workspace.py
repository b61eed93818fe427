"""Tells which folders of a repository hold Python packages with tests, and what is tested from its top."""

import posixpath
import re
from functools import cached_property, partial
from pathlib import PurePosixPath

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.core.ecosystems import PYTHON
from couldfail.engine.runners import manifests
from couldfail.engine.runners.wrappers import TEST_SCRIPT, TEST_TARGETS, Wrapper

_TEST = re.compile(r"(^|/)(tests?/(.*/)?test[^/]*|test_[^/]*|[^/]*_test|tests)\.py$")


class PythonWorkspace:
    def __init__(self, change: Change, paths: set[str]) -> None:
        """`paths` are those of both sides."""
        self.change, self.paths = change, paths

    @cached_property
    def _tests(self) -> list[str]:
        return [path for path in self.paths if path.endswith(".py") and _TEST.search(path)]

    @cached_property
    def members(self) -> set[str]:
        """The folders below the top that have a manifest and tests."""
        folders = {
            posixpath.dirname(path) for path in self.paths if posixpath.basename(path) in PYTHON.manifests
        }
        return {
            folder
            for folder in folders - {""}
            if self.change.role(f"{folder}/x.py") is Role.SOURCE
            and any(path.startswith(f"{folder}/") for path in self._tests)
        }

    def member_of(self, path: str) -> str | None:
        return next((str(each) for each in PurePosixPath(path).parents if str(each) in self.members), None)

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
        read = partial(manifests.text, self.change, "")
        wrappers = [Wrapper(read).target(name) for name in TEST_TARGETS]
        wrappers += [Wrapper(read).script(path) for path in self.paths if TEST_SCRIPT.fullmatch(path)]
        return any(wrapper.runs_tests and not wrapper.does_more for wrapper in wrappers)

    @property
    def is_tested_at_top(self) -> bool:
        return not self.members or self.top_has_tests or any(map(self.takes_top_settings, self.members))

    def takes_top_settings(self, member: str) -> bool:
        """Whether pytest is configured at the top, and not in the member."""
        return self._configures_pytest("") and not self._configures_pytest(member)

    def _configures_pytest(self, folder: str) -> bool:
        return any(posixpath.join(folder, name) in self.paths for name in manifests.PYTEST_FILES) or any(
            manifests.PYTEST_SECTION.search(manifests.text(self.change, folder, name))
            for name in manifests.SHARED_FILES
        )
