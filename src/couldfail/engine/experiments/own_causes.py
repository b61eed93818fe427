"""Tells whether couldfail itself caused a failure, through the scratch copy or the probe.

Nothing here can make a red suite pass. What it explains is reported as not measured.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from couldfail.core.errors import Refused, Unconfinable
from couldfail.core.litter import PACKAGES
from couldfail.engine.lab.lab import Lab
from couldfail.engine.runners.base import Request, TestResult

# A whole suite that takes longer is not run a second time without the probe.
REPEAT_SECONDS = 60

_MISSING = re.compile(
    r"(?i)no such file|\bENOENT\b|not found|cannot find|not exist|\b(exists|is_?file|is_?dir)(Sync)?\b"
)
_PATH = re.compile(r"""'([^'\n]+)'|"([^"\n]+)"|([^\s'"`:,()<>\[\]=]*/[^\s'"`:,()<>\[\]]+)""")
_COMPARES_PREFIX = re.compile(r"startswith|is_relative_to|in the subpath of")
_ONLY_IN_THE_COPY = {
    "AF_UNIX path too long": "the scratch copy's path is too long for a socket",
    "Cannot call rmtree on a symbolic link": "it removes a folder to which the scratch copy only links",
    "could not read Username for": "the scratch copy has no credentials for git",
}


def caused_by_the_copy(lab: Lab, test: TestResult) -> str | None:
    """How the scratch copy caused a test's failure, as far as its message shows."""
    text = f"{test.message}\n{test.cause}"
    known = next((reason for words, reason in _ONLY_IN_THE_COPY.items() if words in text), None)
    return known or missing_from_the_copy(lab, text) or _other_path(lab, test)


def missing_from_the_copy(lab: Lab, text: str) -> str | None:
    """Explain a complaint about a file that the user has and the copy lacks, such as a cache or a git hook."""
    tree, mirror, root = lab.worker(0).workspace.tree, lab.worker(0).workspace.mirror, lab.change.root
    folder = tree / lab.runner.environment().folder
    for line in filter(_MISSING.search, text.splitlines()):
        for name in map("".join, _PATH.findall(line)):
            for file in dict.fromkeys((tree / name, folder / name)):
                path = os.path.relpath(file, tree)
                if file.is_relative_to(mirror) and os.path.exists(root / path) and not os.path.exists(file):
                    return f"the scratch copy lacks {path}"
    return None


def _other_path(lab: Lab, test: TestResult) -> str | None:
    """Explain the failure of a test that compares where it runs with where the user's files are."""
    root, workspace = lab.change.root, lab.worker(0).workspace
    # Runners take the copy's path off the files in a message, so a comparison of prefixes stands for it.
    names_the_copy = str(workspace.mirror) in test.message or bool(_COMPARES_PREFIX.search(test.message))
    if not names_the_copy and test.kind != "assertion":
        return None
    for name in map("".join, _PATH.findall(test.message)):
        path = Path(name)
        is_above = names_the_copy and root.is_relative_to(path) and not workspace.tree.is_relative_to(path)
        is_inside = path.is_relative_to(root) and os.path.exists(path) and not _is_linked(lab, path)
        if is_above or is_inside:
            return f"it expects to run in {path}, and the scratch copy lies elsewhere"
    return None


def _is_linked(lab: Lab, path: Path) -> bool:
    """Whether the copy only links to a path, as to installed packages, so that it is the same in both."""
    root = lab.change.root
    return PACKAGES in path.parts or any(path.is_relative_to(root / each) for each in lab.contents.linked)


def fail_when_traced(lab: Lab, request: Request) -> set[str]:
    """The tests that fail when they are watched as closely as in the first run."""
    traced = replace(request, trace=lab.watched, mapping=lab.scope.tests is None)
    try:
        return {test.id for test in lab.run(traced, attempt=1, budgeted=False).red}
    except (Refused, Unconfinable):
        return set()


def passes_without_probe(lab: Lab, tests: Sequence[str] = ()) -> bool:
    """Whether a command that failed exits 0 when nothing of ours watches it. `tests` fail by themselves."""
    suite, environment = lab.suite, lab.runner.environment()
    # With no status to go by, a pass would show nothing. Without the probe, a test database is not our own.
    if not lab.toolchain.has_probe or not suite.status or suite.footprint.databases:
        return False
    command = lab.runner.reproduce(tests) if tests and all(tests) else None
    seconds = suite.seconds * (1 if command else max(1, lab.scope.total(suite) / (len(suite.tests) or 1)))
    if not command and seconds > REPEAT_SECONDS:
        return False
    text, variables = command or environment.test_command, {"COULDFAIL_UNWATCHED": "1"}
    try:
        with (
            lab.scratch_copy({}) as worker,
            worker.executor.command(text, variables, is_users_own=not command) as started,
        ):
            return started.child.wait(10 + 2 * seconds) == 0
    except Unconfinable:
        return False
