"""What a run shows besides its results."""

from typing import Literal

from msgspec import Struct

from couldfail.core.model import Location

Kind = Literal[
    "warned",  # the runner showed a warning
    "raised",  # a programming error passed through the line, whether or not something caught it later
    "mocked",  # the line used a stand-in
    "patched",  # its function names something that was patched at the time
    "misfit",  # the real object would have refused that use
    "awaitable",  # the real object would have given something to await
    "synchronous",  # the real object is a function without `async`
]


class Observation(Struct, frozen=True):
    kind: Kind
    at: Location
    test: str = ""  # if the probe can tell
    column: int | None = None
    error: str = ""  # the class of the error or the warning
    message: str = ""  # for a stand-in whose real class is not loaded, the name of that class
    times: int = 1
    origin: Location | None = None  # where an error began
    callers: tuple[Location, ...] = ()  # the project's own frames, innermost first
    subject: str = ""  # a stand-in, by name
    home: str = ""  # the project's file that has the real object, or else its module

    @property
    def text(self) -> str:
        return f"{self.error}: {self.message}"
