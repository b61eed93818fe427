"""A loss is a test of the base that fails on the new code. Its fate is what the change did to that test."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

from couldfail.change.lineage import Descent
from couldfail.core.model import Location
from couldfail.engine.runners.base import TestResult


@dataclass(frozen=True)
class Fate:
    what: str  # completes "the test fails on the new code, and ..."
    is_silencing: bool = True  # False: it was edited, and is as strict as before
    is_removal: bool = False  # as might follow from dropping the behaviour on purpose
    old: str = ""  # the edited text, before and after
    new: str = ""
    place: Location | None = None  # on the new side
    related: tuple[Location, ...] = ()


@dataclass(eq=False)
class Loss:
    test: TestResult  # the base's test, on the new code
    descent: Descent | None  # None when its file did not change
    fate: Fate
    is_unbuilt: bool = False  # the base's tests do not compile with the new code
    was_red: bool = False  # it failed on the base too
    ran_removed: str = ""  # the source that it ran on the base and that the change took away

    @property
    def words(self) -> frozenset[str]:
        """The names and literals that the test uses, where they are known."""
        return self.descent.old.test.names | self.descent.old.test.literals if self.descent else frozenset()


def grouped(losses: Iterable[Loss], key: Callable[[Loss], Hashable]) -> list[list[Loss]]:
    """Group the losses by file and key. Each group gets one finding."""
    groups: dict[Hashable, list[Loss]] = {}
    for loss in losses:
        groups.setdefault((loss.test.location.path, key(loss)), []).append(loss)
    return list(groups.values())
