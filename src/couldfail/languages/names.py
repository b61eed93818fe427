"""What a file defines, imports and mentions, in terms that every language shares."""

from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import PurePosixPath
from typing import Literal, NamedTuple, Protocol, cast

WHOLE_MODULE, EVERY_NAME, DEFAULT_EXPORT = "", "*", "default"

_READERS = {
    ".py": "python",
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"), "javascript"),
    **dict.fromkeys((".vue", ".svelte"), "javascript"),
}


class Definition(NamedTuple):
    """A name at the top of a file, or a method."""

    name: str
    line: int
    end_line: int
    kind: Literal["function", "class", "value"]
    owner: str = ""  # a method's class
    purpose: str = ""  # such as "router" or "handler", if its form shows that something has to register it
    is_public: bool = True
    is_default: bool = False  # to use the module is to use this, under any name
    is_decorated: bool = False  # by something that may register it
    is_derived: bool = False  # a framework may find it, or call it, through a base class

    def spans(self, line: int) -> bool:
        return self.line <= line <= self.end_line


class Import(NamedTuple):
    module: str  # as written
    name: str = WHOLE_MODULE
    local: str = ""  # the name that it binds; none for an import that is there for its effects
    is_passed_on: bool = False  # the file exports it again
    is_text: bool = False  # it gives the file's text, and runs nothing
    line: int = 0  # where it is known


class Mention(NamedTuple):
    """A use of a name, other than in an import or an export."""

    name: str
    line: int
    use: Literal["call", "member", "value"]  # `name()`, `name.member`, or the thing itself
    is_member: bool = False  # `something.name`


class Text(NamedTuple):
    text: str
    line: int


@dataclass
class Names:
    definitions: list[Definition] = field(default_factory=list)
    imports: list[Import] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)
    strings: list[Text] = field(default_factory=list)
    exported: set[str] = field(default_factory=set)  # listed as the module's public interface
    is_program: bool = False  # it is run, and need not be imported

    def mentions_of(self, name: str) -> list[Mention]:
        return self._by_name.get(name, [])

    @cached_property
    def _by_name(self) -> dict[str, list[Mention]]:
        found: dict[str, list[Mention]] = {}
        for mention in self.mentions:
            found.setdefault(mention.name, []).append(mention)
        return found


class NameReader(Protocol):
    """A language's `names` module."""

    STARTS_AN_APPLICATION: tuple[str, ...]  # texts that only an application has, in its code or manifest
    LOADS_A_FOLDER: tuple[str, ...]  # texts of code that imports modules without naming them
    LOOKS_UP_NAMES: frozenset[str]  # functions that find a name which is given as a string
    REACHES_OUT: frozenset[str]  # names through which a test can run code that it does not import
    READS_A_FILE: frozenset[str]
    SHOWS_SOURCE: frozenset[str]  # names that lead from a function or a module to its text

    def definitions(self, path: str, data: bytes) -> list[Definition] | None:
        """As `read` gives them, at a fraction of its cost."""

    def read(self, path: str, data: bytes) -> Names | None:
        """None when the file cannot be parsed."""

    def is_found_by_its_path(self, path: str, manifest: str) -> bool:
        """Whether a framework loads a file, and finds its names, by its name or folder. `manifest` is the package's."""

    def leads_to(self, importer: str, imported: Import, path: str) -> bool:
        """Whether an import may load the file at `path`."""

    def is_sealed(self, imported: Import) -> bool:
        """Whether an import is of a standard module or a test runner, through which no source can be run."""

    def loader(self, host: str, path: str, data: bytes, folder: str) -> str:
        """The text for a test file at `host` that only loads the tests of another. They run in `folder`."""


def reader_of(path: str) -> NameReader | None:
    language = _READERS.get(PurePosixPath(path).suffix)
    return cast(NameReader, import_module(f"couldfail.languages.{language}.names")) if language else None


def module_path(path: str) -> PurePosixPath:
    """A file's path as imports spell it: without its suffix, and as the folder if it stands for that."""
    pure = PurePosixPath(path)
    return pure.parent if pure.stem in ("__init__", "index") else pure.with_suffix("")
