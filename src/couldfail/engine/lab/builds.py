"""Keeps tests from loading a build that was made from other code than the scratch copy holds.

A build that may be out of date is moved out of the way while tests run. If they turn out to need it, it is
made again before each run whose source differs from the last.
"""

import contextlib
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.core.errors import NotMeasured
from couldfail.engine.lab.scratch import remove
from couldfail.engine.lab.workspace import Workspace
from couldfail.engine.runners.base import Run, Site, StatementCoverage
from couldfail.engine.runners.build import Build

_NOT_FOUND = re.compile(
    r"(?im)^.*(cannot find|could not (find|resolve)|failed to (resolve|load)|ENOENT|not found).*"
)


def committed_output(change: Change, builds: Sequence[Build]) -> set[str]:
    """Return the changed files that are the committed build of other changed files, and so no source."""
    return {
        file.path
        for build in builds
        for file in change.files
        if build.makes(file.path) and any(each.path in build.inputs for each in change.with_role(Role.SOURCE))
    }


class BuildPlan:
    """Which builds may be out of date, and which of those the tests need. A lab's workers share it."""

    def __init__(self, change: Change, builds: Sequence[Build] = (), mutated: Iterable[str] = ()) -> None:
        """`mutated` are files that experiments will edit, even if the change does not."""
        self.root, self.all = change.root, builds
        touched = {*mutated, *(version.path for file in change.files for version in file.versions)}
        self.gone = {path for path in touched if path not in change.paths("new")}
        self.suspect = [each for each in builds if touched & each.inputs or self._is_old(each)]
        self.needed: list[Build] = []

    def _is_old(self, build: Build) -> bool:
        made = [file for output in build.outputs for file in (self.root / output).rglob("*")]
        return _last_written(made) < _last_written(self.root / path for path in build.inputs)

    def settle(self, run: Run, again: Callable[[tuple[str, ...] | None], Run]) -> Run:
        """Take the suite's first run, and repeat it with each build that it turns out to need.

        `again` runs some test files, or with None the suite.
        """
        while _has_failed(run) and self._need(self._missed_by(run)):
            run = again(None)
        known = self.needed
        if not run.timed_out and self._need(self._missed_silently(run)):
            with contextlib.suppress(NotMeasured):
                if _has_failed(run) or not _skips_the_same(run, again):
                    built = again(None)
                    if len(built.having("passed")) > len(run.having("passed")):
                        return built
            self.needed = known
        return run

    def _need(self, builds: Iterable[Build]) -> bool:
        """Add builds, with those that they need. Return whether any is new."""
        wanted, before = list(builds), len(self.needed)
        for build in wanted:
            wanted += [each for each in build.needs if each not in wanted]
        self.needed = [each for each in self.suspect if each.command and each in (*self.needed, *wanted)]
        return len(self.needed) > before

    def _missed_by(self, run: Run) -> list[Build]:
        """Return the builds whose folder or package a run says that it could not find."""
        texts = [run.output, *(f"{test.message}\n{test.cause}" for test in run.red)]
        lines = "\n".join(line[0] for text in texts for line in _NOT_FOUND.finditer(text))
        return [build for build in self.suspect if re.search(_mention_of(build), lines)]

    def _missed_silently(self, run: Run) -> Iterator[Build]:
        """Yield the builds for want of which a test may have skipped, or failed without saying why."""
        for build in self.suspect:
            exists = any((self.root / path).exists() for path in build.outputs)
            is_short = _has_failed(run) or run.having("skipped")
            if (exists and _has_failed(run)) or (build.is_named_by_tests and is_short):
                yield build


def _mention_of(build: Build) -> str:
    """A pattern for a build's package or folder, but not for a folder of that name in a dependency."""
    folders = [*build.outputs, *(f"./{os.path.basename(output)}" for output in build.outputs)]
    patterns = [rf"(?<![\w-]/){re.escape(folder)}" for folder in folders]
    patterns += [re.escape(build.name)] if build.name else []
    return rf"(?<![\w@-])({'|'.join(patterns)})(?![\w-])"


