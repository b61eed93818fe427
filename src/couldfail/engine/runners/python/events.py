"""The events that Python's probe writes, one to a line."""

from msgspec import Struct

from couldfail.core.model import Location
from couldfail.engine.runners import event_lines
from couldfail.engine.runners.base import Outcome
from couldfail.engine.runners.counterexamples import Seed
from couldfail.engine.runners.observations import Observation


class Launch(Struct):
    """How a runner process was started, so that it can be started again without its wrappers."""

    argv: list[str]
    cwd: str
    env: dict[str, str]


class ProbeEvent(Struct):
    kind: str
    pid: int
    time: float
    name: str = ""
    names: list[str] = []
    cases: list[tuple[str, str, int, str]] = []
    outcome: Outcome = "not_run"
    error: str = ""
    message: str = ""
    cause: str = ""
    frames: list[Location] = []
    path: str = ""
    hits: list[int] = []
    times: list[int] = []  # how often each of `hits` ran
    observed: list[Observation] = []
    numbers: list[int] = []
    since: float = 0.0
    cpu: float = 0.0
    rewritten: bool = False
    retried: bool = False
    launch: Launch | None = None
    seed: Seed | None = None
    parent: int = 0
    foreign: list[str] = []


def decode(data: bytes) -> list[ProbeEvent]:
    return event_lines.decode(data, ProbeEvent)
