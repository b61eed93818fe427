"""Refuses, and reports, what a confined run does beyond what the user's own tests did.

It serves where no supervisor watches the run: under bubblewrap or Seatbelt, and in a container.
"""

from __future__ import annotations

import errno

from . import effects, own_resources, targets
from .order import emit, order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


def _may_write(path: str, allowed: dict[str, Any]) -> bool:
    if targets.is_under(path, allowed["writable"]):
        return True
    if path.rpartition("/")[0] in allowed["growing"] and not targets.exists(path):
        own_resources.add(path)
    return bool(allowed["growing"]) and targets.is_under(
        path, [t for t in own_resources.everything() if t[0] == "/"]
    )


def _may_reach(address: str, hosts: list[str]) -> bool:
    host, _, port = address.rpartition(":")
    if address in hosts or host in hosts:
        return True
    # A name may lead to another address each time.
    names = {targets.address(name, None) for name in own_resources.names_of.get(host.strip("[]"), ())}
    names.discard("localhost")
    return any(name in hosts or f"{name}:{port}" in hosts for name in names)


def _check(kind: str, target: str) -> None:
    allowed = order.confinement
    if allowed is None:
        return
    if kind == "write":
        is_allowed = _may_write(target, allowed)
    elif kind == "lookup":
        hosts = allowed["hosts"] + allowed["cloned"]
        is_allowed = any(target in (host, host.rpartition(":")[0]) for host in hosts)
    elif kind in ("connect", "database"):
        is_allowed = _may_reach(target, allowed["hosts"] + allowed["cloned"])
    else:
        is_allowed = allowed["programs"] is None or target in allowed["programs"]
    if not is_allowed:
        refuse(kind, target)


def refuse(kind: str, target: str) -> NoReturn:
    emit("blocked", name=kind, path=target)
    raise PermissionError(errno.EACCES, f"couldfail does not let this run {kind} {target}")


def install() -> None:
    effects.watch(_check)
