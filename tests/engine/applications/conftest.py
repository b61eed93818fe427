"""A real PostgreSQL server, private to the test process."""

import glob
import os
import shutil
import socket
import subprocess
import tempfile

import psycopg
import pytest

from tests.support import require


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Postgres:
    def __init__(self, port):
        self.port = port

    def connect(self, database="postgres"):
        return psycopg.connect(host="127.0.0.1", port=self.port, user="app", dbname=database, autocommit=True)

    def sql(self, statement, database="postgres"):
        with self.connect(database) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def databases(self):
        rows = self.sql("SELECT datname FROM pg_database WHERE NOT datistemplate AND datname <> 'postgres'")
        return {name for (name,) in rows}

    def create(self, name):
        self.sql(f"CREATE DATABASE {name}")
        self.sql("CREATE TABLE precious AS SELECT 42 AS answer", name)

    def contents(self, name):
        tables = self.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'", name)
        return {table: self.sql(f"SELECT * FROM {table}", name) for (table,) in tables}


@pytest.fixture(scope="session")
def server():
    initdb = require(
        shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None),
        "PostgreSQL",
    )
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(*argv):
            subprocess.run(argv, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run(initdb, "-D", "data", "-U", "app", "-A", "trust", "-E", "UTF8", "--no-sync", "--no-locale")
        control = [
            os.path.join(os.path.dirname(os.path.realpath(initdb)), "pg_ctl"),
            "-D",
            "data",
            "-l",
            "log",
        ]
        run(*control, "-o", f"-p {port} -h 127.0.0.1 -k {folder} -F", "start")
        yield Postgres(port)
        run(*control, "-m", "immediate", "stop")


@pytest.fixture
def postgres(server):
    yield server
    for name in server.databases():
        server.sql(f'DROP DATABASE "{name}" WITH (FORCE)')
