"""Talks to a database server through the project's own driver.

As a script, it drops the databases of one check: `python sql.py FOLDER PREFIX`. So it imports no other
part of the probe.
"""

from __future__ import annotations

import _thread
import contextlib
import importlib
import json
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_MYSQL = ("MySQLdb", "pymysql", "mysql.connector")
_unhooked: list[int] = []


@contextlib.contextmanager
def unhooked() -> Iterator[None]:
    """Connections that this thread makes meanwhile go where they ask to."""
    _unhooked.append(_thread.get_ident())
    try:
        yield
    finally:
        _unhooked.remove(_thread.get_ident())


def is_unhooked() -> bool:
    return _thread.get_ident() in _unhooked


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class Server:
    def __init__(self, driver: str, params: dict[str, Any]) -> None:
        """`params` are the driver's arguments, less the database."""
        self.driver = driver
        self.params = params

    def run(self, *statements: str) -> list[Any]:
        """Run statements, each outside a transaction, and return the rows of the last."""
        if self.driver in _MYSQL:
            return self._run_in(None, statements)
        try:
            return self._run_in("postgres", statements)
        except Exception as error:
            if '"postgres"' not in str(error):  # it may be absent, or closed to this user
                raise
            return self._run_in("template1", statements)

    def _run_in(self, database: str | None, statements: tuple[str, ...]) -> list[Any]:
        driver = importlib.import_module(self.driver)
        if self.driver == "asyncpg":
            return _in_a_thread(self._run_async(driver, database, statements))
        with unhooked():
            connection = driver.connect(**self.params, **({"dbname": database} if database else {}))
            try:
                if database:
                    connection.autocommit = True
                cursor = connection.cursor()
                for statement in statements:
                    cursor.execute(statement)
                return list(cursor.fetchall()) if cursor.description else []
            finally:
                connection.close()

    async def _run_async(self, driver: Any, database: str | None, statements: tuple[str, ...]) -> list[Any]:
        with unhooked():
            connection = await driver.connect(**self.params, database=database)
            try:
                return [list(await connection.fetch(statement)) for statement in statements][-1]
            finally:
                await connection.close()

    def names(self, prefix: str) -> list[str]:
        rows = self.run("SHOW DATABASES" if self.driver in _MYSQL else "SELECT datname FROM pg_database")
        return [row[0] for row in rows if row[0].startswith(prefix)]

    def dropping(self, name: str) -> list[str]:
        if self.driver in _MYSQL:
            return [f"DROP DATABASE IF EXISTS `{name}`"]
        return [
            f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = {literal(name)} "
            "AND usename = current_user",
            f"DROP DATABASE IF EXISTS {quoted(name)}",
        ]

    def note(self, folder: str, name: str) -> None:
        """Save how to reach this server, before anything is made on it, so that it can be cleaned up."""
        file = os.path.join(folder, name + ".json")
        if not os.path.exists(file):
            env = {name: value for name, value in os.environ.items() if name.startswith(("PG", "MYSQL_"))}
            entry = {"driver": self.driver, "params": self.params, "env": env, "path": sys.path}
            with open(f"{file}.{os.getpid()}", "w") as stream:
                json.dump(entry, stream, default=str)
            os.replace(f"{file}.{os.getpid()}", file)


def _in_a_thread(coroutine: Any) -> list[Any]:
    """Run a coroutine in a thread of its own, as the caller may be inside an event loop."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        return list(pool.submit(asyncio.run, coroutine).result())


def drop_all(folder: str, prefix: str) -> int:
    status = 0
    for name in (name for name in os.listdir(folder) if name.endswith(".json")):
        with open(os.path.join(folder, name)) as stream:
            entry = json.load(stream)
        os.environ.update(entry["env"])
        sys.path += [path for path in entry["path"] if path.endswith("-packages")]
        server = Server(entry["driver"], entry["params"])
        try:
            for database in server.names(prefix):
                server.run(*server.dropping(database))
        except Exception as error:
            if "refused" not in str(error) and "No such file" not in str(error):  # else it has gone itself
                print(f"databases named {prefix}* may be left: {error}")
                status = 1
    return status


if __name__ == "__main__":
    del sys.path[0]
    sys.exit(drop_all(*sys.argv[1:]))
