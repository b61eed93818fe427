"""Reads the criteria that were given before the work: the pinned ones, or else a commit's."""

from collections.abc import Callable
from pathlib import Path

from couldfail.core import limits
from couldfail.core.errors import UserError
from couldfail.engine.done import reading
from couldfail.engine.done.approvals import ApprovalStore
from couldfail.engine.done.criteria import Definition
from couldfail.system.repo_paths import RepoPaths

DEFAULT = "done.toml"


def name_of(repo: RepoPaths, file: Path) -> str:
    """From the top of the repository, for a file that is in it."""
    return repo.relative(str(file.absolute())) or str(file.absolute())


def pinned(repo: RepoPaths) -> Definition | None:
    return ApprovalStore(repo).pinned()


def applying(root: str | None, pin: Definition | None, tickets: list[str]) -> list[str]:
    """The files that a change answers to. A pin stands in for the root file, unless it is a ticket's."""
    first = [pin.path] if pin and not pin.ticket else [root or DEFAULT, *([pin.path] if pin else [])]
    return list(dict.fromkeys([*first, *tickets]))


def trusted(repo: RepoPaths, path: str, read: Callable[[str], bytes | None]) -> Definition | None:
    """`read` gives the base's files."""
    if (pin := pinned(repo)) and pin.path == path:
        return pin
    is_outside = path.startswith("/")  # and so no part of the change
    data = on_disk(repo, path) if is_outside else read(path)
    if data is None:
        return None
    definition = reading.require(path, data, "" if is_outside else " (in the base commit)")
    definition.origin = "base"
    return definition


def on_disk(repo: RepoPaths, path: str) -> bytes:
    file = Path(repo.root, path)
    if not file.is_file():
        raise UserError("no-done", f"{path} does not exist; `couldfail done init` writes one")
    with file.open("rb") as stream:
        return stream.read(limits.DEFINITION_BYTES + 1)
