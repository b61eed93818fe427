"""Runs one linter in the scratch copy, with one side's configuration over one side's code."""

import functools
import itertools
import os
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from couldfail.change.files import Change
from couldfail.change.git import clean_environment
from couldfail.change.roles import Role
from couldfail.change.tooling.units import within
from couldfail.change.versions import Version
from couldfail.core.errors import NotMeasured, OutOfBudget
from couldfail.core.model import Side
from couldfail.core.words import clip, tail
from couldfail.engine.experiments.linting.jobs import Job
from couldfail.engine.lab.lab import Lab
from couldfail.engine.lab.workspace import Overlay
from couldfail.engine.runners import registry
from couldfail.engine.runners.linter import Complaint, Linter

_ticks = itertools.count(1)


def complaints(lab: Lab, job: Job, rules: Side, code: Side, edits: Sequence[Version] = ()) -> list[Complaint]:
    """What the linter says, with files under their new names. `edits` go on top of the code."""
    setup, change = job.old if rules == "old" else job.new, lab.whole_change
    places = setup.places
    if places is None:
        paths = setup.sees([file.path for file in job.files] + job.importers)
        if not (places := names_at(change, paths, code)):
            return []
    found = run(
        lab,
        setup.linter,
        [str(job.program), *setup.leading_args, *setup.linter.args, *setup.flags],
        setup.folder,
        places,
        {**overlay_of(lab, rules, code), **{edit.path: edit for edit in edits}},
        job.generators,
    )
    if setup.places is None:
        found = [complaint for complaint in found if complaint.path in paths]
    fails_on_warnings, counted = setup.fails_on_warnings, setup.counts({each.path for each in found})
    return [each for each in found if each.path in counted and (fails_on_warnings or not each.is_warning)]


def run(
    lab: Lab,
    linter: Linter,
    argv: Sequence[str],
    folder: str,
    places: Sequence[str],
    overlay: Overlay,
    first: Sequence[Sequence[str]] = (),
) -> list[Complaint]:
    """Run a linter from a folder on some files or folders, after the commands in `first`.

    Returns its complaints about the project's own files, under their new names."""
    lab.check_budget()
    change, cache = lab.whole_change, lab.scratch / "linters"
    python = lab.runner.environment().python or ""
    argv = [arg.replace("{cache}", str(cache / linter.name)).replace("{python}", python) for arg in argv]
    with lab.scratch_copy(overlay) as worker:
        tree, env = worker.workspace.tree, _environment(lab, cache)
        there = (tree / place for place in places if (tree / place).exists())
        argv += [os.path.join(".", os.path.relpath(place, tree / folder)) for place in there]
        try:
            _restamp(tree, [*(file.path for file in lab.change.files), *overlay])
            for command in (*first, argv):
                done = worker.executor.tool(command, tree / folder, env, lab.seconds_left, cache)
                if done.status is None:
                    raise OutOfBudget
        except OSError as error:
            raise NotMeasured(f"{linter.name} did not start: {error.strerror}") from None
        lines = functools.cache(lambda path: (tree / path).read_bytes().splitlines())
        kept = []
        for complaint in _read(linter.name, linter.read, done.status or 0, done.stdout, done.stderr):
            path = within("", os.path.relpath(tree / folder / complaint.path, tree))
            file = change.file(path)
            if (file or path in change.paths("new")) and (tree / path).is_file():
                source = b"".join(lines(path)[complaint.line - 1 : complaint.line]).decode(errors="replace")
                kept.append(
                    complaint._replace(
                        path=file.path if file else path,
                        message=complaint.message.replace(f"{tree}/", ""),
                        source=source.partition("#")[0].strip(),
                    )
                )
    return kept


def names_at(change: Change, paths: Sequence[str], side: Side) -> list[str]:
    """The names that some files have on one side, without those that it lacks."""
    found = (file.at(side) if (file := change.file(path)) else change.paths(side).get(path) for path in paths)
    return [each.path for each in found if each]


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


def overlay_of(lab: Lab, rules: Side, code: Side) -> Overlay:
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
