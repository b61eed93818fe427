"""Decides, from what the unmutated suite did, what mutated code may do and whether workers may overlap."""

import os
import re
import tempfile
import threading
from dataclasses import replace
from pathlib import Path

from couldfail import sandbox
from couldfail.change.files import Change
from couldfail.config import Config
from couldfail.runners.base import Confinement, Footprint
from couldfail.words import some

_CACHE_FOLDER = re.compile(r".*?/(\.cache/[^/]+|Library/Caches/[^/]+|__pycache__|\.\w+_cache|\.hypothesis)")
# These keep no state outside the files that they are given.
_STATELESS = re.compile(
    r"git \(local\)|(cc|gcc|g\+\+|clang|ld|make|node|sed|awk|find|tar|gzip|openssl|msgfmt)$"
)


class Isolation:
    def __init__(self, change: Change, config: Config, footprint: Footprint) -> None:
        self.config = config
        self.footprint = footprint
        self.weakened: str | None = None  # why confinement is less than it could be
        self._protected = (str(change.root), str(change.repository.common_dir))
        self._lock = threading.Lock()
        self.confinement = self._first(change.root) if config.confine else None

    def _first(self, root: Path) -> Confinement:
        seen, config = self.footprint, self.config
        named = {os.path.realpath(root / os.path.expanduser(path)) for path in config.writable}
        caches = {found[0] if (found := _CACHE_FOLDER.match(path)) else path for path in seen.caches}
        temporary = {os.path.realpath(path) for path in ("/tmp", "/var/tmp", tempfile.gettempdir())}
        allowed = Confinement(
            writable=frozenset(seen.paths | caches | named),
            growing=frozenset(temporary & {os.path.dirname(path) for path in seen.paths}),
            hosts=frozenset(seen.services | seen.databases | seen.system | {h.lower() for h in config.hosts}),
            programs=frozenset(seen.programs | seen.drivers),
        )
        can_sandbox = not config.container and sandbox.available()
        return self._sandboxed(allowed, bool(seen.drivers)) if can_sandbox else allowed

    def _sandboxed(self, allowed: Confinement, network: bool) -> Confinement:
        """A mount cannot be replaced or made later, so for most paths it is their folder that is opened."""
        folders = {path if os.path.isdir(path) else _existing_parent(path) for path in allowed.writable}
        protected = tuple(path for path in self._protected if path not in folders)
        network |= any(not host.startswith("/") for host in allowed.hosts)
        box = sandbox.Sandbox(tuple(sorted((folders | allowed.growing) - {"/"})), protected, network)
        return replace(allowed, sandbox=box)

    def allow(self, blocked: list[str]) -> bool:
        """Take in what unmutated code was refused, as with names that differ on each run. False: nothing new."""
        with self._lock:
            before = allowed = self.confinement
            assert before and allowed
            for kind, _, target in (entry.partition(" ") for entry in blocked):
                if kind == "write" and os.path.lexists(target):
                    allowed = replace(allowed, writable=allowed.writable | {target})
                elif kind == "write":
                    allowed = replace(allowed, growing=allowed.growing | {_existing_parent(target)})
                elif kind in ("connect", "lookup", "database"):
                    allowed = replace(allowed, hosts=allowed.hosts | {target})
                elif kind in ("run", "driver"):
                    allowed = replace(allowed, programs=allowed.programs | {target})
            self.confinement = self._sandboxed(allowed, before.sandbox.network) if before.sandbox else allowed
            return self.confinement != before

    def weaken(self, failed_under: Confinement) -> None:
        """Unmutated tests pass outside the sandbox and fail in it: give up its network, and then its files."""
        with self._lock:
            allowed = self.confinement
            if not allowed or not allowed.sandbox or allowed.sandbox != failed_under.sandbox:
                return
            is_last = allowed.sandbox.network
            self.confinement = replace(
                allowed, sandbox=None if is_last else replace(allowed.sandbox, network=True)
            )
            self.weakened = f"the tests do not pass {'in the sandbox' if is_last else 'without the network'}"

    @property
    def shared(self) -> list[str]:
        """What outlasts a run, and is the same for every worker unless the project sees to it."""
        seen = self.footprint
        programs = (
            {name for name in seen.programs if not _STATELESS.match(name)} if self._has_network else set()
        )
        return sorted(seen.services) + sorted(seen.drivers) + sorted(seen.paths) + sorted(programs)

    @property
    def _has_network(self) -> bool:
        return not (self.confinement and self.confinement.sandbox) or self.confinement.sandbox.network

    @property
    def is_stateful(self) -> bool:
        return bool(self.shared or self.config.setup)

    @property
    def why_serial(self) -> str | None:
        config = self.config
        if config.isolated or config.setup or any("{worker}" in value for value in config.env.values()):
            return None
        ports = [f"port {port}" for port in sorted(self.footprint.ports) if self._has_network]
        if shared := self.shared + ports:
            return f"workers would share {some(shared)}"
        return (
            "it is not known what workers would share"
            if self._has_network and not self.footprint.is_known
            else None
        )


def _existing_parent(path: str) -> str:
    while not os.path.isdir(path := os.path.dirname(path)) and path:
        pass
    return path
