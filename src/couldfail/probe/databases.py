"""Gives each run PostgreSQL databases of its own, in place of those that it asks for by name.

The user's database is copied once into a template. Every run, and every fork of a warm process, starts
from a fresh clone. A mark in the worker's folder tells the processes of one run that the clone is made.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import os
import re
import sys

from . import confining, effects, targets
from .order import emit, order
from .sql import Server, literal, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

MOST_BYTES = 512 * 1024 * 1024  # of a larger database, only the schema is copied

_NAME = r'("(?:[^"]|"")+"|[\w$]+)'
_COMMAND = re.compile(rf"(?is)\s*(CREATE|DROP|ALTER)\s+DATABASE\s+(?:IF\s+EXISTS\s+)?{_NAME}(.*)")
_TEMPLATE = re.compile(rf"(?i)(\bTEMPLATE\s*=?\s*){_NAME}")
_EXISTENCE = re.compile(
    r"(?i)(SELECT\s+(?:1|count\(\*\)|datname)\s+FROM\s+)(?:pg_catalog\.)?pg_database(?=\s+WHERE)"
)
_OF_THE_SERVER = re.compile(r"(?i)(^|;)\s*(CREATE|ALTER|DROP)\s+(ROLE|USER|GROUP|SYSTEM|TABLESPACE)\b")
_VICTIMS = re.compile(r"(?i)((?:\w+\.)?datname)\s*=")

in_use: dict[str, Server] = {}  # by this process
_snapshots: dict[str, Server] = {}


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:10]


def is_ours(name: str) -> bool:
    return bool(order.databases) and name.startswith(order.databases["prefix"])


def address_of(server: Server) -> str:
    host = str(server.params.get("hostaddr") or server.params.get("host") or os.environ.get("PGHOST") or "/")
    port = str(server.params.get("port") or os.environ.get("PGPORT") or 5432)
    return os.path.join(host, f".s.PGSQL.{port}") if host.startswith("/") else targets.address(host, port)


def own_name(server: Server, name: str, owner: object = None) -> str:
    """The worker's stand-in for a database; with `owner`, one that all workers share."""
    owner = order.databases["worker"] if owner is None else owner
    return f"{order.databases['prefix']}{owner}_{digest(address_of(server).rpartition(':')[2], name)}"


