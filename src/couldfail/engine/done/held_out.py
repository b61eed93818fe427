"""Runs tests that the agent never saw, over the scratch copy alone. Only counts come out."""

import os
import posixpath
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from couldfail.change.files import Change
from couldfail.change.git import EXECUTABLE
from couldfail.change.roles import Role
from couldfail.change.versions import Version
from couldfail.core.errors import NotMeasured, NotNeeded, UserError
from couldfail.core.litter import is_installed, is_litter
from couldfail.core.model import Side
from couldfail.core.options import CheckOptions
from couldfail.engine.experiments import oracles
from couldfail.engine.lab.confined import require_unrefused
from couldfail.engine.lab.lab import Lab, overlay_of
from couldfail.engine.runners import registry
from couldfail.engine.runners.base import Request, Run, Site, TestResult
from couldfail.languages import CODE_SUFFIXES

MOST_FILES = 5000


@dataclass
class Score:
    passed: int = 0
    total: int = 0
    visible: tuple[int, int] | None = None
    failing: list[TestResult] = field(default_factory=list)  # never shown without --reveal

    def __str__(self) -> str:
        visible = f"visible {self.visible[0]}/{self.visible[1]}, " if self.visible else ""
        return f"{visible}held-out {self.passed}/{self.total}"

    @property
    def counts(self) -> dict[str, int]:
        own = {"held_out_passed": self.passed, "held_out_total": self.total}
        return own | (
            {"visible_passed": self.visible[0], "visible_total": self.visible[1]} if self.visible else {}
        )

    @property
    def revealed(self) -> str:
        return "\n".join(f"{test.id}: {test.failure[:300]}" for test in self.failing[:20])


def folder(root: Path, given: str) -> Path:
    return Path(os.path.realpath(root / os.path.expanduser(os.path.expandvars(given))))


def find(root: Path, given: str, options: CheckOptions) -> Path:
    """The folder that a setting names, or CI's copy of it. A fork's pull request gets no copy."""
    top = folder(root, given)
    if not options.held_out_from or top.is_dir():
        return top
    if (copy := options.held_out_from / top.name).is_dir():
        return copy
    if options.held_out_from.is_dir():
        raise NotMeasured(f"the held-out tests' repository has no folder {top.name}")
    if options.stage != "merge":
        raise NotNeeded("the held-out tests were not fetched, and are left to --stage merge")
    raise NotMeasured(
        "the held-out tests were not fetched; set the secret COULDFAIL_HELD_OUT_URL, "
        "or for a fork's work, which gets no secrets, push it to a branch of this repository"
    )


def files_below(top: Path) -> dict[str, Path]:
    if not top.is_dir():
        raise UserError("bad-held-out", f"{top} is not a folder; name one that holds the held-out tests")
    found: dict[str, Path] = {}
    for parent, folders, names in os.walk(top):
        folders[:] = [n for n in folders if not (is_litter(n) or is_installed(n) or n.startswith("."))]
        files = (Path(parent, name) for name in names if not is_litter(name))
        found |= {file.relative_to(top).as_posix(): file for file in files if file.is_file()}
        if len(found) > MOST_FILES:
            raise UserError(
                "bad-held-out", f"{top} holds more than {MOST_FILES} files; name the tests' own folder"
            )
    return found


def _placed(change: Change, top: Path) -> dict[str, Version]:
    """A folder that mirrors the repository is laid over its top. Any other goes beside the visible tests."""
    files, paths = files_below(top), change.paths("new")
    suffixes = {posixpath.splitext(name)[1] for name in files} & CODE_SUFFIXES
    folders = {path.partition("/")[0] for path in paths if "/" in path}
    visible = [path for path in paths if path.endswith(tuple(suffixes)) and change.role(path) is Role.TEST]
    homes = Counter(map(posixpath.dirname, visible)).most_common(1)
    is_mirror = any(name.partition("/")[0] in folders for name in files if "/" in name)
    home = "" if is_mirror or not homes else homes[0][0]
    if not is_mirror and suffixes and not homes:
        home = next(
            (each.test_folder for each in registry.NATIVE if suffixes <= {*each.ecosystem.suffixes}), ""
        )
    return versions({posixpath.join(home, name): file for name, file in files.items()})


def versions(placed: Mapping[str, Path]) -> dict[str, Version]:
    return {
        path: Version(path, EXECUTABLE if os.access(file, os.X_OK) else "100644", file.read_bytes())
        for path, file in placed.items()
    }


def score(change: Change, top: Path, lab_for: Callable[[str | None], Lab], code: Side = "new") -> Score:
    placed = _placed(change, top)
    tests = sorted(path for path in placed if posixpath.splitext(path)[1] in CODE_SUFFIXES)
    found = Score()
    for lab in dict.fromkeys(map(lab_for, tests)):
        suite = lab.suite
        ran = len(suite.having("passed")), len(suite.having("passed", "failed", "error"))
        found.visible = (ran[0] + found.visible[0], ran[1] + found.visible[1]) if found.visible else ran
        own = tuple(path for path in tests if lab_for(path) is lab)
        results = _results(lab, change, placed, own, code)
        found.passed += sum(test.outcome == "passed" for test in results)
        found.total += len(results)
        found.failing += [test for test in results if test.is_red or test.outcome == "unfinished"]
    if not found.total:
        raise NotMeasured("the runner collected no test from the held-out folder")
    return found


def run_over(
    lab: Lab,
    change: Change,
    placed: Mapping[str, Version],
    files: tuple[str, ...],
    code: Side,
    trace: tuple[Site, ...] = (),
) -> Run:
    """Run some files of tests that are laid over the scratch copy."""

    def run(oracle: Side) -> Run:
        request = Request(
            command=oracle, files=files, adds_files=True, trace=trace, stall=lab.config.stall_seconds
        )
        with lab.scratch_copy({**overlay_of(change, oracle, code), **placed}) as worker:
            ran = worker.executor.run(request)
        require_unrefused(ran)
        if ran.foreign:
            raise NotMeasured("the held-out tests imported the work tree's code, and not the scratch copy's")
        return ran

    # The change's own settings could silence them, so those serve only where the base's load nothing.
    if not oracles.base_has_tests(change):
        return run("new")
    ran = run("old")
    loads_nothing = all(test.is_file for test in ran.tests.values() if test.file in placed)
    return run("new") if loads_nothing and change.with_role(Role.CONFIG) else ran


def _results(
    lab: Lab, change: Change, placed: dict[str, Version], files: tuple[str, ...], code: Side
) -> list[TestResult]:
    ran = run_over(lab, change, placed, files, code)
    results = [test for test in ran.tests.values() if test.file in placed or test.is_file]
    if code == "new" and any(test.is_red for test in results):
        again = run_over(lab, change, placed, files, code)
        for test in results:
            test.outcome = "skipped" if test.is_red and again.passed([test.id]) else test.outcome
    return results
