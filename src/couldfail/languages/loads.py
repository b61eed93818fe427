"""The modules that a file loads when it runs, and how much it relies on each."""

from importlib import import_module
from typing import NamedTuple, Protocol, cast

from couldfail.core import ecosystems

_NEVER_RUN = (".pyi", ".pyx", ".d.ts", ".d.mts", ".d.cts", ".css", ".scss", ".json", ".toml", ".cfg", ".ini")


class Load(NamedTuple):
    """An import that has an effect at run time, so not one of types alone."""

    module: str  # as written
    line: int  # on which the module is named
    names: tuple[str, ...] = ()  # taken from it, where those may be modules too
    is_optional: bool = False  # the code is prepared for it to be missing
    is_deferred: bool = False  # it waits for a call or a condition


class LoadReader(Protocol):
    """A language's `loads` module."""

    def read(self, path: str, data: bytes) -> list[Load]:
        """Return a file's imports, less those of the standard library."""

    def targets(self, importer: str, load: Load, roots: list[str]) -> list[list[str]]:
        """For each file of the project that an import may load, the paths that it could have.

        `roots` are the prefixes of the folders in which absolute imports start.
        """


def reader_of(path: str) -> LoadReader | None:
    ecosystem = ecosystems.of_file(path)
    if ecosystem not in (ecosystems.PYTHON, ecosystems.JAVASCRIPT) or path.endswith(_NEVER_RUN):
        return None
    assert ecosystem
    return cast(LoadReader, import_module(f"couldfail.languages.{ecosystem.name}.loads"))


def loads_of(path: str, data: bytes) -> list[Load]:
    reader = reader_of(path)
    return reader.read(path, data) if reader else []


def required_by(path: str, data: bytes) -> list[Load]:
    """Return the imports that a file cannot do without."""
    return [load for load in loads_of(path, data) if not load.is_optional]
