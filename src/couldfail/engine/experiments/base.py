"""The `experiment` decorator, which makes a function of a lab run once for each lab."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from couldfail.core.errors import NotMeasured
from couldfail.engine.lab.lab import Lab

T = TypeVar("T")


@dataclass(frozen=True)
class Experiment(Generic[T]):
    """The lab holds the result, and every caller gets the same object, so none may modify it."""

    run: Callable[[Lab], T]

    def __call__(self, lab: Lab) -> T:
        return lab.result(self.run)

    def or_else(self, lab: Lab, default: T) -> T:
        """The result, or `default` if it could not be measured. For callers that leave that to another to report."""
        try:
            return self(lab)
        except NotMeasured:
            return default

    def has_run(self, lab: Lab) -> bool:
        return lab.has_run(self.run)


def experiment(run: Callable[[Lab], T]) -> Experiment[T]:
    return Experiment(run)