def _skips_the_same(run: Run, again: Callable[[tuple[str, ...]], Run]) -> bool:
    """Whether the files with skipped tests, run by themselves, give just the results that they gave before."""
    files = tuple(sorted({test.file for test in run.having("skipped")}))
    before = {name: test.outcome for name, test in run.tests.items() if test.file in files}
    if len(before) == len(run.tests):
        return False  # that would be the whole suite
    now = again(files)
    return (
        now.finished
        and not now.blocked
        and before == {name: test.outcome for name, test in now.tests.items()}
    )


def _has_failed(run: Run) -> bool:
    return run.status != 0 or bool(run.red) or not run.having("passed")


def _last_written(files: Iterable[Path]) -> int:
    return max((file.lstat().st_mtime_ns for file in files if os.path.lexists(file)), default=0)


class Builder:
    """Carries out the plan in one scratch copy."""

    def __init__(self, plan: BuildPlan, workspace: Workspace) -> None:
        self.plan, self.workspace = plan, workspace
        self._made_from: dict[Build, object] = {}
        self._made_by_tests: set[Build] = set()

    def run(self, tests: Callable[[], Run], command: Callable[[str], Run]) -> Run:
        """Run `tests` with no stale build in sight. If a build's `command` fails, return that run instead."""
        for build in self.plan.needed:
            if failed := self._refresh(build, command):
                return failed
        with self._hiding([build for build in self.plan.suspect if build not in self.plan.needed]):
            return tests()

    def _refresh(self, build: Build, command: Callable[[str], Run]) -> Run | None:
        workspace = self.workspace
        edits = {
            path: version
            for path, version in workspace.overlay.items()
            if path in build.inputs or build.makes(path) or path not in workspace.change.paths("new")
        }
        if self._made_from.get(build) == edits:
            return None
        self._made_from.pop(build, None)
        if (
            None in edits.values() or self.plan.gone & build.inputs
        ):  # or what a deleted file became would stay
            for output in self._outputs([build]):
                remove(output)
        run = command(build.command)
        workspace.adopt()
        if run.status != 0:
            run.unbuilt = True
            return run
        self._made_from[build] = edits
        return None

    def _outputs(self, builds: Sequence[Build]) -> list[Path]:
        paths = sorted({path for build in builds for path in build.outputs})
        return [self.workspace.tree / path for path in paths if self.workspace.is_direct(path)]

    @contextlib.contextmanager
    def _hiding(self, builds: Sequence[Build]) -> Iterator[None]:
        """Move the builds' output aside. What the tests build in its place is kept only from unedited code."""
        outputs, hidden = self._outputs(builds), {}
        for number, output in enumerate(outputs):
            if os.path.lexists(output):
                hidden[output] = output.rename(self.workspace.folder / f"stale-{number}")
        try:
            yield
        finally:
            self._made_by_tests |= {b for b in builds if any(map(os.path.lexists, self._outputs([b])))}
            for output in reversed(self._outputs(builds)):
                self._put_back(output, hidden.get(output))

    def _put_back(self, output: Path, hidden: Path | None) -> None:
        if hidden and output.is_dir() and not hidden.is_symlink() and not self.workspace.edited:
            with contextlib.suppress(OSError):
                shutil.copytree(output, hidden, symlinks=True, dirs_exist_ok=True)
        if hidden or self.workspace.edited:
            remove(output)
        if hidden:
            output.parent.mkdir(parents=True, exist_ok=True)
            hidden.rename(output)

    def guess_coverage(self, run: Run, sites: Sequence[Site]) -> None:
        """Without source maps, coverage cannot see source that ran as a build. Any test may then have run it."""
        tests = {name for name, test in run.tests.items() if not test.is_file}
        for build in {*self.plan.needed, *self._made_by_tests}:
            own = [site for site in sites if site.path in build.inputs]
            maps = (file for output in self._outputs([build]) for file in output.rglob("*js.map"))
            if run.reach.keys().isdisjoint(own) and not any(maps):
                run.reach |= {site: StatementCoverage(sharers=set(tests), is_guess=True) for site in own}
