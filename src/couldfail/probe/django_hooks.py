"""Makes Django build its test databases under names of ours, once for each version of the schema."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import weakref

from . import connections, databases, drivers, targets
from .order import emit, order
from .sql import Server, unhooked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any


def _server(connection: Any) -> Server:
    """Return a connection's server, from its settings. `get_connection_params` gives objects that cannot be saved."""
    settings = connection.settings_dict
    params = {key.lower(): settings[key] for key in ("USER", "PASSWORD", "HOST", "PORT") if settings[key]}
    if connection.vendor == "mysql":
        if str(params.get("host")).startswith("/"):
            params["unix_socket"] = params.pop("host")
        params["port"] = int(params.get("port") or 3306)
    else:
        wanted = ("service", "passfile", "ssl", "host", "port")
        params.update({key: value for key, value in settings["OPTIONS"].items() if key.startswith(wanted)})
    return drivers.server_of(connection.Database.__name__, params)[0]


def _schema(connection: Any) -> str:
    """Return a digest of all that decides what migrating builds: the migrations, the project's modules that
    they import, the handlers of post_migrate, and the tables of apps without migrations."""
    from django.apps import apps  # type: ignore[import-untyped]
    from django.db.migrations.loader import MigrationLoader  # type: ignore[import-untyped]

    files: set[str] = set()
    tables = []
    for app in apps.get_app_configs():
        folder = _place_of(MigrationLoader.migrations_module(app.label)[0] or "")
        found = [os.path.join(top, name) for top, _, names in os.walk(folder) for name in names]
        files.update(file for file in found if file.startswith(order.tree) and not file.endswith(".pyc"))
        if len(found) < 2 or not connection.settings_dict["TEST"].get("MIGRATE", True):
            tables += [_table(model, connection) for model in app.get_models(include_auto_created=True)]
    modules = _imported_modules(files) | _post_migrate_modules()
    files.update(place + end for place in map(_place_of, modules) for end in (".py", "/__init__.py"))
    texts = sorted((order.relative(file), _read(file)) for file in files if file.startswith(order.tree))
    return databases.digest(connection.alias, [app.name for app in apps.get_app_configs()], tables, texts)


def _imported_modules(files: set[str]) -> set[str]:
    imported = (re.findall(rb"from ([\w.]+) import (\w+)|import ([\w.]+)", _read(file)) for file in files)
    return {m.decode() for found in imported for a, b, c in found for m in (a, a + b"." + b, c)}


def _post_migrate_modules() -> set[str]:
    from django.db.models.signals import post_migrate  # type: ignore[import-untyped]

    handlers = (
        entry[1]() if isinstance(entry[1], weakref.ref) else entry[1] for entry in post_migrate.receivers
    )
    return {getattr(handler, "__module__", "") for handler in handlers}


def _place_of(module: str) -> str:
    """A module's path without its ending, found without importing it."""
    top, *rest = module.split(".")
    folders = list(getattr(sys.modules.get(top), "__path__", ()))
    return os.path.join(folders[0], *rest) if folders else os.path.join(order.tree, top) if top else ""


def _table(model: Any, connection: Any) -> str:
    meta = model._meta
    columns = [
        (field.column, field.db_parameters(connection), field.null, field.unique, field.db_index)
        for field in meta.local_fields
    ]
    return repr((meta.db_table, meta.managed, columns, meta.unique_together, meta.constraints, meta.indexes))


def _read(file: str) -> bytes:
    with contextlib.suppress(OSError), open(file, "rb") as stream:
        return stream.read()
    return b""


@contextlib.contextmanager
def _without_migrating() -> Iterator[None]:
    management: Any = sys.modules["django.core.management"]
    original = management.call_command

    def call_command(name: Any, *args: Any, **kwargs: Any) -> Any:
        return None if name == "migrate" else original(name, *args, **kwargs)

    management.call_command = call_command
    try:
        yield
    finally:
        management.call_command = original


def hook_creation(module: Any) -> None:
    creation = module.BaseDatabaseCreation
    name_for_tests, create = creation._get_test_db_name, creation.create_test_db

    def _get_test_db_name(self: Any) -> Any:
        connection = self.connection
        if connection.vendor not in ("postgresql", "mysql"):
            return name_for_tests(self)
        current = connection.settings_dict["NAME"] or ""
        return (
            current
            if databases.is_ours(current)
            else databases.own_name(_server(connection), name_for_tests(self))
        )

    def create_test_db(
        self: Any, verbosity: int = 1, autoclobber: bool = False, *args: Any, **kwargs: Any
    ) -> Any:
        connection = self.connection
        if connection.vendor == "sqlite":
            _move_into_the_copy(connection.settings_dict["TEST"])
        if connection.vendor not in ("postgresql", "mysql"):
            return create(self, verbosity, True, *args, **kwargs)
        kwargs.pop("keepdb", None)
        server, name = _server(connection), self._get_test_db_name()
        address = databases.address_of(server)
        sys.audit("couldfail.server", "database", address)
        for method in ("_create_test_db", "_clone_test_db", "_destroy_test_db"):
            setattr(self, method, unhooked()(getattr(self, method)))
        server.names("")  # an unreachable server fails here, with the driver's own error
        if connection.vendor == "mysql":
            with databases.locked(server):
                emit("effect", name="stateful", path=address)
            return create(self, verbosity, True, *args[:1], **kwargs)
        template = f"{order.databases['prefix']}t_{_schema(connection)}"
        databases.in_use[name] = server
        with databases.locked(server):
            if not server.names(template):
                server.run(*server.dropping(name))
                made = create(self, verbosity, True, *args[:1], **kwargs)
                connections.close_django()
                databases.clone(server, name, template)
                return made
        databases.clone(server, template, name)
        with _without_migrating():
            return create(self, verbosity, True, *args[:1], keepdb=True, **kwargs)

    if order.databases:
        creation._get_test_db_name, creation.create_test_db = _get_test_db_name, create_test_db


def _move_into_the_copy(settings: dict[str, Any]) -> None:
    """A SQLite test database in a file is built anew, in the worker's temporary folder."""
    name = str(settings.get("NAME") or ":memory:")
    if name != ":memory:" and "mode=memory" not in name:
        settings["NAME"] = file = os.path.join(order.private[0], databases.digest(name) + ".sqlite3")
        if targets.exists(file):
            os.unlink(file)
        connections.files.append(file)


def hook_runner(module: Any) -> None:
    """`--parallel` serves the whole run. Its workers report their tests, and their parent how it started."""
    from . import session

    start, run = module.DiscoverRunner.__init__, module.ParallelTestSuite.run

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        start(self, *args, **kwargs)
        self.interactive = False
        if order.tests is not None or order.channel is not None or order.files is not None:
            self.parallel = 1

    def run_in_parallel(self: Any, result: Any) -> Any:
        parent = session.RunnerSession("unittest")
        parent.announce()
        parent.close()
        outcome = run(self, result)
        parent.finish()
        return outcome

    module.DiscoverRunner.__init__, module.ParallelTestSuite.run = __init__, run_in_parallel
