"""What a project's manifests say about the installed packages that its code imports."""

from typing import Literal, NamedTuple, Protocol

from couldfail.core.model import Side
from couldfail.languages.loads import Load


class Undeclared(NamedTuple):
    """An installed package that a file imports, and that is not among the dependencies that it may count on."""

    package: str
    standing: Literal["nowhere", "development", "transitive"]  # how the manifests do bring it in
    manifest: str  # where it belongs
    through: str = ""  # the dependency that brings a transitive one
    is_absent: bool = False  # it is certain that a clean install lacks it


class Dependencies(Protocol):
    def is_manifest(self, path: str) -> bool: ...

    def undeclared(self, side: Side, path: str, load: Load, *, is_product: bool) -> Undeclared | None:
        """Judge one import of a file. Tests, unlike the product, may use development dependencies."""

    def dropped_modules(self, manifest: str) -> list[str]:
        """Return the names by which code imports what the change took out of a manifest's dependencies."""

    def added_but_not_installed(self, manifest: str) -> list[str]:
        """Return the packages that the change adds to a manifest, and that the environment lacks."""
