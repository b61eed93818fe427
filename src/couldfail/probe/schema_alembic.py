"""What `alembic upgrade heads` and `alembic check` would say, on an empty database.

The project's `env.py` runs only until it has named its models. Every engine that it makes is a decoy.
"""

from __future__ import annotations

import os
import re
from importlib import import_module

from .schema import CONFLICT, MISSING, Answer, described, files_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_IN_MEMORY = "sqlite://"
_TABLES_AND_COLUMNS = ("add_table", "add_column", "remove_table", "remove_column")
_BREAKS_QUERIES = ("add_table", "add_column", "modify_nullable")
_ALTERS_COLUMNS = re.compile(r"(?is)\s*((CREATE|DROP) TABLE|ALTER TABLE \S+ (ADD COLUMN|DROP COLUMN|RENAME))")


class _Configured(BaseException):
    """Ends `env.py` at its call of `context.configure`."""


def examine(answer: Answer, settings_file: str, scripts: str) -> None:
    sqlalchemy = import_module("sqlalchemy")
    connection, urls = sqlalchemy.create_engine(_IN_MEMORY).connect(), _make_decoys(sqlalchemy)
    config = import_module("alembic.config").Config(settings_file or None)
    config.set_main_option("script_location", scripts)
    directory = import_module("alembic.script").ScriptDirectory.from_config(config)
    try:
        options = _options_of_env(
            config, directory
        )  # first, as the revisions may need the paths that it sets
    except Exception:
        if _has_one_head(answer, directory):
            raise
        return
    if not _has_one_head(answer, directory):
        return
    urls += [str(options.pop("url"))] if options.get("url") else []
    answer.is_sqlite = bool(urls) and all(url.startswith("sqlite") for url in urls)
    passed_over = [] if answer.is_sqlite else _keep_only_columns()
    options = {
        name: value
        for name, value in options.items()
        if name.startswith(("include_", "target_", "render_", "compare_type"))
    }
    options.update({} if answer.is_sqlite else {"compare_type": False}, connection=connection)
    context = _upgrade(answer, config, directory, options)
    if context and options.get("target_metadata") is not None:
        for difference in import_module("alembic.autogenerate").compare_metadata(
            context, options["target_metadata"]
        ):
            _add_difference(
                answer, difference[0] if isinstance(difference, list) else difference, passed_over
            )


def _make_decoys(sqlalchemy: Any) -> list[str]:
    """Make every new engine lead to an empty database. Returns a list of the URLs that get asked for."""
    create, urls = sqlalchemy.create_engine, []

    def decoy(url: object, **options: object) -> object:
        urls.append(str(url))
        return create(_IN_MEMORY)

    for module in (sqlalchemy, sqlalchemy.engine, import_module("sqlalchemy.engine.create")):
        vars(module).update(create_engine=decoy)
    asynchronous = ("sqlalchemy.ext.asyncio", "sqlalchemy.ext.asyncio.engine")
    try:
        for module in map(import_module, asynchronous):
            vars(module).update(create_async_engine=decoy)
    except ImportError:
        pass  # without greenlet, the project has none
    return urls


def _has_one_head(answer: Answer, directory: Any) -> bool:
    try:
        heads = directory.get_revisions("heads")
    except Exception as error:
        is_about_the_order = "/alembic/script/" in files_of(error)[0]
        if not is_about_the_order and not isinstance(error, NameError):
            raise  # a revision may need settings that are not here
        answer.add(CONFLICT, described(error), files_of(error), str(error).strip("'"))
        return False
    unlabelled = [head for head in heads if not head.branch_labels]
    if len(unlabelled) > 1:
        detail = f"there is more than one head: {', '.join(sorted(head.revision for head in unlabelled))}"
        answer.add(CONFLICT, detail, [head.path for head in unlabelled])
    return len(unlabelled) <= 1


