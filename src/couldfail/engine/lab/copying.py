"""Decides what a scratch copy holds: the snapshot, and the ignored files that tests may need."""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from couldfail.change.files import Change
from couldfail.change.git import EXECUTABLE, SUBMODULE, SYMLINK, Entry, Repository, split_paths, stand_in
from couldfail.change.snapshot import Snapshot, edited_since, has_content, is_environment, recover
from couldfail.change.versions import Version
from couldfail.core.ecosystems import JAVASCRIPT
from couldfail.core.litter import PACKAGES, is_litter
from couldfail.engine.lab import neighbours
from couldfail.engine.lab.git_folder import GitFolder
from couldfail.engine.lab.scratch import remove
from couldfail.engine.runners import registry

# An ignored folder beyond these is linked and not copied.
MOST_BYTES = 256 * 1024 * 1024
MOST_FILES = 10_000


_UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard", "--directory")


@dataclass
class Listing:
    """Paths from the top of the work tree."""

    copied: list[str] = field(default_factory=list)
    linked: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)


@dataclass
class Contents(Listing):
    origins: dict[str, tuple[Repository, Entry]] = field(default_factory=dict)  # of the snapshot's files
    repositories: dict[str, GitFolder] = field(default_factory=dict)  # by folder: "", and each submodule
    around: Listing = field(default_factory=Listing)  # outside the repository, as `../name`
    borrowed: Listing = field(default_factory=Listing)  # from the main checkout of a linked worktree


def survey(change: Change) -> Contents:
    assert change.work_tree
    contents = Contents()
    _survey(change.root, "", change.work_tree, contents)
    contents.copied = list(dict.fromkeys(contents.copied))
    if main := change.repository.main_checkout:
        _borrow_packages(change, main, contents)
    for path, is_link in neighbours.entries(change):
        name = path.rpartition("/")[2]
        if name == PACKAGES:
            with contextlib.suppress(OSError):
                _link_packages(change.root, path, contents.around)
        elif is_link or (neighbours.is_settings(name) and os.path.isfile(change.root / path)):
            contents.around.copied.append(path)
        else:
            contents.around.linked.append(path)
    return contents


def _borrow_packages(change: Change, main: Path, contents: Contents) -> None:
    """Give a worktree the main checkout's packages, where it has none or only a link to those."""
    for manifest in change.paths("new"):
        folder, name = os.path.split(manifest)
        path = os.path.join(folder, PACKAGES)
        if name not in JAVASCRIPT.manifests or not (main / path).is_dir():
            continue
        if not (change.root / path).exists() or (change.root / path).samefile(main / path):
            for paths in (contents.copied, contents.linked, contents.folders):
                paths[:] = [each for each in paths if not f"{each}/".startswith(f"{path}/")]
            _link_packages(main, path, contents.borrowed)


def _survey(root: Path, prefix: str, snapshot: Snapshot, contents: Contents) -> None:
    """Add one repository, which lies at `prefix`, and its submodules."""
    repository = snapshot.repository
    contents.repositories[prefix] = GitFolder(repository, snapshot.past_commit)
    for entry in repository.tree(snapshot.tree).values():
        path = prefix + entry.path
        if entry.path in snapshot.submodules:
            contents.folders.append(path)
            _survey(root, f"{path}/", snapshot.submodules[entry.path], contents)
        elif entry.mode == SUBMODULE:
            _add_ignored(root, path, contents, bounded=False)
        else:
            contents.copied.append(path)
            contents.origins[path] = repository, entry
    ignored = [path.rstrip("/") for path in split_paths(repository.git(*_UNTRACKED, "--ignored"))]
    taken: set[str] = set()
    for path in sorted({*ignored, *snapshot.installed}):
        if not any(str(parent) in taken for parent in Path(path).parents):
            taken.add(path)
            _add_ignored(root, prefix + path, contents, bounded=True)
    contents.folders += (prefix + path for path in _empty_folders(repository, taken))


def _empty_folders(repository: Repository, taken: set[str]) -> Iterator[str]:
    """Yield the empty folders. Git does not record them, but tests may write there."""
    pending = [path[:-1] for path in split_paths(repository.git(*_UNTRACKED)) if path.endswith("/")]
    for path in pending:
        if path not in taken and not is_litter(path.rpartition("/")[2]):
            with contextlib.suppress(OSError):
                entries = list(os.scandir(repository.root / path))
                pending += (f"{path}/{each.name}" for each in entries if each.is_dir(follow_symlinks=False))
                if not entries:
                    yield path


