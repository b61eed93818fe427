"""A proportion, with its confidence interval."""

import math

from msgspec import Struct


class Rate(Struct):
    count: int
    of: int
    low: float  # the 95% Wilson interval
    high: float

    def __str__(self) -> str:
        if not self.of:
            return "0 of 0"
        return (
            f"{self.count} of {self.of} ({self.count / self.of:.0%}; 95%: {self.low:.0%} to {self.high:.0%})"
        )


def rate(count: int, of: int, z: float = 1.96) -> Rate:
    if not of:
        return Rate(0, 0, 0.0, 1.0)
    share, weight = count / of, z * z / of
    middle, half = share + weight / 2, math.sqrt(weight * (share * (1 - share) + weight / 4))
    low, high = (middle - half) / (1 + weight), (middle + half) / (1 + weight)
    return Rate(count, of, round(max(low, 0), 4), round(min(high, 1), 4))
