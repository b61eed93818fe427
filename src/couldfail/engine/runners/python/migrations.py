"""Finds the Django and Alembic migrations that a change concerns. The probe examines them."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from functools import partial

import msgspec

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.change.versions import ChangedFile
from couldfail.core.model import Side
from couldfail.core.text import decode_leniently
from couldfail.core.words import tail
from couldfail.engine.runners.migrations import MigrationTool, RunCommand, Schema
from couldfail.engine.runners.python.shadow import PROBE
from couldfail.probe.schema import MARK

_MODELS = re.compile(r"django\.db|\bmodels\.|sqlalchemy|sqlmodel|\bdb\.(Model|Column)|alembic")
_SETTINGS_MODULE = re.compile(r"""DJANGO_SETTINGS_MODULE["']?\]?\s*[=,]\s*["']?([\w.]+)""")


def tools(change: Change) -> Iterator[MigrationTool]:
    edited = [file.path for file in change.with_role(Role.SOURCE) if _may_alter_the_schema(change, file)]
    if edited:
        yield from _django(change, edited)
        yield from _alembic(change, edited)


def _may_alter_the_schema(change: Change, file: ChangedFile) -> bool:
    """Whether it is a migration, or has models and an edit outside their methods."""
    if not file.path.endswith(".py") or not any(_MODELS.search(each.text) for each in file.versions):
        return False
    if re.search(r"(^|/)(migrations|versions)/", file.path):
        return True
    old, new = (
        [each.key for each in outline.statements if not each.function] if outline else None
        for outline in (file.outline("old"), file.outline("new"))
    )
    return old != new


def _holding(change: Change, name: str, edited: list[str]) -> list[str]:
    """The folders with a file of this name that lie above an edit."""
    folders = (posixpath.dirname(path) for path in change.paths("new") if posixpath.basename(path) == name)
    return [
        folder for folder in folders if any(path.startswith(posixpath.join(folder, "")) for path in edited)
    ]


def _django(change: Change, edited: list[str]) -> Iterator[MigrationTool]:
    packages = [path for path in change.paths("new") if path.endswith("/migrations/__init__.py")]
    if not packages or not change.files_containing(["django.db"], "*/migrations/*.py"):
        return
    folders, settings = _holding(change, "manage.py", edited), ""
    for path in () if folders else change.files_containing(["DJANGO_SETTINGS_MODULE"]):
        if found := _SETTINGS_MODULE.search(decode_leniently(change.read("new", path) or b"")):
            folders, settings = [""], found[1]
    for folder in folders:
        home = posixpath.join(folder, "manage.py") if not settings else packages[0]
        yield MigrationTool("Django", home, partial(_examine, ["django", folder, settings]), "makemigrations")


def _alembic(change: Change, edited: list[str]) -> Iterator[MigrationTool]:
    paths = change.paths("new")
    settings = [path for path in paths if posixpath.basename(path) == "alembic.ini"]
    for env in (path for path in paths if path.endswith("/env.py") and change.role(path) is Role.SOURCE):
        if b"alembic" not in (change.read("new", env) or b""):
            continue
        scripts = posixpath.dirname(env)
        above = (path for path in settings if env.startswith(path.removesuffix("alembic.ini")))
        file = max(above, key=len, default="")
        # Flask-Migrate keeps the settings beside `env.py`, and is run from the folder above.
        folder = posixpath.dirname(file if file and posixpath.dirname(file) != scripts else scripts)
        if any(path.startswith(posixpath.join(folder, "")) for path in edited) or len(settings) <= 1:
            places = [each and posixpath.relpath(each, folder or ".") for each in (file, scripts)]
            examine = partial(_examine, ["alembic", folder, *places])
            yield MigrationTool("Alembic", env, examine, "alembic revision --autogenerate")


def _examine(arguments: list[str], side: Side, run: RunCommand) -> Schema:
    output = run(shlex.join(["python", "-c", f"from {PROBE} import schema; schema.main()", *arguments]))
    if MARK not in output:
        return Schema(gap=tail(output, 2) or "it gave no answer")
    return msgspec.json.decode(output.rpartition(MARK)[2].partition("\n")[0], type=Schema)
