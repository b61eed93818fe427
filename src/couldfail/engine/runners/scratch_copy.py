"""What a runner needs to know of a scratch copy."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol


class ScratchCopy(Protocol):
    """The part of the lab's `Workspace` that runners use."""

    number: int  # the worker's
    folder: Path  # the runner's to use
    tree: Path
    edited: list[str]  # files that differ from the snapshot

    def substitute(self, original: Path, replacement: Path) -> None:
        """Where the copy links to an environment in the work tree, link to another."""

    def unedited(self) -> AbstractContextManager[None]:
        """Take the edits off, and put them on again afterwards."""

    def tidy(self) -> list[str]:
        """Undo what a run wrote."""
