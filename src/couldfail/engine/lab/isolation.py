"""Decides, from what the user's own tests did, what our runs may do and whether workers may overlap."""

import contextlib
import os
import re
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from couldfail.core.config import Config
from couldfail.core.errors import Unconfinable
from couldfail.core.words import some
from couldfail.engine.runners.base import Footprint, Request
from couldfail.system import sandbox
from couldfail.system.sandbox.files import CACHE, TEMPORARY
from couldfail.system.sandbox.rules import Confinement
from couldfail.system.sandbox.wrappers import needs_network

# These keep no state outside the files that they are given.
_STATELESS = re.compile(
    r"git \(local\)|(cc|gcc|g\+\+|clang|ld|make|node|sed|awk|find|tar|gzip|openssl|msgfmt)$"
)
_MYSQL = {"MySQLdb", "mariadb", "_mysql_connector"}  # which the probe points at a database of ours


class Isolation:
    def __init__(self, root: Path, config: Config) -> None:
        self.config = config
        self.footprint = Footprint()
        self.own_run = Request(command="new")  # the first run, which may be repeated to watch what it does
        self.is_enclosed = False  # the whole check is confined, with no network
        self.is_watched = False
        self.watching = threading.Lock()
        self._is_observed = False
        self._rules = Confinement(
            writable=frozenset(os.path.realpath(root / os.path.expanduser(p)) for p in config.writable),
            hosts=frozenset(host if host.startswith("/") else host.lower() for host in config.hosts),
        )
        self._learned = Confinement()
        self._users: dict[str, int] = {}  # the worker that took each fixed port or path
        self._contested: set[str] = set()
        self._turns = threading.Condition()
        self._running = 0

    @property
    def mechanism(self) -> str | None:
        """The sandbox's name. None if there is none, or the tests run in a container, out of its reach."""
        return sandbox.available() if self.config.confine and not self.config.container else None

    def confinement(self) -> Confinement | None:
        """Return the rules for an experiment, or None if the user has turned them off. Raise if nothing can enforce them."""
        if not self.config.confine:
            return None
        if self.config.container and not self.footprint.is_known:
            raise Unconfinable(
                "only Python's tests can be confined in a container; `confine = false` runs others"
            )
        if not self.config.container and not self.mechanism:
            raise Unconfinable(f"nothing on this machine can confine an experiment; {sandbox.HOW_TO_GET_ONE}")
        return self._rules

    def observe(self, seen: Footprint) -> None:
        """Take in what the probe saw a run of the user's own test command do."""
        self.footprint, self._is_observed = self.footprint | seen, True
        uncloned = {service.rpartition("/")[0] for service in seen.services}
        self._rules |= Confinement(
            databases=frozenset(seen.databases - uncloned), statements=frozenset(seen.statements)
        )
        if self.mechanism == sandbox.LANDLOCK:
            return  # its supervisor learns the rest, and more exactly
        self._rules |= Confinement(
            hosts=frozenset(seen.system),
            changed=frozenset(seen.caches | {path for path in seen.paths if not os.path.lexists(path)}),
            growing=TEMPORARY & {os.path.dirname(path) for path in seen.paths},
            programs=frozenset(seen.programs | seen.drivers)
            if self.config.hosts
            else frozenset(filter(_STATELESS.match, seen.programs))
            | (seen.drivers & _MYSQL if seen.databases else set()),
        )

    @property
    def learning(self) -> Confinement | None:
        """The rules for watching the user's own tests, to learn what more to allow. None if that could show nothing."""
        if self._is_observed and self.mechanism != sandbox.LANDLOCK:
            return None
        return replace(self._rules, is_learning=True)

    def learn(self, seen: Confinement) -> None:
        with self._turns:
            self._learned |= seen
            self._rules |= seen

    def claim(self, worker: int, name: str) -> bool:
        """Whether a worker may take a fixed port or path. Once two want the same, they take turns."""
        with self._turns:
            if self._is_kept_apart or self._users.setdefault(name, worker) == worker:
                return True
            self._contested.add(name)
            return self._running <= 1

    @contextlib.contextmanager
    def turn(self, *, alone: bool = False) -> Iterator[None]:
        """Wait until a run would share nothing with another, and count it as running meanwhile."""
        with self._turns:
            self._turns.wait_for(lambda: not self._running or not (alone or self.why_serial))
            self._running += 1
        try:
            yield
        finally:
            with self._turns:
                self._running -= 1
                self._turns.notify_all()

    @property
    def shared(self) -> list[str]:
        """What outlasts a run, and is the same for every worker unless the project sees to it."""
        seen, learned = self.footprint, self._learned
        services = seen.services | {address for address, _ in learned.requests}
        paths = seen.paths | {path for path in learned.changed | learned.removed if not CACHE.search(path)}
        unseen = seen.drivers | {name for name in seen.programs if not _STATELESS.match(name)}
        return sorted(services) + sorted(paths) + sorted(unseen if self._may_clash_unseen else ())

    @property
    def _may_clash_unseen(self) -> bool:
        """Whether workers share the machine's network with no supervisor to notice when they meet there."""
        if self.mechanism == sandbox.BUBBLEWRAP:
            return needs_network(self._rules)
        return self.mechanism != sandbox.LANDLOCK

    @property
    def is_stateful(self) -> bool:
        return bool(self.shared or self.footprint.drivers or self.config.setup)

    @property
    def _is_kept_apart(self) -> bool:
        config = self.config
        return bool(
            config.isolated or config.setup or any("{worker}" in text for text in config.env.values())
        )

    @property
    def why_serial(self) -> str | None:
        """Why workers must not run at the same time, or None if they may."""
        if self._is_kept_apart:
            return None
        has_own_loopback = self.mechanism == sandbox.BUBBLEWRAP and not self._may_clash_unseen
        ports = set() if has_own_loopback else {f"port {port}" for port in self.footprint.ports}
        if shared := self.shared + sorted(ports | self._contested):
            return f"workers would share {some(shared)}"
        is_unknown = self._may_clash_unseen and not self.footprint.is_known
        return "it is not known what workers would share" if is_unknown else None
