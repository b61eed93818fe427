"""Would a clone pass? Looks for what the change needs, and git would not deliver."""

import os
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.core.errors import NotNeeded
from couldfail.core.litter import is_installed
from couldfail.core.model import Finding, Level, Location
from couldfail.core.redaction.names import is_env_file
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.experiments.absence import failure_without
from couldfail.engine.lab.lab import Lab
from couldfail.engine.runners.layout import folders_above
from couldfail.languages import loads

MOST_CANDIDATES = 50
MOST_TRIED_ALONE = 3
# What an install, a compiler or a code generator writes.
_GENERATED_PATH = re.compile(
    r"(^|/)(\.[^/]+|_*generated_*|gen|paraglide|coverage|target)/|[._](gen|generated|pb2\w*|pb)\.\w+$"
    r"|_version\.py$|\.(so|node|wasm|mo|map|tsbuildinfo|d\.ts)$"
)
_GENERATED_HEADER = re.compile(
    rb"(?i)generated (by|from|with|code|file)|auto-?generated|@generated|do not edit"
)
_SCRIPT = re.compile(
    r"(^|/)(scripts?|tools?|bin)/|(^|[/_-])(gen|codegen|build|download|fetch)[^/]*$|\.(sh|prisma)$|akefile$"
)
_WRITES = re.compile(r"(?i)>(?!=)|\s-o\b|\bout|write|gen|download|\bcp\b|mkdir|[-_]file\b")
_TEMPLATE = re.compile(r"[._-](example|sample|template|dist|default)s?\b")


class _Need(NamedTuple):
    """An ignored file, or a folder with no file of git's in it, and the new line that seems to use it."""

    path: str
    user: Location
    is_imported: bool = False


def check(context: CheckContext) -> CheckOutput:
    lab = context.lab
    needs = [
        need for need in _needs(context)[:MOST_CANDIDATES] if not _is_generated(context.change, need.path)
    ]
    if not needs:
        raise NotNeeded("the change names no file that git would leave out")
    findings = []
    if failure := failure_without(lab, _with_contents(lab, needs)):
        findings = [_finding(context, need, how) for need, how in _culprits(lab, needs, failure)]
    elif imported := next((need for need in needs if need.is_imported), None):
        findings = [_finding(context, imported, None)]
    return CheckOutput(findings, None if findings else "the tests need no ignored file")


def _left_out(lab: Lab, change: Change) -> tuple[list[str], list[str]]:
    """Return the files and the folders that a clone would lack, other than those that tools write."""
    known = change.paths("new")
    files = [
        path
        for path in lab.contents.copied
        if path not in lab.contents.origins and not _is_tools_own(lab, path)
    ]
    folders = [path for path in lab.contents.folders if not _is_tools_own(lab, f"{path}/")]
    tracked = (
        {folder for path in lab.contents.origins for folder in folders_above(path)} if folders else set()
    )
    return files, [path for path in folders if path not in tracked and path not in known]


def _needs(context: CheckContext) -> list[_Need]:
    """Return what git leaves out and the change's new lines name, the likeliest first."""
    lab, change = context.lab, context.change
    files, folders = _left_out(lab, change)
    if not files and not folders:
        return []
    inputs = lab.suite.inputs
    read = {*inputs.texts, *inputs.imported} if inputs else set()
    lines = list(_added_lines(change))
    words = {word: place for place, line in reversed(lines) for word in re.findall(r"[\w-]+", line)}
    parts = {
        part: place
        for place, line in reversed(lines)
        for part in re.findall(r"""(?<=["'`/])[\w.-]+(?=["'`/])""", line)
    }
    found = list(_imports(change, set(files)))
    for path in files:
        folder, name = posixpath.split(path)
        stem, parent = name.partition(".")[0] or name[1:], posixpath.basename(folder)
        if path in read:
            user = parts.get(name) or words.get(stem) or words.get(parent)
        else:
            user = parts.get(name) or (parts.get(parent) if stem in words else None)
        if user or change.file(path):  # the change may have taken it out of git
            found.append(_Need(path, user or Location(path)))
    for path in (path for path in folders if posixpath.basename(path) in parts):
        importer = next(
            (need.user for need in found if need.is_imported and need.path.startswith(f"{path}/")), None
        )
        found.append(_Need(path, importer or parts[posixpath.basename(path)]))
    return list({need.path: need for need in reversed(found)}.values())[::-1]


def _added_lines(change: Change) -> Iterator[tuple[Location, str]]:
    """Yield the new lines of the source, and then those of the tests."""
    for file in (*change.with_role(Role.SOURCE), *change.with_role(Role.TEST)):
        if file.new and file.language:
            before = set(file.old.text.split("\n")) if file.old else set()
            lines = enumerate(file.new.text.split("\n"), 1)
            yield from ((Location(file.path, number), line) for number, line in lines if line not in before)


