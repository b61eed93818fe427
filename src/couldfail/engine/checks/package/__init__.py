"""Does the wheel or the npm package hold all that its code needs?"""

import posixpath
import re
from collections.abc import Iterator

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.change.versions import ChangedFile
from couldfail.core.errors import NotMeasured, NotNeeded, OutOfBudget
from couldfail.core.model import Finding, Level, Location, Side
from couldfail.core.words import clip, some, tail
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.checks.package import gaps
from couldfail.engine.checks.package.gaps import Gap
from couldfail.engine.experiments.absence import failure_without
from couldfail.engine.lab.lab import Lab
from couldfail.engine.lab.scratch import remove
from couldfail.engine.runners.packaging import Packaging
from couldfail.languages import CODE_SUFFIXES, loads


def check(context: CheckContext) -> CheckOutput:
    lab, affected = context.lab, {}
    for file in context.change.with_role(Role.SOURCE, Role.CONFIG, Role.DOC):
        packaging = lab.toolchain.packaging(lab.whole_change, file.path, lab.runner, lab.builds.all)
        if packaging and _may_matter(lab.whole_change, file, packaging):
            affected[packaging.manifest] = packaging
    if not affected:
        raise NotNeeded("the change cannot alter what a package leaves out")
    findings = [finding for packaging in affected.values() for finding in _findings(context, packaging)]
    return CheckOutput(findings, None if findings else "the package holds all that its code needs")


def _may_matter(change: Change, file: ChangedFile, packaging: Packaging) -> bool:
    if file.path in packaging.settings:
        return packaging.is_edited
    if file.role is Role.DOC:  # new data that the code may read
        name = posixpath.basename(file.path)
        is_named = any(name.encode() in each.data("new") for each in change.with_role(Role.SOURCE))
        return not file.old and packaging.is_selective and file.path.endswith(gaps.DATA) and is_named
    if file.role is not Role.SOURCE or change.is_auxiliary(file.path):
        return False
    if file.status != "modified":
        listed = b"\n".join(change.read("new", path) or b"" for path in packaging.settings).decode(
            errors="replace"
        )
        if (file.old and _is_listed(file.old.path, listed)) or (
            file.new and _is_new_kind(change, file, packaging, listed)
        ):
            return True
    return not packaging.is_compiled and _imports_from_another_folder(change, file, packaging)


def _is_listed(path: str, listed: str) -> bool:
    stem = posixpath.splitext(posixpath.basename(path))[0]
    return bool(re.search(rf"""["'/. ]{re.escape(stem)}(["':]|\.\w)""", listed))


def _is_new_kind(change: Change, file: ChangedFile, packaging: Packaging, listed: str) -> bool:
    """Whether a new file may be left out: it is data, the first module in its folder, or one of a list."""
    folder, suffix = posixpath.dirname(file.path), posixpath.splitext(file.path)[1]
    if not packaging.is_selective or (packaging.is_compiled and suffix in CODE_SUFFIXES):
        return False
    if suffix not in CODE_SUFFIXES:
        is_at_top = folder == posixpath.dirname(packaging.manifest)
        return not is_at_top or bool(change.files_containing([posixpath.basename(file.path)]))
    alike = [
        path for path in change.paths("old") if path.endswith(suffix) and posixpath.dirname(path) == folder
    ]
    return not alike or any(_is_listed(path, listed) for path in alike)


def _imports_from_another_folder(change: Change, file: ChangedFile, packaging: Packaging) -> bool:
    """Whether a file gains an import from another of the package's top folders, or from a file beside those."""
    if not (reader := loads.reader_of(file.path)):
        return False
    top = posixpath.join(posixpath.dirname(packaging.manifest), "")
    before = {load.module for load in loads.loads_of(file.path, file.data("old"))}
    return any(
        path.removeprefix(top).partition("/")[0] != file.path.removeprefix(top).partition("/")[0]
        for load in loads.required_by(file.path, file.data("new"))
        if load.module not in before
        for paths in reader.targets(file.path, load, [top])
        for path in paths
        if path in change.paths("new")
    ) and (packaging.is_selective or packaging.ships_folders)


def _gaps(lab: Lab, packaging: Packaging, side: Side) -> list[Gap]:
    """Build one side's package, and return what it lacks."""
    lab.check_budget()
    change, folder = lab.whole_change, lab.worker(0).workspace.folder / "package"
    command = packaging.command(folder)
    remove(folder)
    folder.mkdir()
    leftovers = [
        path
        for path in lab.contents.copied
        if path not in change.paths("new") and packaging.is_left_over(path)
    ]
    with lab.scratch_copy({**lab.overlay(side, side), **dict.fromkeys(leftovers)}) as worker:
        with worker.executor.command(command, {}) as started:
            status = started.child.wait(lab.seconds_left / 2)
        if status is None:
            raise (
                OutOfBudget
                if lab.seconds_left <= 0
                else NotMeasured(f"the {packaging.kind} takes too long to build")
            )
        if status != 0 or not (archive := next(folder.iterdir(), None)):
            raise NotMeasured(
                f"the {packaging.kind} did not build: {clip(tail(worker.executor.output(), 2))}"
            )
        tree = worker.workspace.tree
        files = {*change.paths(side), *packaging.outputs(tree)}
        return list(gaps.find(change, packaging, packaging.read(archive, tree), files))


def _findings(context: CheckContext, packaging: Packaging) -> Iterator[Finding]:
    lab = context.lab
    if not (now := _gaps(lab, packaging, "new")):
        return
    before = _gaps(lab, packaging, "old") if packaging.manifest in lab.change.paths("old") else []
    new = [gap for gap in now if not any((old.path, old.use) == (gap.path, gap.use) for old in before)]
    for use in dict.fromkeys(gap.use for gap in new):
        own = [gap for gap in new if gap.use == use]
        failure = failure_without(lab, [gap.path for gap in own]) if use == "reads" else None
        if use != "reads" or failure:
            kinds = {posixpath.splitext(gap.path)[1] for gap in own}
            alike = (old for old in before if old.use == use and posixpath.splitext(old.path)[1] in kinds)
            was_broken = any(old.user for old in alike)
            yield _finding(context, packaging, own, failure, was_broken)
            return


def _finding(
    context: CheckContext, packaging: Packaging, own: list[Gap], failure: str | None, was_broken: bool
) -> Finding:
    """A package that the base had left broken in the same way is hardly ever installed."""
    first = min(own, key=lambda gap: not gap.is_certain)
    place = first.user or Location(first.path)
    paths = list(dict.fromkeys(gap.path for gap in (first, *own)))
    known = context.change.paths("new")
    why = {
        "imports": f"which {place.path} imports",
        "offers": f"which {packaging.manifest} offers to its users",
        "reads": "which its code reads",
        "holds": "though it holds the folder around that",
    }[first.use]
    shown = f"the {packaging.kind} that was built from this change has no {first.path}"
    return Finding(
        rule="not-in-package",
        level=Level.NOTE if was_broken else Level.ERROR if first.is_certain else Level.WARNING,
        path=place.path if place.path in known else packaging.manifest,
        line=place.line if place.path in known else None,
        related=[Location(path) for path in dict.fromkeys([packaging.manifest, *paths]) if path in known][
            :10
        ],
        subject=first.path,
        message=f"the {packaging.kind} leaves out {some(paths)}, {why}",
        witness=shown + (f"; without it, {failure}" if failure else ""),
        help=f"include it in {packaging.manifest}",
        reproduce=context.command("check"),
    )
