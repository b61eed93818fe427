"""Asks a migration tool whether its migrations apply to an empty database, and match the models.

The database is always SQLite in memory. The lab also runs this with no way to any other.
"""

from __future__ import annotations

import json
import os
import re
import sys
import traceback
from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MARK = "couldfail-schema "
MISSING, CONFLICT, FAILS = "missing", "conflict", "fails"

# SQLite's complaints that every database would have.
OF_ANY_DATABASE = re.compile(
    r"duplicate column name|already exists|no such (table|column): (main\.)?(?!pg_|\w+\.)"
)


class Answer:
    def __init__(self) -> None:
        self.faults: list[dict[str, Any]] = []
        self.gap = ""  # what could not be tried, and why
        self.is_sqlite = False  # the project's own database is SQLite too

    def add(self, kind: str, detail: str, files: list[str], name: str = "", level: str = "error") -> None:
        """`name` is that of the field or the table, by which to find the file that declares it."""
        self.faults.append({"kind": kind, "detail": detail, "files": files, "name": name, "level": level})

    def add_failure(self, migration: str, file: str, error: BaseException) -> None:
        """A migration raised. On a stand-in for another database, the stand-in may be why."""
        detail = f"{migration}: {described(error)}"
        if self.is_sqlite or isinstance(error, (NameError, SyntaxError)):
            self.add(FAILS, detail, [file])
        elif OF_ANY_DATABASE.search(str(error)) or isinstance(error, LookupError):
            self.add(FAILS, detail, [file], level="warning")
        else:
            self.gap = f"SQLite cannot stand in for the project's database in {detail}"


def described(error: BaseException) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"[:300]


def files_of(error: BaseException) -> list[str]:
    """The files that an error passed through, the innermost first."""
    return [frame.filename for frame in reversed(traceback.extract_tb(error.__traceback__))]


def file_of(thing: object) -> str:
    return getattr(sys.modules.get(thing.__module__), "__file__", None) or ""


def main() -> None:
    """The arguments are the tool, the folder to work in, and the tool's own."""
    tool, folder, *arguments = sys.argv[1:]
    top, answer = os.getcwd(), Answer()
    os.chdir(folder or ".")
    sys.path.insert(0, os.getcwd())
    try:
        import_module(f"{__package__}.schema_{tool}").examine(answer, *arguments)
    except (Exception, SystemExit) as error:
        answer.gap = described(error)
    for fault in answer.faults:
        fault["files"] = [os.path.relpath(file, top) for file in fault["files"] if file][:20]
    print(f"\n{MARK}{json.dumps({'faults': answer.faults[:20], 'gap': answer.gap})}", flush=True)
    os._exit(0)  # the application may have started threads
