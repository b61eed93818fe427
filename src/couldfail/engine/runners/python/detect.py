"""Works out how a Python project runs its tests."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from couldfail.change.files import Change
from couldfail.change.git import EXECUTABLE
from couldfail.core.ecosystems import PYTHON
from couldfail.core.model import Side
from couldfail.engine.runners.base import SuiteCommand
from couldfail.engine.runners.python.interpreter import Interpreter
from couldfail.engine.runners.python.layout import PYTEST_FILES, PYTEST_SECTION, SHARED_FILES
from couldfail.engine.runners.wrappers import TEST_SCRIPT, TEST_TARGETS, WrapperScan

MANIFESTS = PYTHON.manifests

_DISCOVER = ("python", "-m", "unittest", "discover")
_TEST_NAME = re.compile(r"(^|/)(test[^/]*|[^/]*_test)\.py$")
_PYTEST_NAME = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")


_CALLERS = re.compile(r"^(\.github/workflows/.*\.ya?ml|\.gitlab-ci\.yml|tox\.ini|Makefile|justfile)$")
_PARALLEL = {
    "pytest": re.compile(r"\bpytest\b[^|;&]*\s((?:-n ?|--numprocesses[= ])(?:auto|logical|\d+))\b"),
    "django": re.compile(r"manage\.py test\b[^|;&]*\s(--parallel(?:[= ](?:auto|\d+))?)(?:\s|$)"),
}


class Detector:
    def __init__(self, change: Change, side: Side, folder: str, interpreter: Interpreter) -> None:
        self.change = change
        self.side: Side = side
        self.folder = folder
        self.prefix = f"{folder}/" if folder else ""
        self.interpreter = interpreter
        self.paths = [p.removeprefix(self.prefix) for p in change.paths(side) if p.startswith(self.prefix)]
        self.test_files = [path for path in self.paths if _TEST_NAME.search(path)]

    def text(self, path: str) -> str:
        return (self.change.read(self.side, self.prefix + path) or b"").decode(errors="replace")

    def commands(self, before: Sequence[SuiteCommand] = ()) -> list[SuiteCommand]:
        """Return the candidate commands, best first. A later one is tried if an earlier one reaches no test.

        A wrapper that was a candidate `before` remains one, even if it no longer seems to run tests.
        """
        wrappers = self._wrappers({command.text for command in before})
        return [SuiteCommand(text, reason, self.folder) for text, reason in (*wrappers, *self._runners())]

    def _wrappers(self, known: set[str]) -> Iterator[tuple[str, str]]:
        for target in TEST_TARGETS if shutil.which("make") else ():
            if self._only_tests(WrapperScan(self.text).target(target), f"make {target}" in known):
                yield f"make {target}", "the Makefile"
                break
        for path in self.paths:
            if not TEST_SCRIPT.fullmatch(path):
                continue
            script = self.text(path)
            if self._only_tests(
                WrapperScan(self.text).script(path), bool({f"./{path}", f"bash {path}"} & known)
            ):
                is_executable = self.change.paths(self.side)[self.prefix + path].mode == EXECUTABLE
                yield (
                    f"./{path}" if is_executable and script.startswith("#!") else f"bash {path}",
                    "a test script",
                )

    @staticmethod
    def _only_tests(wrapper: WrapperScan, is_known: bool) -> bool:
        return (wrapper.runs_tests or (is_known and wrapper.exists)) and not wrapper.does_more

    @property
    def configures_pytest(self) -> bool:
        return any(path.rpartition("/")[2] in (*PYTEST_FILES, "conftest.py") for path in self.paths) or any(
            PYTEST_SECTION.search(self.text(name)) for name in SHARED_FILES
        )

    @property
    def needs_pytest(self) -> bool:
        pattern = re.compile(r"(?m)^((import|from) pytest\b|(async )?def test_|class Test\w*(\(\))?:)")
        return any(pattern.search(self.text(path)) for path in self.test_files)

    def _workers(self, runner: str) -> str:
        """The flags with which the project's own scripts and CI run this runner in parallel."""
        folders = self.interpreter.site_folders
        if runner == "pytest" and not any(os.path.isdir(f"{folder}/xdist") for folder in folders):
            return ""
        for path in filter(_CALLERS.search, self.change.paths("old")):
            for line in (self.change.read("old", path) or b"").decode(errors="replace").splitlines():
                if found := _PARALLEL[runner].search(line.partition("#")[0]):
                    return " " + " ".join([found[1], *re.findall(r"--dist[= ]\w+", line)])
        return ""

    def _runners(self) -> Iterator[tuple[str, str]]:
        has_pytest = "pytest" in self.interpreter.modules
        if has_pytest and self.configures_pytest:
            yield f"python -m pytest{self._workers('pytest')}", "the project's pytest configuration"
            return
        if "manage.py" in self.paths and "django" in self.text("manage.py").lower():
            yield f"python manage.py test --noinput{self._workers('django')}", "Django's manage.py"
        needs_pytest = self.needs_pytest
        if has_pytest and (needs_pytest or self.test_files):
            named = [] if any(map(_PYTEST_NAME.search, self.test_files)) else self.test_files
            if needs_pytest or not named:
                yield (
                    shlex.join(["python", "-m", "pytest", *named]) + self._workers("pytest"),
                    "pytest is installed",
                )
        if not needs_pytest:
            yield self._unittest(), "the tests use unittest" if self.test_files else "no tests were found"
        elif "tox.ini" in self.paths and ("tox" in self.interpreter.modules or shutil.which("tox")):
            yield "tox -e py", "tox.ini"

    def _unittest(self) -> str:
        """Return a command with one discovery for each test folder that is no package: unittest enters none itself."""
        files = [path for path in self.test_files if "TestCase" in self.text(path)]
        files = files or sorted(self.test_files, key=lambda path: path.count("/"))[:1]
        runs = set()
        for path in files:
            folders = [str(folder) for folder in PurePosixPath(path).parents[:-1]]
            start = next((f for f in folders if f"{f}/__init__.py" not in self.paths), None)
            pattern = [] if PurePosixPath(path).name.startswith("test") else ["-p", "*_test.py"]
            runs.add(shlex.join([*_DISCOVER, *(["-s", start] if start else []), *pattern]))
        return " && ".join(sorted(runs)) or shlex.join(_DISCOVER)
