"""How one of a project's packages is put into the archive that its users install."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple


class Archive(NamedTuple):
    files: Mapping[str, bytes]  # by their paths in the repository
    roots: list[str]  # the prefixes of the folders in which absolute imports start
    entry_points: Mapping[str, list[str]]  # as the manifest writes each, with the paths that it could have


class Packaging(ABC):
    kind: str  # for a message
    manifest: str
    settings: list[str]  # the files that say what goes in
    is_selective: bool  # False: a new file beside others goes in by itself
    is_edited: bool  # the change edits what those files say about it
    is_compiled = False  # the archive holds a build, and not the source
    ships_folders = False  # users can import any module in a folder that it holds

    def is_left_over(self, path: str) -> bool:
        """Whether an ignored file is left from an earlier build, and would get into this one."""
        return False

    def outputs(self, tree: Path) -> Iterator[str]:
        """Yield the files that the build has written in a scratch copy."""
        return iter(())

    @abstractmethod
    def command(self, folder: Path) -> str:
        """Return a shell command that writes the archive into a folder. Raise NotMeasured if there is none."""

    @abstractmethod
    def read(self, archive: Path, tree: Path) -> Archive: ...
