"""Remembers what `check` found in a repository, and on how many different changes. It is kept in the data folder."""

import contextlib
import hashlib
import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from couldfail.agents.rules.instructions import INSTRUCTIONS
from couldfail.core import stored
from couldfail.core.errors import UserError
from couldfail.core.model import Level, Report
from couldfail.system import quick_git, state
from couldfail.system.repo_paths import RepoPaths

VERSION = 1
DAYS = 90
_KEPT = 500


class Sighting(Struct):
    """One run's findings. Paths are kept as digests."""

    version: int
    time: float
    base: str
    branch: str
    files: set[str]
    findings: dict[str, set[str]]  # for each kind, what tells one finding from another
    accepted: set[str]


class Seen(NamedTuple):
    """One change that had a kind of finding."""

    first: float
    base: str


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]


def _folder(repo: RepoPaths) -> Path:
    return Path(repo.folder, "findings")


def note_report(repo: RepoPaths, report: Report) -> None:
    """`--static` only suspects, and a note accuses nobody, so neither counts."""
    if report.change and not report.static:
        found = [(each.rule, each.fingerprint) for each in report.findings if each.level is not Level.NOTE]
        accepted = [each.fingerprint for each in report.findings if each.accepted]
        note(repo, report.change.base, [file.path for file in report.change.files], found, accepted)


def note(
    repo: RepoPaths,
    base: str,
    paths: Iterable[str],
    found: Iterable[tuple[str, str]],
    accepted: Iterable[str] = (),
) -> None:
    """`found` pairs each finding's kind with its fingerprint, or its place. A full or read-only disk is no error."""
    findings: dict[str, set[str]] = {}
    for kind, mark in found:
        if kind in INSTRUCTIONS:
            findings.setdefault(kind, set()).add(_digest(mark))
    if not (excused := set(map(_digest, accepted))) and not findings:
        return
    branch = os.fsdecode(quick_git.ask(repo.root, "symbolic-ref", "--quiet", "HEAD") or b"")
    sighting = Sighting(VERSION, 0, base, _digest(branch), set(map(_digest, paths)), findings, excused)
    name = _digest(msgspec.json.encode(sighting, order="sorted").decode())
    sighting.time = time.time()
    with contextlib.suppress(OSError):
        if not (
            file := _folder(repo) / f"{name}.json"
        ).exists():  # a file each, so that no writer needs a lock
            state.write_atomically(file, msgspec.json.encode(sighting))
            for old in state.all_but_newest(file.parent, _KEPT):
                old.unlink()


def _stored(repo: RepoPaths) -> Iterator[Sighting]:
    for file in _folder(repo).glob("*.json"):
        with contextlib.suppress(OSError, ValueError, msgspec.DecodeError, UserError):  # it only counts less
            yield stored.decode_json(file, file.read_bytes(), Sighting, VERSION, "bad-rule")


def _is_one_change(one: Sighting, other: Sighting, kind: str) -> bool:
    """The very same finding, as after a rebase; or another try at the same files from the same start."""
    is_another_try = (one.base, one.branch) == (other.base, other.branch) and one.files & other.files
    return bool(is_another_try or one.findings[kind] & other.findings[kind])


def changes(repo: RepoPaths) -> dict[str, list[Seen]]:
    """For each kind of finding, the recent changes that had it, oldest first. What an owner accepted is left out."""
    sightings = sorted(_stored(repo), key=lambda each: each.time)
    accepted = {mark for each in sightings for mark in each.accepted}
    groups: dict[str, list[list[Sighting]]] = {}
    for each in (each for each in sightings if 0 <= time.time() - each.time < DAYS * 86400):
        for kind in (
            kind for kind, marks in each.findings.items() if kind in INSTRUCTIONS and marks - accepted
        ):
            apart, joined = [], []
            for group in groups.get(kind, ()):
                if any(_is_one_change(each, other, kind) for other in group):
                    joined += group
                else:
                    apart.append(group)
            groups[kind] = sorted([*apart, [*joined, each]], key=lambda group: group[0].time)
    return {kind: [Seen(group[0].time, group[0].base) for group in own] for kind, own in groups.items()}
