"""Runs any command that writes JUnit XML, and perhaps a coverage report."""

import contextlib
import os
import posixpath
import re
import time
from collections.abc import Iterator
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import junitparser

from couldfail.change.roles import matches
from couldfail.core import limits, screening
from couldfail.core.litter import is_installed
from couldfail.core.model import Side
from couldfail.engine.runners.base import Outcome, Request, Run, RunnerSetup
from couldfail.engine.runners.common import reports
from couldfail.engine.runners.common.executor import CommandExecutor, record_coverage
from couldfail.engine.runners.common.naming import Namer
from couldfail.engine.runners.common.runner import CommandRunner
from couldfail.engine.runners.scratch_copy import ScratchCopy
from couldfail.languages import CODE_SUFFIXES

_CASE: Any = junitparser.TestCase  # untyped
_COMPILE_ERROR = re.compile(
    r"(?m)(\S+\.(?:java|kt|cs|scala|swift))(?::\d+: error|:\[\d+|\(\d+,\d+\): error).*(?:\n.*){0,3}"
)
_OUTCOMES: dict[str, Outcome] = {"Failure": "failed", "Error": "failed", "Skipped": "skipped"}

# GoogleTest, CTest and others mark a disabled case with an attribute, and give it no child element.
_NOT_RUN = frozenset({"notrun", "disabled", "suppressed", "skipped", "ignored", "pending"})


class JUnitRunner(CommandRunner):
    expects = "writing a JUnit XML report; one from before the run is no evidence"
    is_compiled = True

    def __init__(self, setup: RunnerSetup) -> None:
        super().__init__(setup)
        # Patterns for the reports. Without one, any such file that the run writes is read.
        self.junit, self.coverage = setup.junit, setup.coverage

    def candidates(self, side: Side) -> Iterator[tuple[str, str]]:
        return iter(())

    def executor(self, workspace: ScratchCopy) -> "JUnitExecutor":
        return JUnitExecutor(self, workspace)

    def reads(self, path: str, old: bytes | None, new: bytes | None) -> bool:
        return bool(re.search(r"pom\.xml|\.gradle|phpunit\.xml|\.rspec", path)) or super().reads(
            path, old, new
        )


class JUnitExecutor(CommandExecutor):
    runner: JUnitRunner
    _before: dict[Path, int]

    def _reports(self) -> dict[Path, int]:
        """The files that could be reports, with when each was written."""
        found = {}
        for parent, folders, names in os.walk(self.workspace.tree):
            folders[:] = [name for name in folders if name != ".git" and not is_installed(name)]
            for file in (Path(parent, name) for name in names if name.endswith((".xml", ".info", ".lcov"))):
                if file.is_file():
                    found[file] = file.stat().st_mtime_ns
        return found

    def prepare(self, request: Request) -> dict[str, str]:
        self._before, self._began = self._reports(), time.time_ns()
        if not self.launcher.confinement:
            return {}
        # A JVM ignores TMPDIR. A Gradle daemon that is running already would be outside the sandbox.
        folder = self.launcher.variables["TMPDIR"]
        return {
            "JAVA_TOOL_OPTIONS": f'"-Djava.io.tmpdir={folder}" {os.environ.get("JAVA_TOOL_OPTIONS", "")}',
            "GRADLE_OPTS": f"{os.environ.get('GRADLE_OPTS', '')} -Dorg.gradle.daemon=false",
        }

    def is_building(self) -> bool:
        return self.runner.suite is None

    def _written(self, pattern: str | None) -> Iterator[bytes]:
        folder = self.workspace.tree / self.runner.command("new").folder
        for file, written in sorted(self._reports().items()):
            is_fresh = written != self._before.get(file) and written > self._began - 2 * 10**9
            if is_fresh and (not pattern or matches([pattern], os.path.relpath(file, folder))):
                with screening.naming(str(file.relative_to(self.workspace.tree))):
                    data = screening.read(file, limits.REPORT_BYTES)
                    screening.xml(data)
                yield data

    def read(self, request: Request, run: Run, namer: Namer) -> None:
        home = cache(self._home)
        for data in (data for data in self._written(self.runner.junit) if b"<testsuite" in data[:2000]):
            try:
                report: Any = junitparser.JUnitXml.fromstring(data)
            except (ParseError, SyntaxError, ValueError, LookupError, junitparser.JUnitXmlError):
                continue
            run.reached_runner = run.finished = True
            for case in report._elem.iter("testcase"):
                self._add(
                    _CASE.fromelem(case),
                    home(case.get("classname", ""), namer.relative(case.get("file", ""), self.runner.folder)),
                    namer,
                )
        for error in _COMPILE_ERROR.finditer(run.output) if not run.tests and run.status else ():
            run.reached_runner = run.finished = True
            namer.broken(
                namer.relative(error[1], self.runner.folder),
                error[0],
                self.runner.folder,
                is_build_error=True,
            )
        covered: reports.Lines = {}
        for data in self._written(self.runner.coverage) if request.trace else ():
            for name, lines in reports.read(data).items():
                before = covered.get(name, {})
                covered[name] = before | {line: ran or before.get(line, False) for line, ran in lines.items()}
        run.is_traced = bool(covered)
        lines_of = cache(partial(reports.lines_of, covered))
        for site in request.trace:
            own = lines_of(site.path)
            # A report leaves out a file that was never loaded, and a line that it cannot speak for.
            ran = False if covered and own is None else (own or {}).get(site.spot.line)
            if ran is not False:
                record_coverage(run, site, is_guess=ran is None)

    @cached_property
    def _code(self) -> dict[str, list[str]]:
        """The files of either side, by their stems."""
        found: dict[str, list[str]] = {}
        for path in sorted({*self.runner.change.paths("new"), *self.runner.change.paths("old")}):
            stem, suffix = posixpath.splitext(posixpath.basename(path))
            if suffix in CODE_SUFFIXES:
                found.setdefault(stem, []).append(path)
        return found

    def _home(self, owner: str, given: str) -> str:
        """The file of a test's class."""
        if os.path.isfile(self.workspace.tree / given):
            return given
        wanted = "/" + re.sub(r"[.\\]|::", "/", owner.partition("$")[0])
        paths = self._code.get(wanted.rpartition("/")[2], [])
        for suffix in (wanted, wanted[wanted.rfind("/") :]):
            for path in paths:
                if (
                    f"/{posixpath.splitext(path)[0]}".endswith(suffix)
                    and (self.workspace.tree / path).is_file()
                ):
                    return path
        return owner

    def _add(self, case: Any, path: str, namer: Namer) -> None:
        name, result = case.name or "", next(iter(case.result), None)
        owners = re.split(r"\$", (case.classname or "").rpartition(".")[2])
        method = re.split(r"[(\[]", name)[0]
        written = namer.find(path, [*owners, method])
        row = re.sub(r"^\([^)]*\)", "", name[len(method) :]).strip("[]") if written else None
        plain: Outcome = (
            "skipped" if _NOT_RUN & {case._elem.get("status"), case._elem.get("result")} else "passed"
        )
        test = namer.add(
            path, name, written, plain if result is None else _OUTCOMES[type(result).__name__], row
        )
        with contextlib.suppress(ValueError):
            test.seconds = case.time if 0 < (case.time or 0) < 1e9 else 0
        if result is not None:
            stack = re.sub(rf"\({re.escape(posixpath.basename(path))}:", f"({path}:", result.text or "")
            error, message = (result.type or "").rpartition(".")[2], result.message or result.text or ""
            namer.explain(test, error, message, stack, is_assertion=type(result).__name__ == "Failure")
