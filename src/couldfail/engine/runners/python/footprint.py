"""Sums up the effects that the probe saw."""

from collections import defaultdict
from collections.abc import Iterable

from couldfail.engine.runners.base import Footprint
from couldfail.engine.runners.python.events import ProbeEvent
from couldfail.system.sandbox.addresses import SYSTEM_SOCKETS
from couldfail.system.sandbox.files import CACHE
from couldfail.system.sandbox.rules import is_under


def read(events: Iterable[ProbeEvent]) -> Footprint:
    seen: dict[str, set[str]] = defaultdict(set)
    for event in events:
        if event.kind == "effect":
            seen[event.name].add(event.path)
    own = seen["bound"] | seen["assigned"] | seen["own"]  # a client may have polled before its server began
    hosts = {address.rpartition(":")[0] for address in seen["database"]}
    reached = (seen["connect"] - own - seen["write"] - seen["database"]) | seen["stateful"]
    caches = {path for path in seen["write"] if CACHE.search(path)}
    system = {address for address in reached if is_under(address, SYSTEM_SOCKETS)}
    return Footprint(
        services=(reached - system) | (seen["lookup"] - hosts),
        # A test may ask the system for a free port, and then bind that.
        ports={int(address.rpartition(":")[2]) for address in seen["bound"] - seen["assigned"]},
        paths=seen["write"] - caches,
        drivers=seen["driver"],
        caches=caches,
        system=system,
        programs=seen["run"],
        databases=seen["database"],
        statements=seen["statement"],
        is_known=True,
    )
