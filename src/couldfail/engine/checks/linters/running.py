"""Runs one linter in the scratch copy, with one side's configuration over one side's code."""

import itertools
import os
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from couldfail.change.git import clean_environment
from couldfail.change.roles import Role
from couldfail.change.tooling.units import within
from couldfail.change.versions import Version
from couldfail.core.errors import NotMeasured, OutOfBudget
from couldfail.core.model import Side
from couldfail.core.words import clip, tail
from couldfail.engine.checks.linters.jobs import Job
from couldfail.engine.lab.lab import Lab
from couldfail.engine.lab.workspace import Overlay
from couldfail.engine.runners import registry
from couldfail.engine.runners.linter import Complaint

_ticks = itertools.count(1)


def complaints(lab: Lab, job: Job, rules: Side, code: Side, edits: Sequence[Version] = ()) -> list[Complaint]:
    """What the linter says of the job's files, under their new names. `edits` go on top of the code."""
    setup = job.old if rules == "old" else job.new
    files = job.files if rules == "old" else setup.sees(job.files)
    names = {version.path: file.path for file in files if (version := file.at(code))}
    if not names:
        return []
    lab.check_budget()
    linter, workspace = setup.linter, lab.worker(0).workspace
    cache, folder = lab.scratch / "linters", workspace.tree / setup.folder
    argv = [str(job.program), *(arg.format(cache=cache / linter.name) for arg in linter.args), *setup.flags]
    argv += (
        []
        if linter.is_whole
        else [os.path.join(".", os.path.relpath(workspace.tree / path, folder)) for path in names]
    )
    overlay = {**_overlay(lab, rules, code), **{edit.path: edit for edit in edits}}
    with lab.scratch_copy(overlay) as worker:
        try:
            _restamp(workspace.tree, [*names, *overlay])
            done = worker.executor.tool(argv, folder, _environment(lab, cache), lab.seconds_left, cache)
            if done.status is None:
                raise OutOfBudget
            found = _read(linter.name, linter.read, done.status, done.stdout, done.stderr)
            lines = {path: (workspace.tree / path).read_bytes().splitlines() for path in names}
        except OSError as error:
            raise NotMeasured(f"{linter.name} did not start: {error.strerror}") from None
    kept = []
    for complaint in found:
        path = within("", os.path.relpath(folder / complaint.path, workspace.tree))
        if path in names:
            source = b"".join(lines[path][complaint.line - 1 : complaint.line]).decode(errors="replace")
            kept.append(complaint._replace(path=names[path], source=source.partition("#")[0].strip()))
    return kept


def unmatched(these: Sequence[Complaint], those: Sequence[Complaint]) -> list[Complaint]:
    """The complaints in `these` that have no counterpart in `those`, allowing for lines that shifted or moved."""
    left, spare = list(these), list(those)
    keys: tuple[Callable[[Complaint], object], ...] = (
        lambda c: (c.path, c.code, c.message, c.source),
        lambda c: (c.code, c.message, c.source),
        lambda c: (c.path, c.code, c.source),
        lambda c: (c.path, c.code, "".join(letter for letter in c.message if not letter.isdigit())),
    )
    for key in keys:
        common = Counter(map(key, left)) & Counter(map(key, spare))
        left, spare = _without(left, common.copy(), key), _without(spare, common, key)
    return left


def _without(
    items: list[Complaint], counts: Counter[object], key: Callable[[Complaint], object]
) -> list[Complaint]:
    kept = []
    for item in items:
        counts[key(item)] -= 1
        if counts[key(item)] < 0:
            kept.append(item)
    return kept


def _read(
    name: str, read: Callable[[str], list[Complaint]], status: int, stdout: bytes, stderr: bytes
) -> list[Complaint]:
    try:
        found = read((stdout or stderr).decode(errors="replace"))
    except (ValueError, LookupError, TypeError):
        found = None
    if found is None or (status != 0 and not found):
        said = clip(tail((stdout + stderr).decode(errors="replace"), 3), 300)
        raise NotMeasured(f"{name} exited {status} without a report: {said}")
    return found


def _overlay(lab: Lab, rules: Side, code: Side) -> Overlay:
    """One side's settings over one side's code. Unlike in a test run, the tests count as code."""
    absent: dict[str, Version | None] = {}
    present: dict[str, Version | None] = {}
    for file in lab.change.files:
        is_setting = file.role is Role.CONFIG and not file.language
        if (rules if is_setting else code) == "old" and all(v.is_regular for v in file.versions):
            absent |= {file.new.path: None} if file.new else {}
            present |= {file.old.path: file.old} if file.old else {}
    return absent | present


def _restamp(tree: Path, paths: Sequence[str]) -> None:
    """Give the files a new time, as mypy trusts its cache for a file of the same size and second."""
    stamp = next(_ticks)
    for file in (tree / path for path in paths):
        if file.suffix in (".py", ".pyi") and file.is_file() and file.resolve() == file:
            os.utime(file, (stamp, stamp))


def _environment(lab: Lab, cache: Path) -> dict[str, str]:
    own = Path(lab.runner.environment().python or sys.executable).parent
    env = {name: value for name, value in clean_environment().items() if not name.startswith("RUFF_")}
    if lab.runner.environment().python:  # a compiler's cache may lie there, and is worth keeping
        env["XDG_CACHE_HOME"] = str(cache)
    for toolchain in registry.NATIVE:
        env |= toolchain.linter_variables(cache)
    return env | {
        "PATH": f"{own}{os.pathsep}{env.get('PATH', os.defpath)}",
        "TMPDIR": lab.worker(0).executor.temporary,
        "NO_COLOR": "1",
    }
