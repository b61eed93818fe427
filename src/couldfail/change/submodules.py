"""Turns a submodule back to the commit that the base has for it."""

from dataclasses import replace

from couldfail.change.files import Change, stored_version
from couldfail.change.git import SUBMODULE
from couldfail.change.snapshot import Snapshot
from couldfail.change.versions import ChangedFile, Version


def on_base(change: Change, file: ChangedFile) -> dict[str, Version | None]:
    """The files that differ on the base, for a changed submodule. None stands for an absent file."""
    inner = _checked_out(change, file)
    if not inner or not file.new or _is_lost(change, file):
        return {}
    return _difference(inner, _base_commit(file), file.new.path)


def lost(change: Change) -> list[str]:
    """The submodules whose base commit is not on this machine, so that runs on the base go without it."""
    return [file.path for file in change.files if _is_lost(change, file)]


def _base_commit(file: ChangedFile) -> str | None:
    return file.old.data.decode() if file.old and file.old.mode == SUBMODULE else None


def _checked_out(change: Change, file: ChangedFile) -> Snapshot | None:
    return change.work_tree.submodules.get(file.path) if change.work_tree else None


def _is_lost(change: Change, file: ChangedFile) -> bool:
    commit, inner = _base_commit(file), _checked_out(change, file)
    return commit is not None and not (
        inner and file.status == "modified" and inner.repository.commit(commit)
    )


def _difference(snapshot: Snapshot, commit: str | None, folder: str) -> dict[str, Version | None]:
    repository = snapshot.repository
    old, new = repository.tree(commit) if commit else {}, repository.tree(snapshot.tree)
    files: dict[str, Version | None] = {}
    for path, entry in new.items():
        was = old.get(path)
        if entry.mode != SUBMODULE and not was:
            files[f"{folder}/{path}"] = None
        elif (inner := snapshot.submodules.get(path)) and was != entry:
            files |= _difference(inner, was and inner.repository.commit(was.oid), f"{folder}/{path}")
    changed = [entry for path, entry in old.items() if entry != new.get(path) and entry.mode != SUBMODULE]
    repository.load(entry.oid for entry in changed)
    for entry in changed:
        path = f"{folder}/{entry.path}"
        files[path] = replace(stored_version(repository, entry), path=path)
    return files