@contextlib.contextmanager
def locked(server: Server) -> Iterator[None]:
    """Hold a lock for all workers, since a database cannot be cloned while it is being made."""
    server.note(
        order.databases["folder"], digest(server.driver, address_of(server), server.params.get("user"))
    )
    with open(os.path.join(order.databases["folder"], "lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def clone(server: Server, template: str, name: str) -> None:
    server.run(*server.dropping(name), f"CREATE DATABASE {quoted(name)} TEMPLATE {quoted(template)}")


def _marks() -> dict[str, Any]:
    """For each stand-in that this run has touched: the name that was asked for, and whether it exists."""
    try:
        with open(order.databases["marks"]) as stream:
            return dict(json.load(stream))
    except (OSError, ValueError):
        return {}


def _mark(own: str, name: str, exists: bool, server: Server) -> None:
    marks = {**_marks(), own: [name, exists, server.driver, server.params]}
    with open(order.databases["marks"], "w") as stream:
        json.dump(marks, stream, default=str)


def redirect(server: Server, name: str) -> str:
    """The database to connect to. It may raise, as mutated code may not reach every server."""
    address = address_of(server)
    if effects.is_private("connect", address):
        return name
    if not order.databases or name in ("template0", "template1"):
        sys.audit("couldfail.server", "database" if order.databases else "connect", address)
        return name
    sys.audit("couldfail.server", "database", address)
    if is_ours(name):
        return name
    own = own_name(server, name)
    if own not in _marks():
        try:
            _prepare(server, name, own)
        except Exception as error:
            if "permission denied" not in str(error):
                raise
            if order.confinement and address in order.confinement["cloned"]:
                confining.refuse("connect", f"{address}/{name}")
            emit("effect", name="connect", path=f"{address}/{name}")  # so workers share it
            return name
    in_use[own] = server
    return own


def _prepare(server: Server, name: str, own: str) -> None:
    present = server.names("")  # an unreachable server fails here, with the driver's own error
    with locked(server):
        if own in _marks():
            return
        template, prepared = own_name(server, name, "t"), own_name(server, name, "p")
        if prepared in present and not order.databases["is_command"]:
            clone(server, prepared, own)
        elif name in present:
            if not server.names(template):
                _copy(server, name, template)
            clone(server, template, own)
        else:
            server.run(*server.dropping(own))
        _mark(own, name, name in present or prepared in present, server)


def _copy(server: Server, name: str, template: str) -> None:
    """PostgreSQL clones only a database that is ours and idle. Otherwise it is read with pg_dump."""
    where = f"WHERE datname = {literal(name)}"
    ((size, is_busy, is_owned),) = server.run(
        f"SELECT pg_database_size(oid), EXISTS (SELECT FROM pg_stat_activity {where} AND pid <> pg_backend_pid()), "
        f"pg_has_role(datdba, 'USAGE') FROM pg_database {where}"
    )
    if size <= MOST_BYTES and is_owned and not is_busy:
        with contextlib.suppress(Exception):  # somebody has connected since
            return clone(server, name, template)
    clone(server, "template0", template)
    import subprocess

    keys = {
        "host": "PGHOST",
        "port": "PGPORT",
        "user": "PGUSER",
        "password": "PGPASSWORD",
        "sslmode": "PGSSLMODE",
    }
    env = {
        **os.environ,
        **{keys[key]: str(value) for key, value in server.params.items() if key in keys and value},
    }
    script = f'pg_dump --no-owner {"--schema-only" if size > MOST_BYTES else ""} | PGDATABASE="$0" psql -qX'
    with effects.unwatched():
        quiet = subprocess.DEVNULL
        subprocess.run(
            ["sh", "-c", script, template], env={**env, "PGDATABASE": name}, stdout=quiet, stderr=quiet
        )
    return None


def _unquoted(word: str) -> str:
    return word[1:-1].replace('""', '"') if word.startswith('"') else word.lower()


def rewrite(server: Server, statement: str) -> str:
    """Point a statement that makes, drops, looks for or empties a database by name at its stand-in."""
    if not order.databases or effects.is_private("connect", address_of(server)):
        return statement
    if _OF_THE_SERVER.search(statement):
        _check_server_statement(statement)
    if (found := _COMMAND.match(statement)) and not is_ours(name := _unquoted(found[2])):
        verb, own = found[1].upper(), own_name(server, name)
        if verb == "ALTER":
            return f"ALTER DATABASE {quoted(redirect(server, name))}{found[3]}"
        rest = _TEMPLATE.sub(lambda m: m[1] + quoted(redirect(server, _unquoted(m[2]))), found[3])
        with locked(server):
            server.run(*server.dropping(own))
            _mark(own, name, verb == "CREATE", server)
        return (
            f"CREATE DATABASE {quoted(own)}{rest}" if verb == "CREATE" else f"DROP DATABASE IF EXISTS {own}"
        )
    if "pg_terminate_backend" in statement:
        start = f"{order.databases['prefix']}{order.databases['worker']}_"
        mine = rf"left(\1, {len(start)}) = '{start}' AND pid <> pg_backend_pid() AND '' <>"
        return _VICTIMS.sub(mine, statement)
    if _EXISTENCE.search(statement) and (marks := list(_marks().values())):
        touched = ", ".join(literal(mark[0]) for mark in marks)
        made = "".join(f" UNION SELECT {literal(mark[0])}" for mark in marks if mark[1])
        seen = f"(SELECT datname FROM pg_database WHERE datname NOT IN ({touched}){made}) pg_database"
        return _EXISTENCE.sub(lambda m: m[1] + seen, statement)
    return statement


def _check_server_statement(statement: str) -> None:
    """No clone shields roles and settings, so a confined run may alter them only as the user's tests did."""
    if order.record:
        emit("effect", name="statement", path=digest(statement))
    elif order.confinement and digest(statement) not in order.confinement["statements"]:
        confining.refuse("send", " ".join(statement.split()[:2]))


def keep_prepared() -> None:
    """Keep what the test command did to a database before its runner started, for runs that skip that step."""
    for own, (name, exists, driver, params) in _marks().items():
        server = Server(driver, params)
        with contextlib.suppress(Exception), locked(server):
            if exists and not server.names(own_name(server, name, "p")):
                clone(server, own, own_name(server, name, "p"))


def take_snapshots() -> None:
    """Save the run's databases, before a warm process serves forks."""
    global _marked
    _marked = _marks()
    for name, server in in_use.items():
        if server.names(name):
            clone(server, name, name + "_s")
            _snapshots[name] = server


_marked: dict[str, Any] = {}


def restore_snapshots() -> None:
    """Give a fork the saved databases, so that no mutant meets what another left."""
    for name, server in _snapshots.items():
        clone(server, name + "_s", name)
        if name in _marked:
            _mark(name, _marked[name][0], True, server)
