"""One scratch copy of the snapshot, which can take edits and be put back."""

import contextlib
import os
import stat
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from pathlib import Path

from couldfail.change.files import Change
from couldfail.change.git import SUBMODULE
from couldfail.change.versions import Version
from couldfail.core.errors import NotMeasured
from couldfail.core.litter import CACHES, PACKAGES
from couldfail.engine.lab import copying, neighbours
from couldfail.engine.lab.copying import Contents
from couldfail.engine.lab.scratch import remove
from couldfail.system import state

Overlay = Mapping[str, Version | None]  # None: the file is absent
Stamp = tuple[int, int, int]


class Workspace:
    def __init__(
        self, change: Change, contents: Contents, folder: Path, like: "Workspace | None" = None
    ) -> None:
        """A copy `like` another also gets what that one's test command has built."""
        self.change = change
        self.contents = contents
        self.folder = folder
        self.number = int(folder.name) if folder.name.isdigit() else 0
        self.mirror = folder / "w"
        self.tree = neighbours.place_of(change.root, self.mirror)
        self.edited: list[str] = []
        self.overlay: Overlay = {}
        self.built: list[str] = list(like.built) if like else []
        parents = {os.path.dirname(path) for path in (*contents.copied, *contents.linked, *self.built)}
        folders = sorted(
            {str(each) for path in {"", *parents, *contents.folders} for each in _with_parents(path)}
        )
        remove(folder)  # what an attempt that failed has left
        for path in (*folders, *contents.around.folders, *contents.borrowed.folders):
            (self.tree / path).mkdir(parents=True, exist_ok=True)
        self._real_tree = self.tree.resolve()
        root, main = change.root, change.repository.main_checkout or change.root
        for source, listing in ((root, contents), (root, contents.around), (main, contents.borrowed)):
            copying.copy_files(source, self.tree, contents, listing.copied)
            for path in listing.linked:
                with contextlib.suppress(FileExistsError):
                    os.symlink(os.path.normpath(f"{source}/{path}"), f"{self.tree}/{path}")
        for path in self.built if like else ():
            assert like
            remove(self.tree / path)
            copying.copy_file(like.tree, self.tree, path)
        for path, git_folder in contents.repositories.items():
            git_folder.write(self.tree / path / ".git")
        copying.copy_folder_status(change.root, self.tree, folders)
        self._known = frozenset(contents.copied)
        self._stamps = dict(self._scan(""))

    def substitute(self, original: Path, replacement: Path) -> None:
        for path in self.contents.linked:
            if (self.change.root / path).resolve() == original.resolve():
                (self.tree / path).unlink()
                (self.tree / path).symlink_to(replacement)
                self._restamp([path])

    @contextlib.contextmanager
    def overlaid(self, overlay: Overlay) -> Iterator[None]:
        """Write some versions of files over the copy, and put it back afterwards."""
        self.edited, self.overlay = list(overlay), overlay
        try:
            self._apply(overlay)
            yield
        finally:
            self.edited, self.overlay = [], {}
            self._put_back(overlay)

    @contextlib.contextmanager
    def unedited(self) -> Iterator[None]:
        """Take the overlay off, and put it on again afterwards."""
        self._put_back(overlay := self.overlay)
        self.edited, self.overlay = [], {}
        try:
            yield
        finally:
            self.edited, self.overlay = list(overlay), overlay
            self._apply(overlay)

    def tidy(self, keep: Callable[[str], bool] = lambda path: False) -> list[str]:
        """Undo what a run wrote, and return those paths. What `keep` accepts becomes part of the copy."""
        state.require_space(self.folder)
        now = dict(self._scan(""))
        touched = self._touched(now)
        kept = [path for path in touched if path in now and path not in self.edited and keep(path)]
        self.built += kept
        self._restamp(kept)
        self._put_back(set(touched) - set(kept) - set(self.built))
        self._apply({path: self.overlay[path] for path in touched if path in self.overlay})
        return sorted(touched)

    def adopt(self) -> None:
        """Make what a build has written or removed part of the copy."""
        made = [path for path in self._touched(dict(self._scan(""))) if path not in self.edited]
        self.built = list(dict.fromkeys([*self.built, *made]))
        self._restamp([*made, *self.edited])

    def _touched(self, now: Mapping[str, Stamp]) -> list[str]:
        return [path for path in now.keys() | self._stamps.keys() if now.get(path) != self._stamps.get(path)]

    @property
    def size(self) -> int:
        return len(self._stamps)

    def _apply(self, overlay: Overlay) -> None:
        self._clear(overlay, staying=[path for path, version in overlay.items() if version])
        for version in overlay.values():
            if version and version.mode != SUBMODULE and self.is_direct(version.path):
                copying.write_version(self.change.root, self.tree, version)
        self._restamp(overlay)

    def _put_back(self, paths: Iterable[str]) -> None:
        self._clear(paths, staying=self._known)
        wanted = [path for path in paths if path in self._known and self.is_direct(path)]
        for folder in {
            *map(os.path.dirname, wanted),
            *filter(self.is_direct, set(paths) & set(self.contents.folders)),
        }:
            (self.tree / folder).mkdir(parents=True, exist_ok=True)
        copying.copy_files(self.change.root, self.tree, self.contents, wanted)
        for path in wanted:
            with contextlib.suppress(OSError):  # or a build tool would keep what it made of the edit
                os.utime(self.tree / path, follow_symlinks=False)
        self._restamp(paths)

    def _clear(self, paths: Iterable[str], staying: Container[str]) -> None:
        if self.tree.resolve() != self._real_tree:
            raise NotMeasured("a test replaced the scratch copy with a link")
        for path in paths:
            if not self.is_direct(path):
                continue
            remove(self.tree / path)
            if path.endswith(".py"):  # Python tells a stale one only by size and the second
                remove((self.tree / path).with_name("__pycache__"))
            for parent in (
                () if path in staying else Path(path).parents[:-1]
            ):  # Python would import an empty folder
                if str(parent) in self.contents.folders:
                    break
                with contextlib.suppress(OSError):
                    (self.tree / parent).rmdir()

    def is_direct(self, path: str) -> bool:
        """Whether no link leads to the path. Through one, we would edit another file, or the work tree."""
        folder = str(self.tree)
        return not any(os.path.islink(folder := f"{folder}/{part}") for part in path.split("/")[:-1])

    def _restamp(self, paths: Iterable[str]) -> None:
        for path in paths:
            try:
                status = (self.tree / path).lstat()
            except OSError:
                status = None
            if status and not stat.S_ISDIR(status.st_mode) and self.is_direct(path):
                self._stamps[path] = _stamp(status)
            else:
                self._stamps.pop(path, None)

    def _scan(self, folder: str) -> Iterator[tuple[str, Stamp]]:
        with contextlib.suppress(OSError), os.scandir(f"{self.tree}/{folder}") as entries:
            for entry in entries:
                if entry.name in CACHES or entry.name in (".git", PACKAGES):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    yield from self._scan(f"{folder}{entry.name}/")
                else:
                    yield folder + entry.name, _stamp(entry.stat(follow_symlinks=False))


def _with_parents(folder: str) -> tuple[Path, ...]:
    return Path(folder), *Path(folder).parents


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_mtime_ns, status.st_size, status.st_mode
