"""What became of one base test."""

from dataclasses import dataclass

from couldfail.core.model import Location


@dataclass(frozen=True)
class Fate:
    what: str  # completes "the test fails on the new code, and ..."
    is_silencing: bool = True  # False: it was edited, and is as strict as before
    is_removal: bool = False  # as might follow from dropping the behaviour on purpose
    old: str = ""
    new: str = ""
    place: Location | None = None  # on the new side
    related: tuple[Location, ...] = ()
