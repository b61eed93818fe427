"""Tells which of a large change's mutants can still alter its verdict.

A mutant whose survival is a warning by itself always runs. The others only add up to a share, so they run
until enough are killed for the floor to hold even if all the rest survived.
"""

import math
from collections import Counter
from collections.abc import Sequence

from couldfail.engine.mutation.plan import Mutant
from couldfail.engine.mutation.scoring import by_interest

ALL_UP_TO = 30  # mutants
ENOUGH_JUDGED = 8  # as a sample of the mutants that can only add up to a warning
LEFT_OUT = "it cannot change the verdict; --all-mutants tries it"


def is_small(mutant: Mutant) -> bool:
    """Whether it alters one statement, and so counts towards the floor."""
    return mutant.mutation.operator not in ("empty", "effects", "guard", "declaration")


def in_order(mutants: Sequence[Mutant]) -> list[Mutant]:
    """The decisive ones first. Then the most telling of each function, before a second of any."""
    turns: Counter[object] = Counter()

    def turn(mutant: Mutant) -> int:
        turns[mutant.function] += 1
        return turns[mutant.function]

    others = sorted((m for m in mutants if not m.is_decisive), key=lambda m: by_interest(m.mutation.operator))
    return [*(mutant for mutant in mutants if mutant.is_decisive), *sorted(others, key=turn)]


class Triage:
    def __init__(self, mutants: Sequence[Mutant], floor: float) -> None:
        self.mutants, self.floor = mutants, floor
        self._emptying = {m.function: m for m in mutants if m.mutation.operator == "empty"}
        self._certain = 0  # so many more are needed, whatever their outcomes

    def is_needed(self, mutant: Mutant) -> bool:
        if mutant.mutation.operator in ("empty", "declaration"):
            return True
        if self._is_unguarded(mutant):
            return False
        if mutant.is_decisive:
            return True
        if self._certain <= 0:
            self._certain = self._kills_lacking()
        self._certain -= 1
        return self._certain >= 0

    def _is_unguarded(self, mutant: Mutant) -> bool:
        """Whether its function can be emptied unnoticed, which says all that there is to say of it."""
        emptying = self._emptying.get(mutant.function)
        return bool(emptying and emptying.outcome == "survived")

    def _kills_lacking(self) -> int:
        """A kill counts once its function is known to be guarded. Blocked mutants are weighed against all."""
        if any(mutant.blocked for mutant in self.mutants):
            return len(self.mutants)
        pool = [
            m for m in self.mutants if is_small(m) and m.outcome != "uncovered" and not self._is_unguarded(m)
        ]
        killed = sum(m.is_noticed and self._emptying.get(m.function, m).is_noticed for m in pool)
        return max(math.ceil(self.floor * len(pool)), ENOUGH_JUDGED) - killed
