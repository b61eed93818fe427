"""Hooks the PostgreSQL drivers, under whatever library uses them."""

from __future__ import annotations

import getpass
import os
import re

from . import databases
from .sql import Server, is_unhooked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_NOT_FOR_LIBPQ = (
    "autocommit",
    "prepare_threshold",
    "context",
    "row_factory",
    "cursor_factory",
    "async_",
    "async",
)
_OF_INTEREST = re.compile(
    r"(?i)database|pg_terminate_backend|(create|alter|drop)\s+(role|user|group|system|tablespace)"
)


def server_of(driver: str, params: dict[str, Any]) -> tuple[Server, str]:
    """The server and the database that a driver's arguments name."""
    plain = {key: value for key, value in params.items() if key not in _NOT_FOR_LIBPQ and value is not None}
    name = plain.pop("dbname", None) or plain.pop("database", None) or os.environ.get("PGDATABASE")
    return Server(driver, plain), name or plain.get("user") or os.environ.get("PGUSER") or getpass.getuser()


def _rewritten(server: Server | None, query: Any, context: Any) -> Any:
    if server is None or is_unhooked():
        return query
    text = query.decode(errors="replace") if isinstance(query, bytes) else query
    if not isinstance(text, str):
        if not hasattr(query, "as_string"):
            return query
        text = query.as_string(context)
    if not _OF_INTEREST.search(text, 0, 400):
        return query
    rewritten = databases.rewrite(server, text)
    return query if rewritten == text else rewritten


def hook_psycopg(psycopg: Any) -> None:
    def redirected(conninfo: str, kwargs: dict[str, Any]) -> Server | None:
        if is_unhooked():
            return None
        plain = {key: value for key, value in kwargs.items() if key not in _NOT_FOR_LIBPQ}
        server, name = server_of("psycopg", psycopg.conninfo.conninfo_to_dict(conninfo, **plain))
        if (own := databases.redirect(server, name)) != name:
            kwargs["dbname"] = own
        return server

    blocking, waiting = psycopg.Connection.connect.__func__, psycopg.AsyncConnection.connect.__func__

    def connect(cls: Any, /, conninfo: str = "", **kwargs: Any) -> Any:
        server = redirected(conninfo, kwargs)
        connection = blocking(cls, conninfo, **kwargs)
        connection._couldfail = server
        return connection

    async def connect_async(cls: Any, /, conninfo: str = "", **kwargs: Any) -> Any:
        server = redirected(conninfo, kwargs)
        connection = await waiting(cls, conninfo, **kwargs)
        connection._couldfail = server
        return connection

    def rewriting(original: Any) -> Any:
        def _convert_query(self: Any, query: Any, *args: Any, **kwargs: Any) -> Any:
            server = getattr(self.connection, "_couldfail", None)
            return original(self, _rewritten(server, query, self.connection), *args, **kwargs)

        return _convert_query

    psycopg.Connection.connect = classmethod(connect)
    psycopg.AsyncConnection.connect = classmethod(connect_async)
    psycopg.connect = psycopg.Connection.connect
    base = next(kind for kind in psycopg.Cursor.__mro__ if "_convert_query" in vars(kind))
    base._convert_query = rewriting(base._convert_query)


def hook_psycopg2(psycopg2: Any) -> None:
    original, extensions = psycopg2.connect, psycopg2.extensions

    def connect(
        dsn: Any = None, connection_factory: Any = None, cursor_factory: Any = None, **kwargs: Any
    ) -> Any:
        if is_unhooked():
            return original(dsn, connection_factory, cursor_factory, **kwargs)
        plain = {key: value for key, value in kwargs.items() if key not in _NOT_FOR_LIBPQ}
        server, name = server_of("psycopg2", extensions.parse_dsn(extensions.make_dsn(dsn, **plain)))
        if (own := databases.redirect(server, name)) != name:
            kwargs.pop("database", None)
            kwargs["dbname"] = own
        connection = original(dsn, connection_factory, cursor_factory, **kwargs)
        parent = connection.cursor_factory or extensions.cursor

        def execute(self: Any, query: Any, vars: Any = None) -> Any:
            return parent.execute(self, _rewritten(server, query, self), vars)

        if not databases.is_ours(name):
            connection.cursor_factory = type(parent.__name__, (parent,), {"execute": execute})
        return connection

    psycopg2.connect = connect


def hook_asyncpg(asyncpg: Any) -> None:
    parse = asyncpg.connect_utils._parse_connect_arguments

    def server_at(address: Any, params: Any) -> Server:
        host, port = address if isinstance(address, tuple) else address.rsplit("/.s.PGSQL.", 1)
        return Server(
            "asyncpg", {"host": host, "port": int(port), "user": params.user, "password": params.password}
        )

    def _parse_connect_arguments(**kwargs: Any) -> Any:
        addresses, params, config = parse(**kwargs)
        if not is_unhooked():
            usable = [a for a in addresses if isinstance(a, tuple) or os.path.exists(a)] or addresses
            params = params._replace(
                database=databases.redirect(server_at(usable[0], params), params.database)
            )
        return addresses, params, config

    def rewriting(original: Any) -> Any:
        async def method(self: Any, query: str, *args: Any, **kwargs: Any) -> Any:
            return await original(
                self, _rewritten(server_at(self._addr, self._params), query, None), *args, **kwargs
            )

        return method

    asyncpg.connect_utils._parse_connect_arguments = _parse_connect_arguments
    for name in ("execute", "_get_statement"):
        setattr(asyncpg.Connection, name, rewriting(getattr(asyncpg.Connection, name)))
