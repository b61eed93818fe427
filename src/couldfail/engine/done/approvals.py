"""What is kept outside the repository: a worktree's pinned criteria, approvals and approved pictures."""

import hashlib
import os
from datetime import datetime
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from couldfail.core import stored
from couldfail.core.errors import UserError
from couldfail.engine.done import reading
from couldfail.engine.done.criteria import Criterion, Definition
from couldfail.system.repo_paths import RepoPaths
from couldfail.system.state import write_atomically

VERSION = 1
T = TypeVar("T")


class Pin(Struct):
    path: str
    text: str
    commit: str
    files: dict[str, bytes]
    version: int = VERSION


class Approval(Struct):
    criterion: str
    digest: str
    snapshot: str
    by: str
    time: str
    picture: str | None = None  # its SHA-256
    version: int = VERSION


def load(file: Path, kind: type[T]) -> T:
    try:
        return stored.decode_json(file, file.read_bytes(), kind, VERSION, "newer-format")
    except msgspec.DecodeError as error:
        raise UserError(
            "damaged", f"{file} is damaged ({error}); remove it, and pin, approve or verify again"
        ) from None


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="milliseconds")


class ApprovalStore:
    def __init__(self, repo: RepoPaths) -> None:
        self.folder = Path(repo.folder, "done")
        self._pin = self.folder / "pins" / f"{hashlib.sha256(os.fsencode(repo.root)).hexdigest()[:16]}.json"

    def pin(self, definition: Definition, commit: str, files: dict[str, bytes]) -> None:
        write_atomically(self._pin, msgspec.json.encode(Pin(definition.path, definition.text, commit, files)))

    def unpin(self) -> bool:
        was_there = self._pin.exists()
        self._pin.unlink(missing_ok=True)
        return was_there

    def pinned(self) -> Definition | None:
        if not self._pin.is_file():
            return None
        pin = load(self._pin, Pin)
        definition = reading.require(pin.path, pin.text.encode(), " (pinned)")
        definition.origin, definition.pinned, definition.commit = "pin", pin.files, pin.commit
        return definition

    def approve(self, criterion: Criterion, snapshot: str, by: str, picture: bytes | None = None) -> None:
        digest = hashlib.sha256(picture).hexdigest() if picture else None
        if picture:
            write_atomically(self.folder / "pictures" / f"{digest}.png", picture)
        approval = Approval(criterion.id, criterion.digest, snapshot, by, now(), digest)
        write_atomically(
            self.folder / "approvals" / criterion.id / f"{snapshot}-{criterion.digest}.json",
            msgspec.json.encode(approval),
        )

    def approvals(self, criterion: Criterion) -> list[Approval]:
        """Oldest first."""
        found = (load(file, Approval) for file in (self.folder / "approvals" / criterion.id).glob("*.json"))
        own = (approval for approval in found if approval.digest == criterion.digest)
        return sorted(own, key=lambda approval: datetime.fromisoformat(approval.time))

    def picture_file(self, approval: Approval) -> Path:
        return self.folder / "pictures" / f"{approval.picture}.png"

    def picture(self, approval: Approval) -> bytes | None:
        file = self.picture_file(approval)
        return file.read_bytes() if file.is_file() else None
