"""Decides what a scratch copy holds: the snapshot, and the ignored files that tests may need."""

import os
import shutil
import stat
from dataclasses import dataclass, field
from pathlib import Path

from couldfail.change.files import Change
from couldfail.change.git import SUBMODULE, quoted, split_paths
from couldfail.change.snapshot import is_environment
from couldfail.litter import PACKAGES, is_litter

# An ignored folder beyond these is linked and not copied.
MOST_BYTES = 256 * 1024 * 1024
MOST_FILES = 10_000


@dataclass
class Contents:
    copied: list[str] = field(default_factory=list)
    linked: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)


def survey(change: Change) -> Contents:
    contents = Contents()
    for entry in change.paths("new").values():
        if entry.mode == SUBMODULE:
            _gather(change.root, entry.path, contents, bounded=False)
        else:
            contents.copied.append(entry.path)
    others = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    ignored = [path.rstrip("/") for path in split_paths(change.repository.git(*others))]
    taken: set[str] = set()
    for path in sorted({*ignored, *change.installed}):
        if not any(str(parent) in taken for parent in Path(path).parents):
            taken.add(path)
            _gather(change.root, path, contents, bounded=True)
    contents.copied = list(dict.fromkeys(contents.copied))
    return contents


def _gather(root: Path, top: str, contents: Contents, *, bounded: bool) -> None:
    found, size = Contents(), 0
    pending = [top]
    while pending:
        path = pending.pop()
        name = path.rpartition("/")[2]
        if name == ".git" or is_litter(name):
            continue
        try:
            status = (root / path).lstat()
            if name == PACKAGES and (root / path).is_dir():
                _shadow(root, path, contents)
            elif name == "target" and (root / path / "CACHEDIR.TAG").exists():
                continue  # Cargo builds in a folder of ours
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


def _shadow(root: Path, folder: str, contents: Contents) -> None:
    """A folder of links to the installed packages. Those of the workspace lead into the copy, and what
    tools cache there stays out of the work tree."""
    contents.folders.append(folder)
    for entry in os.scandir(root / folder):
        path = f"{folder}/{entry.name}"
        target = Path(os.path.realpath(entry.path)) if entry.is_symlink() else None
        if entry.name.startswith("@") or entry.name == ".bin":
            _shadow(root, path, contents)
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
    try:
        if (source / path).is_symlink():
            (tree / path).symlink_to(link_target(source, tree, path, os.readlink(source / path)))
        else:
            shutil.copy2(source / path, tree / path)
    except (FileNotFoundError, PermissionError, IsADirectoryError):
        pass  # outside a sparse checkout, or not ours to read


def _alternate(store: Path) -> bytes:
    return os.fsencode(quoted(store) if "\n" in str(store) else store) + b"\n"


def write_git_folder(change: Change, tree: Path) -> None:
    """A repository of the copy's own that borrows the user's objects, for tests that ask git."""
    repository, git = change.repository, tree / ".git"
    (git / "objects" / "info").mkdir(parents=True)
    (git / "refs").mkdir()
    stores = (repository.common_dir / "objects", repository.private / "objects")
    (git / "objects" / "info" / "alternates").write_bytes(b"".join(map(_alternate, stores)))
    (git / "packed-refs").write_bytes(repository.refs)
    branch = repository.ask("symbolic-ref", "--quiet", "HEAD")  # with reftable, the file is a dummy
    (git / "HEAD").write_bytes(
        os.fsencode(f"ref: {branch}\n" if branch else f"{repository.commit('HEAD')}\n")
    )
    shutil.copy(repository.index, git / "index")
    if repository.shallow:
        shutil.copy(repository.common_dir / "shallow", git / "shallow")
    is_sha256 = len(change.snapshot) == 64
    extension = "[extensions]\nobjectformat = sha256\n" if is_sha256 else ""
    (git / "config").write_text(f"[core]\nrepositoryformatversion = {int(is_sha256)}\n{extension}")
