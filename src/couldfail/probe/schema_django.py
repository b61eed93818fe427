"""What `makemigrations --check` and `migrate` would say, with every database replaced by an empty one."""

from __future__ import annotations

import os
import runpy
import sys
from importlib import import_module

from .schema import CONFLICT, MISSING, Answer, described, file_of, files_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ONLY_STATE = ("AlterModelOptions", "AlterModelManagers", "AlterModelTableComment", "AlterConstraint")
_NOT_IN_THE_DATABASE = {
    *("blank", "choices", "default", "editable", "error_messages", "help_text", "limit_choices_to"),
    *(
        "on_delete",
        "related_name",
        "related_query_name",
        "validators",
        "verbose_name",
        "upload_to",
        "storage",
    ),
    *("auto_now", "auto_now_add", "serialize", "auto_created"),
}


def examine(answer: Answer, settings_module: str) -> None:
    _set_up(answer, settings_module)
    connection = import_module("django.db").connection
    try:
        executor = import_module("django.db.migrations.executor").MigrationExecutor(connection)
        executor.loader.graph.ensure_not_cyclic()
        state = executor.loader.project_state()
    except Exception as error:
        origin = getattr(error, "origin", None)
        answer.add(CONFLICT, described(error), [file_of(origin)] if origin else files_of(error))
        return
    graph = executor.loader.graph
    if conflicts := executor.loader.detect_conflicts():
        for app, names in conflicts.items():
            detail = f"{app} has more than one latest migration: {', '.join(sorted(names))}"
            answer.add(CONFLICT, detail, [file_of(graph.nodes[app, name]) for name in names])
        return
    _compare_with_models(answer, graph, state)
    _apply(answer, executor)


def _set_up(answer: Answer, settings_module: str) -> None:
    """Load the settings that `manage.py` chooses, or else those of the tests."""
    management = import_module("django.core.management")
    if os.path.exists("manage.py"):
        vars(management).update(execute_from_command_line=lambda *arguments: None)
        sys.argv = ["manage.py", "makemigrations"]
        runpy.run_path("manage.py", run_name="__main__")
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", settings_module)
    databases = import_module("django.conf").settings.DATABASES
    answer.is_sqlite = all(each.get("ENGINE", "").endswith(".sqlite3") for each in databases.values())
    for each in databases.values():
        each.update(ENGINE="django.db.backends.sqlite3", NAME=":memory:", OPTIONS={})
    import_module("django").setup()


def _compare_with_models(answer: Answer, graph: Any, state: Any) -> None:
    apps = import_module("django.apps").apps
    wanted = import_module("django.db.migrations.state").ProjectState.from_apps(apps)
    detector = import_module("django.db.migrations.autodetector").MigrationAutodetector(state, wanted)
    for app, migrations in detector.changes(graph=graph).items():
        for operation in (each for migration in migrations for each in migration.operations):
            model = getattr(operation, "model_name", None) or getattr(operation, "name", "")
            found = apps.all_models[app].get(model.lower())
            level = "error" if _alters_the_database(operation, (app, model.lower()), state, found) else "note"
            files = [file_of(found)] if found else []
            answer.add(
                MISSING, f"{app}: {operation.describe()}", files, getattr(operation, "name", ""), level
            )


def _alters_the_database(operation: Any, key: tuple[str, str], state: Any, model: Any) -> bool:
    kind = type(operation).__name__
    if kind in _ONLY_STATE or (model and (model._meta.proxy or not model._meta.managed)):
        return False
    if kind != "AlterField":
        return True
    old, new = (
        (path, {name: value for name, value in options.items() if name not in _NOT_IN_THE_DATABASE})
        for field in (state.models[key].fields[operation.name], operation.field)
        for _, path, _, options in [field.deconstruct()]
    )
    return old != new


def _apply(answer: Answer, executor: Any) -> None:
    started: list[Any] = []
    executor.progress_callback = lambda action, migration=None, fake=False: started.append(migration)
    try:
        executor.migrate(executor.loader.graph.leaf_nodes())
    except Exception as error:
        if not started or not started[-1]:
            raise
        answer.add_failure(str(started[-1]), file_of(started[-1]), error)
