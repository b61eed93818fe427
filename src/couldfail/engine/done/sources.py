"""Chooses whose criteria count: the pinned ones, else the base's, and only failing that the change's."""

from collections.abc import Callable
from pathlib import Path

from couldfail.core import limits
from couldfail.core.config import Config
from couldfail.core.errors import UserError
from couldfail.engine.done import reading
from couldfail.engine.done.approvals import ApprovalStore
from couldfail.engine.done.criteria import Definition
from couldfail.system.repo_paths import RepoPaths

DEFAULT = "done.toml"


def name_of(repo: RepoPaths, file: Path) -> str:
    """From the top of the repository, for a file that is in it."""
    return repo.relative(str(file.absolute())) or str(file.absolute())


def trusted(
    repo: RepoPaths, config: Config, read: Callable[[str], bytes | None], name: str | None = None
) -> Definition | None:
    """`read` gives the base's files."""
    pinned = ApprovalStore(repo).pinned()
    if pinned and name in (None, pinned.path):
        return pinned
    path = name or config.done or DEFAULT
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