def _is_tools_own(lab: Lab, path: str) -> bool:
    return (
        bool(_GENERATED_PATH.search(path))
        or any(map(is_installed, path.split("/")))
        or any(build.makes(path) for build in lab.builds.all)
    )


def _imports(change: Change, ignored: set[str]) -> Iterator[_Need]:
    """Yield the ignored files that the change's new imports cannot do without."""
    for file in change.with_role(Role.SOURCE, Role.TEST):
        if not (reader := loads.reader_of(file.path)):
            continue
        roots = [posixpath.join(folder, "") for folder in folders_above(file.path)]
        before = {(load.module, load.names) for load in loads.loads_of(file.path, file.data("old"))}
        for load in loads.required_by(file.path, file.data("new")):
            for paths in (
                reader.targets(file.path, load, roots) if (load.module, load.names) not in before else ()
            ):
                if not any(path in change.paths("new") for path in paths):
                    user = Location(file.path, load.line)
                    yield from (_Need(path, user, is_imported=True) for path in paths if path in ignored)


def _is_generated(change: Change, path: str) -> bool:
    """Whether the project has a way to make a file, or a template from which users copy it."""
    file = change.root / path
    if file.is_file() and os.access(file, os.R_OK):
        with file.open("rb") as stream:
            if _GENERATED_HEADER.search(stream.read(500)):
                return True
    stem = posixpath.splitext(path)[0]
    if any(
        each != path and (_TEMPLATE.sub("", each) == path or (path.endswith(".js") and each == f"{stem}.ts"))
        for each in change.paths("new")
    ):
        return True
    folder, name = posixpath.split(path)
    is_folder_ignored = not any(each.startswith(f"{folder}/") for each in change.paths("new"))
    names = [name, *(["/".join(folder.split("/")[-2:])] if folder and is_folder_ignored else [])]
    return any(_may_write(change, holder, names) for holder in change.files_containing(names))


def _may_write(change: Change, holder: str, names: list[str]) -> bool:
    """Whether a file that has one of these names in it is a script or a setting that writes to that path."""
    role = change.role(holder)
    is_script = role is Role.SOURCE and _SCRIPT.search(holder)
    if not (is_script or role is Role.CONFIG or ".config." in holder):
        return False
    lines = (change.read("new", holder) or b"").decode(errors="replace").splitlines()
    if is_script and not change.file(holder) and any(names[0] in line for line in lines):
        return True
    return any(_WRITES.search(line) for line in lines if any(name in line for name in names))


def _with_contents(lab: Lab, needs: list[_Need]) -> list[str]:
    tops = tuple(f"{need.path}/" for need in needs)
    return [path for path in (*lab.contents.copied, *lab.contents.folders) if f"{path}/".startswith(tops)]


def _culprits(lab: Lab, needs: list[_Need], failure: str) -> Iterator[tuple[_Need, str]]:
    """Yield the first need that the tests fail without, and did not on the base, with how they fail."""
    likeliest = sorted(needs, key=lambda need: posixpath.basename(need.path).partition(".")[0] not in failure)
    for need in likeliest[:MOST_TRIED_ALONE]:
        paths = _with_contents(lab, [need])
        alone = failure if len(needs) == 1 else failure_without(lab, paths)
        if alone and (lab.change.file(need.path) or not failure_without(lab, paths, "old")):
            yield need, alone
            return


def _finding(context: CheckContext, need: _Need, failure: str | None) -> Finding:
    change = context.change
    # Such as `.gitignore:2:build/`, a tab and the path.
    rule = (change.repository.ask("check-ignore", "--verbose", "--", need.path) or "").partition("\t")[0]
    if is_secret := is_env_file(posixpath.basename(need.path)):
        advice = "give the tests their own values, or commit an example of this file"
    elif rule:
        advice = f"narrow the pattern at {rule}, or commit it with `git add --force`"
    else:
        advice = "create the folder in the code, or commit a file in it"
    return Finding(
        rule="ignored-file",
        level=Level.ERROR if failure and not is_secret else Level.WARNING,
        path=need.user.path,
        line=need.user.line,
        related=[Location(need.path)] if need.path in change.paths("old") else [],
        subject=need.path,
        message=f"this needs {need.path}, which a clone would lack, as git "
        + ("ignores it" if rule else "keeps no folder without files"),
        witness=failure and f"without it, {failure}",
        help=advice,
        reproduce=context.command("check"),
    )
