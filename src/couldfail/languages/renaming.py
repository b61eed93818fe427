"""Optional support in a language for following renamed and moved names."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, cast

from couldfail.languages import support_for
from couldfail.languages.declarations import Span


class Defined(NamedTuple):
    """A function, class, constant, parameter, field or key that a file defines. An import defines nothing."""

    name: str
    text: str = ""  # of a function or a class
    is_top_level: bool = False


class Imported(NamedTuple):
    module: str
    name: str  # empty for the module as a whole
    local: str


class Import(NamedTuple):
    """A statement at the top level that imports."""

    span: Span
    names: Sequence[Imported]


class Renaming(Protocol):
    def defined(self, data: bytes) -> list[Defined]: ...

    def imports(self, data: bytes) -> list[Import]: ...

    def written(self, names: Sequence[Imported], like: str) -> str:
        """One line that imports these, in the style of another import."""

    def stand_ins(self, names: Sequence[str]) -> tuple[str, str]:
        """One line to put in place of importing these names, and text for the end of the file.

        The file then loads, and a test that uses one of them fails as it does for any undefined name."""


def renaming_of(path: str) -> Renaming | None:
    return cast(Renaming | None, support_for(path, "renaming"))
