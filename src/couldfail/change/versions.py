"""One changed file, and its versions before and after the change."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO, Literal

from couldfail.change import settings
from couldfail.change.git import SUBMODULE, SYMLINK
from couldfail.change.roles import Role
from couldfail.core import limits, screening
from couldfail.core.errors import PastLimit
from couldfail.core.model import Side
from couldfail.core.text import decode_leniently
from couldfail.languages import Language, language_of, suppressions
from couldfail.languages.base import Measurable, Outline
from couldfail.languages.suppressions import Suppression


@dataclass(frozen=True)
class Version:
    """One side of a changed file. A symlink's data is its target; a submodule's, its commit."""

    path: str
    mode: str
    data: bytes
    # For a file that is too large to hold, whose `data` only stands for it: writes its content.
    fetch: Callable[[IO[bytes]], object] | None = field(default=None, compare=False)

    @property
    def is_regular(self) -> bool:
        return self.mode not in (SYMLINK, SUBMODULE)

    @cached_property
    def text(self) -> str:
        return decode_leniently(self.data).replace("\r\n", "\n")


@dataclass(eq=False)
class ChangedFile:
    """A file that was added, modified, renamed or deleted."""

    old: Version | None
    new: Version | None
    role: Role

    @property
    def path(self) -> str:
        version = self.new or self.old
        assert version
        return version.path

    @property
    def versions(self) -> list[Version]:
        return [version for version in (self.old, self.new) if version]

    def at(self, side: Side) -> Version | None:
        return self.old if side == "old" else self.new

    def data(self, side: Side) -> bytes:
        return version.data if (version := self.at(side)) else b""

    @property
    def status(self) -> Literal["added", "modified", "renamed", "deleted"]:
        if not self.old or not self.new:
            return "added" if self.new else "deleted"
        return "modified" if self.old.path == self.new.path else "renamed"

    @cached_property
    def language(self) -> Language | None:
        is_read = all(version.is_regular for version in self.versions) and not self.refusal
        return language_of(self.path) if is_read else None

    @cached_property
    def refusal(self) -> PastLimit | None:
        """The limit on size or depth that keeps this file from being parsed, if it is past one."""
        language = language_of(self.path)
        try:
            for version in self.versions if self.role is not Role.DOC else ():
                if language or self.role is Role.CONFIG or self.path.endswith((".sh", ".bash")):
                    screen(version, language)
        except PastLimit as refusal:
            return PastLimit(refusal.fault, self.path)
        return None

    @cached_property
    def measurable(self) -> Measurable | None:
        """Its language, if that can be run and mutated."""
        return self.language if isinstance(self.language, Measurable) else None

    def outline(self, side: Side) -> Outline | None:
        """One side's statements and functions.

        None for a missing version, an unknown language or a syntax error.
        """
        version = self.at(side)
        return self.language.outline(version.data) if version and self.language else None

    def added_suppressions(self) -> list[Suppression]:
        """The new version's suppressions that the old one lacks. One that was moved or narrowed is not new."""
        now = self._suppressions("new")
        return suppressions.unmatched(now, self._suppressions("old")) if now else []

    def removed_suppressions(self) -> list[Suppression]:
        return suppressions.unmatched(self._suppressions("old"), self._suppressions("new"))

    def _suppressions(self, side: Side) -> list[Suppression]:
        version = self.at(side)
        if not version or not version.is_regular or self.refusal:
            return []
        return suppressions.find(version.path, version.data)

    def reread(self) -> None:
        """Forget what was concluded from parsing the file, once a parser of newer syntax is available."""
        self.__dict__.pop("inert", None)

    @cached_property
    def inert(self) -> bool:
        """Whether the edit is certain to change nothing that runs."""
        if self.role is Role.DOC:
            return True
        old, new = self.old, self.new
        if not old or not new or old.path != new.path or old.mode != new.mode:
            return False
        if self.language:
            return self.language.same_meaning(old.data, new.data) and not self.added_suppressions()
        return self.role is Role.CONFIG and settings.changed_sections(new.path, old.data, new.data) == set()


def screen(version: Version, language: Language | None) -> None:
    """Raise PastLimit for a version that is too large or too deeply nested to parse."""
    if version.fetch:
        raise screening.too_large(limits.PARSED_BYTES)
    language.screen(version.data) if language else screening.settings(version.path, version.data)
