"""A change: the files that differ between a base and a snapshot."""

import contextlib
import io
import os
import tempfile
from collections.abc import Callable, Sequence
from functools import cached_property, partial, wraps
from pathlib import Path
from typing import TypeVar, TypeVarTuple, cast

from couldfail.change import exclusions, uncommitted
from couldfail.change.base import Base, choose_base
from couldfail.change.git import ABSENT, SUBMODULE, SYMLINK, Entry, Repository, split_paths, stand_in
from couldfail.change.roles import Role, is_auxiliary, role_of
from couldfail.change.snapshot import Snapshot, edited_since, has_content, recover, take_snapshot
from couldfail.change.versions import ChangedFile, Version, screen
from couldfail.core import config as configuration
from couldfail.core import limits, screening
from couldfail.core.config import Config
from couldfail.core.errors import PastLimit
from couldfail.core.model import ChangeSummary, FileSummary, Side
from couldfail.languages import doctest_text, language_of
from couldfail.languages.base import Function
from couldfail.languages.compare import Edits, compare

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class Change:
    """The difference between a base commit and a snapshot, with read access to both trees."""

    def __init__(
        self, repository: Repository, base: Base, snapshot: str, work_tree: Snapshot | None = None
    ) -> None:
        """`snapshot` names a git tree.

        With `work_tree` it was taken from the work tree, and otherwise it is a commit.
        """
        self.repository = repository
        self.root = repository.root
        self.base = base
        self.snapshot = snapshot
        self.work_tree = work_tree
        self.added_by_us: frozenset[str] = frozenset()  # the tests see these, but they are not among `files`
        self.measures: Callable[[str], bool] = lambda path: True  # by the runner at hand

    @classmethod
    def of_work_tree(
        cls, start: Path, base: str | None, private: Path, *, only_reads: bool = False
    ) -> "Change":
        repository = Repository(start, private, only_reads=only_reads)
        snapshot = take_snapshot(repository)
        found = uncommitted.survey(repository, snapshot.tree)
        chosen = choose_base(repository, base, snapshot.tree, has_work=found.is_work)
        change = cls(repository, chosen, snapshot.tree, snapshot)
        change.added_by_us = found.added_by_us
        return change

    def part(self, files: list[ChangedFile], measures: Callable[[str], bool]) -> "Change":
        """The same change, listing only one package's files. Experiments still get the whole snapshot."""
        part = Change(self.repository, self.base, self.snapshot, self.work_tree)
        part.config, part.files, part.measures = self.config, files, measures
        return part

    @cached_property
    def config(self) -> Config:
        """The project's configuration, read from the base so that a change cannot loosen its own check."""
        return configuration.load(
            lambda path: self.repository.read(self.base.commit, path), "in the base commit"
        )

    @property
    def is_past(self) -> bool:
        """Whether the new side is an earlier commit, and so not the code that the user has in front of them."""
        return bool(self.work_tree and self.work_tree.past_commit)

    def paths(self, side: Side) -> dict[str, Entry]:
        return self.repository.tree(self.base.commit if side == "old" else self.snapshot)

    def read(self, side: Side, path: str) -> bytes | None:
        entry = self.paths(side).get(path)
        if entry is None or entry.mode == SUBMODULE:
            return None
        return self._version(side, entry).data

    def _version(self, side: Side, entry: Entry) -> Version:
        is_on_disk = side == "new" and self.work_tree and os.path.isfile(self.root / entry.path)
        try:
            if is_on_disk and entry.mode not in (SYMLINK, SUBMODULE):
                with contextlib.suppress(FileNotFoundError):  # an editor is replacing it
                    return Version(entry.path, entry.mode, self._read_work_tree(entry))
        except PastLimit:
            fetch = partial(recover, self.repository, entry)
            return Version(entry.path, entry.mode, stand_in(entry.oid), fetch)
        return stored_version(self.repository, entry)

    def _read_work_tree(self, entry: Entry) -> bytes:
        """A file as the user had it at the snapshot: with its own line ends, and through no filter."""
        data = screening.read(self.root / entry.path, limits.HELD_BYTES)
        is_same = any(has_content(entry, io.BytesIO(each)) for each in (data, data.replace(b"\r\n", b"\n")))
        if is_same or not edited_since(self.repository, [entry]):
            return data
        with tempfile.NamedTemporaryFile(dir=self.repository.private) as file:
            recover(self.repository, entry, file)
            file.flush()
            return screening.read(Path(file.name), limits.HELD_BYTES)

    def files_containing(self, texts: Sequence[str], *places: str, as_words: bool = False) -> list[str]:
        """The snapshot's files that hold any of the texts. `places` are git's pathspecs."""
        if not texts:
            return []
        search = [*(["-w"] if as_words else []), *(word for text in texts for word in ("-e", text))]
        found = self.repository.ask("grep", "-l", "-z", "-F", *search, self.snapshot, "--", *places) or ""
        return [row.partition(":")[2] for row in found.split("\0") if row]

    def role(self, path: str) -> Role:
        """The role of any file of the project, changed or not."""
        file = self.file(path)
        return file.role if file else role_of(path, [], self.paths("new"), self.config)

    def is_auxiliary(self, path: str) -> bool:
        return is_auxiliary(path, lambda caller: self.read("old", caller))

    def file(self, path: str) -> ChangedFile | None:
        return self._by_path.get(path)

    @cached_property
    def _by_path(self) -> dict[str, ChangedFile]:
        return {version.path: file for file in self.files for version in file.versions}

    def _pairs(self) -> list[tuple[Entry, Entry]]:
        fields = iter(split_paths(self.repository.git(*_DIFF, self.base.commit, self.snapshot)))
        pairs = []
        for header in fields:
            old_mode, new_mode, old_oid, new_oid, status = header[1:].split()
            old_path = next(fields)
            new_path = next(fields) if status.startswith("R") else old_path
            pairs.append((Entry(old_path, old_mode, old_oid), Entry(new_path, new_mode, new_oid)))
        return [(old, new) for old, new in pairs if old.mode != ABSENT or new.path not in self.added_by_us]

    @cached_property
    def files(self) -> list[ChangedFile]:
        pairs = self._pairs()
        stored = [old for old, _ in pairs] + ([] if self.work_tree else [new for _, new in pairs])
        self.repository.load(entry.oid for entry in stored if entry.mode not in (ABSENT, SUBMODULE))
        files = []
        for before, after in pairs:
            old = self._version("old", before) if before.mode != ABSENT else None
            new = self._version("new", after) if after.mode != ABSENT else None
            contents = [v.data for v in (old, new) if v and screening.is_plain(v.data)]
            was, now = (role_of(e.path, contents, self.paths("new"), self.config) for e in (before, after))
            if was is not now:  # moved out of its role: one thing went, another came
                files += [ChangedFile(old, None, was), ChangedFile(None, new, now)]
                continue
            file = ChangedFile(old, new, now)
            if (
                now is Role.DOC
                and doctest_text.differ(file.data("old"), file.data("new"))
                and self.runs_doctests
            ):
                file.role = Role.TEST
            files.append(file)
        return files

    @cached_property
    def runs_doctests(self) -> bool:
        places = ("*.toml", "*.ini", "*.cfg", "*.py", "*.sh", "*akefile", ":!*docs/conf.py")
        search = ("grep", "-q", "-i", "-E", "doctest|sybil", self.base.commit, self.snapshot, "--", *places)
        return self.repository.ask(*search) is not None

    def with_role(self, *roles: Role) -> list[ChangedFile]:
        """The files in these roles whose edits are not inert."""
        return [file for file in self.files if file.role in roles and not file.inert]

    @cached_property
    def edits(self) -> dict[str, Edits]:
        """The changed statements and functions of each source file that can be read."""
        sources = [file for file in self.with_role(Role.SOURCE) if self.measures(file.path)]
        gone: list[Function] = []  # a function that left one file may have moved to another
        for file in sources:
            before, after = file.outline("old"), file.outline("new")
            kept = {function.name for function in after.functions} if after else set()
            gone += [
                function for function in (before.functions if before else ()) if function.name not in kept
            ]
        return {
            file.path: compare(file.outline("old"), after, gone)
            for file, after in exclusions.outlines(self, sources).items()
        }

    def whole(self, paths: list[str]) -> dict[str, Edits]:
        """The edits that these files would have if all of their code were new."""
        outlines = {}
        for path in paths:
            if (language := language_of(path)) and path in self.paths("new"):
                with screening.naming(path):
                    screen(self._version("new", self.paths("new")[path]), language)
                outlines[path] = language.outline(self.read("new", path) or b"")
        return {path: compare(None, outline, []) for path, outline in outlines.items() if outline}

    def summary(self) -> ChangeSummary:
        files = [FileSummary(file.path, file.status, file.role.value, file.inert) for file in self.files]
        return ChangeSummary(self.base.commit, self.base.reason, self.snapshot, files)


def stored_version(repository: Repository, entry: Entry) -> Version:
    """An entry's content as git stores it."""
    if entry.mode == SUBMODULE:
        return Version(entry.path, entry.mode, entry.oid.encode())
    data = repository.blob(entry.oid)
    fetch = partial(repository.write_blob, entry.oid) if data == stand_in(entry.oid) else None
    return Version(entry.path, entry.mode, data, fetch)


_DIFF = ("diff-tree", "-r", "-z", "--raw", "-M", "--no-abbrev", "--ignore-submodules=none")


def cached_on_change(compute: Callable[[Change, *Arguments], T]) -> Callable[[Change, *Arguments], T]:
    """Cache a function of a change and hashable arguments. The change holds the results, and frees them."""

    @wraps(compute)
    def cached(change: Change, *arguments: *Arguments) -> T:
        results = vars(change).setdefault("_cached_results", {})
        if (key := (compute, *arguments)) not in results:
            results[key] = compute(change, *arguments)
        return cast(T, results[key])

    return cached
