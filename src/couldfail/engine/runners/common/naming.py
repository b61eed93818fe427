"""Ties a runner's results to the tests as they are written, and gives each failure its kind."""

import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from couldfail.core.model import Location
from couldfail.core.words import clip
from couldfail.engine.runners.base import Outcome, Run, TestResult
from couldfail.engine.runners.failure_kinds import FailureKind
from couldfail.languages import language_of
from couldfail.languages.base import Plantable
from couldfail.languages.measuring.dialect import PLANTED
from couldfail.languages.tests import TestCase

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PLACEHOLDER = re.compile(r"%[a-zA-Z#$]|\$\{[^}]*\}|\$[\w.#]+")
_FRAME = re.compile(r"(?<![\w@.-])((?:/|[\w@.-]++/)*[\w@.\[\]-]+\.[a-z]{1,4})(?:\?[^:\s]*)?:(\d{1,9})")
_MISSING_MODULE = re.compile(
    r"(?:Cannot find (?:module|package)|Failed to (?:load url|resolve import)|file not found for module) ['\"`]?([^'\"`\s]+)"
)
_MISSING_NAME = re.compile(
    r"(?:export named|has no exported member(?: named)?|Named export|Property|Cannot find name) '([\w$]+)'"
    r"|(?<![\w$])([\w$]++)\)? is not (?:a function|a constructor|defined)"
    r"|undefined: (?:\w+\.)?(\w+)|\.(\w+) undefined|unknown field '?(\w+)"
    r"|(?:cannot find [\w ,]+|unresolved imports?|no [\w ]+ named|no field|undeclared type) `(?:\w+::)*(\w+)`"
    r"|symbol: +\w+ (\w+)|undefined (?:local variable or )?method .(\w+)"
)
_WRONG_ARGUMENTS = re.compile(
    r"arguments in call to (?:\w+\.)*(\w+)|takes \d+ arguments? but[^\0]*?\|[^\n]*?(\w+)\((?![^\n]*\w\()"
)
_ASSERTION = re.compile(r"(?i)assert|expect|snapshot|ComparisonFailure")
# How a witness names each kind, so that it reads the same in every language.
_LABELS: dict[FailureKind, str] = {
    "assertion": "AssertionError",
    "missing_module": "ModuleNotFoundError",
    "missing_import": "ImportError",
    "missing_name": "NameError",
    "missing_member": "AttributeError",
    "wrong_type": "TypeError",
}


class Namer:
    """Adds results to a run, each under the name of the test that the source defines."""

    def __init__(self, tree: Path, seen_as: Path, run: Run) -> None:
        """`seen_as` is where the tests saw the tree."""
        self.tree, self.seen_as, self.run = tree, str(seen_as), run
        self.written = cache(self._written)

    def _written(self, path: str) -> list[TestCase]:
        language, file = language_of(path), self.tree / path
        return (language.tests(file.read_bytes()) or []) if language and os.path.isfile(file) else []

    def relative(self, path: str, folder: str = "") -> str:
        inside = os.path.relpath(
            os.path.join(self.seen_as, folder, path.removeprefix("file://")), self.seen_as
        )
        return "" if inside == "." else inside

    def find(self, path: str, titles: Sequence[str], line: int | None = None) -> TestCase | None:
        """Return the written test that a runner reported by these titles, and perhaps this line."""
        tests = [test for test in self.written(path) if test.discoverable]
        name = ".".join(title.lstrip(".") for title in titles)
        at_line = [test for test in tests if line and test.line <= line <= test.end_line]
        # A title that a table fills in is found by its line, the innermost test first, or by its template.
        found = (
            [test for test in tests if test.name == name]
            or at_line[::-1]
            or [test for test in tests if _fits_template(test.name, name)]
            or [test for test in tests if titles and test.short_name == titles[-1]]
        )
        return _preferring_line(found, line)

    def add(
        self, path: str, name: str, written: TestCase | None, outcome: Outcome, row: str | None = None
    ) -> TestResult:
        """Add a result under the runner's `name`. If the written test has another name, it is a row of that test."""
        row = row if row is not None else name if written and written.name != name else None
        first = f"{path}::{written.name if written else name}" + (f"[{row}]" if row else "")
        key, number = first, 1
        while key in self.run.tests:
            key = f"{first}[{(number := number + 1)}]"
        test = TestResult(
            key, Location(path, written.line if written else 1), written.name if written else "", outcome
        )
        if written and outcome == "passed" and re.search(r"\.fail(s|ing)\b", written.skip or ""):
            test.outcome = "xfailed"
        language = language_of(path)
        is_simple = written is not None and written.span != (0, 0) and isinstance(language, Plantable)
        test.can_be_planted = (
            is_simple and not any(a.subject == "panic" or a.subject == "output" for a in written.assertions)
            if written
            else False
        )
        self.run.tests[key] = test
        return test

    def broken(self, path: str, text: str, folder: str = "", *, is_build_error: bool = False) -> None:
        """Record a file that could not be loaded or compiled."""
        self.run.unbuilt |= is_build_error
        test = self.run.tests.setdefault(
            path, TestResult(path, Location(path), outcome="error", is_file=True)
        )
        if not test.message:
            self.explain(test, "Error", text, text, folder)
            if is_build_error and test.kind == "other":
                test.kind = "build"

    def explain(
        self,
        test: TestResult,
        error: str,
        message: str,
        stack: str,
        folder: str = "",
        *,
        is_assertion: bool = False,
    ) -> None:
        """Record why and where a test failed. The stack is innermost first, and its paths may be from `folder`."""
        message = _COLOUR.sub("", message).replace(f"{self.seen_as}/", "").strip()[:20_000]
        test.frames = self._own_frames(stack, folder)[:8][::-1]
        if is_assertion or PLANTED in message or _ASSERTION.search(error):
            test.set_failure(_LABELS["assertion"], clip(message, 400), "assertion")
        elif recognised := _recognise(message, test.is_file):
            kind, summary = recognised
            test.set_failure(_LABELS[kind], summary, kind)
        else:
            test.set_failure(error, clip(message, 400))

    def _own_frames(self, stack: str, folder: str) -> list[Location]:
        frames = (
            Location(self.relative(path, folder), int(line))
            for path, line in _FRAME.findall(_COLOUR.sub("", stack)[:20_000])
        )
        return [
            frame
            for frame in frames
            if not frame.path.startswith("..")
            and "node_modules" not in frame.path
            and os.path.isfile(self.tree / frame.path)
        ]


def _fits_template(template: str, name: str) -> bool:
    return bool(re.fullmatch(".*".join(map(re.escape, _PLACEHOLDER.split(template))), name, re.DOTALL))


def _preferring_line(tests: Sequence[TestCase], line: int | None) -> TestCase | None:
    around = (test for test in tests if line and test.line <= line <= test.end_line)
    return next(around, tests[0] if tests else None)


def _recognise(message: str, is_file: bool) -> tuple[FailureKind, str] | None:
    """Return the kind and a summary of a compiler's or a runtime's message about a name or a call."""
    if found := _MISSING_MODULE.search(message):
        return "missing_module", f"no module '{Path(found[1]).stem}'"
    if found := _MISSING_NAME.search(message):
        name, quote = next(filter(None, found.groups())), clip(found[0], 100).replace("'", "")
        summary = f"module has no '{name}' ({quote})"
        if is_file and "xport" in found[0]:
            return "missing_import", summary
        return "missing_name" if is_file or "not defined" in found[0] else "missing_member", summary
    if found := _WRONG_ARGUMENTS.search(message):
        return "wrong_type", f"{found[1] or found[2]}() takes other arguments"
    return None
