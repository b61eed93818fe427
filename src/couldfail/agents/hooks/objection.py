"""Something that the gate has to say."""

from collections.abc import Sequence
from typing import NamedTuple


class Objection(NamedTuple):
    summary: str  # for the user and the record: it quotes no file and no output
    details: Sequence[str] = ()  # for the agent alone