def _options_of_env(config: Any, directory: Any) -> dict[str, Any]:
    """What `env.py` passes to `context.configure`: online if that works with a decoy, or else offline."""
    with open(os.path.join(directory.dir, "env.py"), "rb") as stream:
        if b"current_app" in stream.read():  # Flask-Migrate
            import_module("flask.cli").ScriptInfo().load_app().app_context().push()

    def stop(connection: object = None, **options: object) -> None:
        raise _Configured(options)

    for is_offline in (False, True):
        environment = import_module("alembic.environment").EnvironmentContext(
            config, directory, as_sql=is_offline
        )
        environment.configure = stop
        try:
            with environment:
                directory.run_env()
        except _Configured as configured:
            return dict(configured.args[0])
        except Exception:
            if is_offline:
                raise
    raise LookupError("env.py does not call context.configure")


def _keep_only_columns() -> list[str]:
    """Let SQLite follow another database's migrations as far as its tables and columns go.

    Returns a list of the statements that it has to pass over."""
    passed_over: list[str] = []
    compiler = import_module("sqlalchemy.dialects.sqlite.base").SQLiteDDLCompiler
    compiler.get_column_specification = lambda self, column, **_: (
        f"{self.preparer.format_column(column)} TEXT"
    )
    compiler.create_table_constraints = lambda *arguments, **options: ""
    operations = import_module("alembic.ddl.sqlite").SQLiteImpl
    for name in ("add_constraint", "drop_constraint", "create_index", "drop_index"):
        setattr(operations, name, lambda *arguments, **options: None)
    operations.requires_recreate_in_batch = lambda *arguments: False
    execute = operations._exec

    def execute_if_possible(self: Any, construct: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return execute(self, construct, *arguments, **options)
        except Exception as error:
            statement = str(getattr(error, "statement", None) or "")
            is_written_out = isinstance(construct, str) or hasattr(construct, "text")
            if not is_written_out and not passed_over and _ALTERS_COLUMNS.match(statement):
                raise
            if re.search(r"(?i)\b(CREATE|DROP) TABLE\b|\b(ADD|DROP|RENAME) (COLUMN|TO)\b", statement):
                passed_over.append(statement)
            return None

    operations._exec = execute_if_possible
    return passed_over


def _upgrade(answer: Answer, config: Any, directory: Any, options: dict[str, Any]) -> Any:
    """Apply every migration, and return the context that did. None if one failed."""
    context, applied = import_module("alembic.context"), []

    def run_env(self: object) -> None:
        context.configure(**options)
        context.run_migrations()
        applied.append(context.get_context())

    type(directory).run_env = run_env
    try:
        import_module("alembic.command").upgrade(config, "heads")
    except Exception as error:
        scripts = {os.path.realpath(each.path): each for each in directory.walk_revisions()}
        failed = next(
            (scripts[file] for file in map(os.path.realpath, files_of(error)) if file in scripts), None
        )
        if not failed:
            raise
        answer.add_failure(f"revision {failed.revision}", failed.path, getattr(error, "orig", None) or error)
    return applied[0] if applied else None


def _add_difference(answer: Answer, difference: tuple[Any, ...], passed_over: list[str]) -> None:
    kind = difference[0]
    if kind.endswith("_column") or kind.startswith("modify_"):
        table, name = difference[2], getattr(difference[3], "name", difference[3])
        subject = f"{table}.{name}"
    else:
        subject = name = str(difference[1].name or "")
    if not answer.is_sqlite and (
        kind not in _TABLES_AND_COLUMNS or any(name in each for each in passed_over)
    ):
        return
    # A column that the models have dropped stops inserts only if it demands a value.
    is_demanding = kind == "remove_column" and not difference[3].nullable and not difference[3].server_default
    level = "error" if kind in _BREAKS_QUERIES or is_demanding else "note" if "remove" in kind else "warning"
    answer.add(MISSING, f"{kind.replace('_', ' ')} {subject}", [], name, level)