def _add_ignored(root: Path, top: str, contents: Listing, *, bounded: bool) -> None:
    """Add what lies under a path that git does not track. With `bounded`, a large folder is linked instead."""
    found, size = Listing(), 0
    pending = [top]
    while pending:
        path = pending.pop()
        name = path.rpartition("/")[2]
        if name == ".git" or is_litter(name):
            continue
        try:
            status = (root / path).lstat()
            if name == PACKAGES and (root / path).is_dir():
                _link_packages(root, path, contents)
            elif not stat.S_ISREG(status.st_mode) and _is_build_folder(root / path):
                continue
            elif not stat.S_ISREG(status.st_mode) and is_environment(root / path):
                found.linked.append(path)
            elif stat.S_ISDIR(status.st_mode):
                pending += [f"{path}/{child}" for child in os.listdir(root / path)]
                found.folders.append(path)
            elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                found.copied.append(path)
                size += status.st_size
        except OSError:
            continue  # unreadable, as a container's volume often is
        if bounded and (size > MOST_BYTES or len(found.copied) > MOST_FILES):
            contents.linked.append(top)
            return
    contents.copied += found.copied
    contents.linked += found.linked
    contents.folders += found.folders


def _is_build_folder(folder: Path) -> bool:
    return any(toolchain.is_build_folder(folder) for toolchain in registry.NATIVE)


def _link_packages(root: Path, folder: str, contents: Listing) -> None:
    """Add a folder of links to the installed packages. Those of the workspace lead into the copy, and what
    tools cache there stays out of the work tree."""
    contents.folders.append(folder)
    for entry in os.scandir(root / folder):
        path = f"{folder}/{entry.name}"
        target = Path(os.path.realpath(entry.path)) if entry.is_symlink() else None
        if entry.name.startswith("@") or entry.name == ".bin":
            _link_packages(root, path, contents)
        elif folder.endswith("/.bin") or (
            target and target.is_relative_to(root) and PACKAGES not in target.relative_to(root).parts
        ):
            contents.copied.append(path)
        elif not entry.name.startswith((".cache", ".vite", ".tmp")):
            contents.linked.append(path)


def link_target(root: Path, tree: Path, path: str, target: str) -> str:
    """Where a link must point from the copy: inside it, if it pointed inside the work tree."""
    step = os.path.normpath(Path(path).parent / target)
    if not os.path.isabs(step) and step.split("/")[0] != "..":
        return target
    destination = Path(os.path.realpath(root / step))  # the work tree may have other names
    return str(tree / destination.relative_to(root) if destination.is_relative_to(root) else destination)


def copy_file(source: Path, tree: Path, path: str) -> None:
    original, copy = f"{source}/{path}", f"{tree}/{path}"  # pathlib would cost as much as the copying
    try:
        if os.path.islink(original):
            os.symlink(link_target(source, tree, path, os.readlink(original)), copy)
        else:
            shutil.copy2(original, copy)
    except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError):
        pass  # outside a sparse checkout, not ours to read, or gone since


def copy_files(root: Path, tree: Path, contents: Contents, paths: Iterable[str]) -> None:
    """Copy files with their modes and times. One that was edited after the snapshot gets its content of then."""
    differing: dict[Repository, dict[Entry, str]] = {}
    for path in paths:
        copy_file(root, tree, path)
        if path in contents.origins:
            repository, entry = contents.origins[path]
            if not _is_as_stored(f"{tree}/{path}", entry):
                differing.setdefault(repository, {})[entry] = path
    for repository, places in differing.items():
        for entry in edited_since(repository, list(places)):
            remove(tree / places[entry])
            write_version(root, tree, _as_at_snapshot(repository, entry, places[entry]))


def _is_as_stored(file: str, entry: Entry) -> bool:
    mode = 0
    with contextlib.suppress(OSError):
        mode = os.lstat(file).st_mode
    if not stat.S_ISREG(mode) or entry.mode != (EXECUTABLE if mode & stat.S_IXUSR else "100644"):
        return False
    with open(file, "rb") as stream:
        return has_content(entry, stream)


def _as_at_snapshot(repository: Repository, entry: Entry, path: str) -> Version:
    if entry.mode == SYMLINK:
        return Version(path, SYMLINK, repository.blob(entry.oid))
    return Version(path, entry.mode, stand_in(entry.oid), partial(recover, repository, entry))


def write_version(root: Path, tree: Path, version: Version) -> None:
    """Write a version where no file is. It gets the permissions of the user's file of that name."""
    file = tree / version.path
    file.parent.mkdir(parents=True, exist_ok=True)
    if version.mode == SYMLINK:
        file.symlink_to(link_target(root, tree, version.path, os.fsdecode(version.data)))
        return
    with file.open("xb") as stream:
        version.fetch(stream) if version.fetch else stream.write(version.data)
    mode = 0o644
    with contextlib.suppress(OSError):
        if stat.S_ISREG((status := (root / version.path).lstat()).st_mode):
            mode = status.st_mode & 0o777
    if bool(mode & stat.S_IXUSR) != (version.mode == EXECUTABLE):
        mode = mode | (mode & 0o444) >> 2 if version.mode == EXECUTABLE else mode & ~0o111
    file.chmod(mode)


def copy_folder_status(root: Path, tree: Path, folders: Iterable[str]) -> None:
    """Give folders the user's modes and times, except that we must be able to write in them."""
    for folder in folders:
        with contextlib.suppress(OSError):
            status = (root / folder).stat()
            (tree / folder).chmod(stat.S_IMODE(status.st_mode) | stat.S_IRWXU)
            os.utime(tree / folder, ns=(status.st_atime_ns, status.st_mtime_ns))
