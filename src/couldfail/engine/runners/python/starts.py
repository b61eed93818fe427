"""Chooses what to start of a Python project: modules, commands, an app's factory, and tests on its oldest Python."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath

from couldfail.change.roles import Role
from couldfail.engine.runners.python.declared import Declared
from couldfail.engine.runners.python.modules import Modules
from couldfail.engine.runners.python.runner import PythonRunner
from couldfail.engine.runners.python.starter import PythonStarter
from couldfail.engine.runners.starts import Occasion, Start, Starter, is_script
from couldfail.languages.python.scripts import works_on_import

MOST_STARTS = 40
_OTHER_PLATFORM = re.compile(
    r"(?i)(^|[/_])(win(32|dows)?|nt|darwin|mac(os)?|osx|android|ios|pypy|emscripten)[/_.]"
)
_PARSES_ARGUMENTS = re.compile(r"\b(argparse|optparse|click|typer|docopt|cyclopts)\b")
_DEFINES_OPTIONS = re.compile(r"\badd_(argument|parser|option|subparsers)\(")
_FACTORY = re.compile(
    r"(?m)^def ((?:create|make|build|get)_app(?:lication)?)\((?:\s*\w+[^=,)]*=[^,)]*,?)*\s*\)"
)


def starters(runner: PythonRunner, occasion: Occasion) -> Iterator[Starter]:
    project = _Project(runner, runner.python.executable)
    if starts := [*project.imports(occasion.modules), *project.entry_points(occasion)]:
        yield PythonStarter(runner, project.modules, starts[:MOST_STARTS], project.variables)
    if runner.change.edits and (older := project.declared.older_python(runner.python)):
        version, python = older
        project = _Project(runner, python, f" on Python {version}")
        if starts := [*project.imports(list(runner.change.edits)), *map(project.test, occasion.new_tests)]:
            yield PythonStarter(runner, project.modules, starts[:MOST_STARTS], project.variables, python)


class _Project:
    def __init__(self, runner: PythonRunner, python: str, where: str = "") -> None:
        self.change, self.folder, self.where = runner.change, runner.folder, where
        self.declared = Declared(self.change, self.folder)
        settings = self.declared.django_settings
        self.variables = {"DJANGO_SETTINGS_MODULE": settings} if settings else {}
        is_inside = Path(python).is_relative_to(self.change.root)
        self.python = str(Path(python).relative_to(self.change.root)) if is_inside else python

    @cached_property
    def modules(self) -> Modules:
        return Modules(self.change)

    def _text(self, path: str) -> str:
        return (self.change.read("new", path) or b"").decode(errors="replace")

    def _start(self, path: str, what: str, shown: list[str], *order: str) -> Start:
        root = self.modules.root_of(path)
        prefix = f"PYTHONPATH={shlex.quote(root)} " if root else ""
        prefix += "".join(f"{name}={value} " for name, value in self.variables.items())
        return Start(path, what + self.where, prefix + shlex.join([self.python, *shown]), (root, *order))

    def _name(self, path: str) -> str | None:
        return self.modules.name_of(path, self.modules.root_of(path))

    def imports(self, paths: Iterable[str]) -> Iterator[Start]:
        for path in paths:
            if not path.endswith(".py") or path.endswith("__main__.py") or _OTHER_PLATFORM.search(path):
                continue
            if is_script(self.change, path) or works_on_import(self.change.read("new", path) or b""):
                continue
            if name := self._name(path):
                yield self._start(path, f"importing {name}", ["-c", f"import {name}"], "import", name)

    def test(self, test: str) -> Start:
        start = self._start(test.partition("::")[0], test, ["-m", "pytest", test], "test", test)
        return start._replace(order=(min(self.modules.roots - {""}, default=""), *start.order[1:]))

    def entry_points(self, occasion: Occasion) -> Iterator[Start]:
        """All of them when something loads differently or an option is edited, and else those in changed files."""
        edits = self.change.edits
        statements = (statement.code for each in edits.values() for statement in each.statements)
        is_any = bool(occasion.modules) or any(map(_DEFINES_OPTIONS.search, statements))
        starts = [*self._commands(), *self._factories(is_any), *(self._programs() if is_any else ())]
        starts += self._django_apps() if is_any else ()
        return (start for start in starts if is_any or start.path in edits)

    def _commands(self) -> Iterator[Start]:
        for name, target in self.declared.commands.items():
            module, _, function = target.partition(":")
            if not (path := self.modules.path_of(module)):
                continue
            load = f"from {module} import {function.partition('.')[0]}"
            if _PARSES_ARGUMENTS.search(self._text(path)):
                shown = ["-c", f"{load}; {function}()", "--help"]
                yield self._start(path, f"`{name} --help`", shown, "call", target, "--help")
            else:  # it might take no notice of `--help`, and do its work
                yield self._start(path, f"loading the command `{name}`", ["-c", load], "find", target)

    def _factories(self, is_any: bool) -> Iterator[Start]:
        paths = (
            self.change.files_containing(["_app(", "_application("], "*.py") if is_any else self.change.edits
        )
        for path in paths:
            found = _FACTORY.search(self._text(path)) if self._is_own(path) else None
            if found and (name := self._name(path)) and not works_on_import(self._text(path).encode()):
                shown = ["-c", f"from {name} import {found[1]}; {found[1]}()"]
                yield self._start(path, f"{name}.{found[1]}()", shown, "call", f"{name}:{found[1]}")

    def _programs(self) -> Iterator[Start]:
        """Packages that run with `-m`, and Django's own check, which loads every app and route."""
        for path in self.change.paths("new"):
            file = PurePosixPath(path)
            if file.name not in ("__main__.py", "manage.py") or not self._is_own(path):
                continue
            if file.name == "manage.py" and "django" in self._text(path):
                start = self._start(path, "`manage.py check`", [path, "check"])
                yield start._replace(
                    order=(posixpath.dirname(path), "module", "manage", "check", "--traceback")
                )
            elif _PARSES_ARGUMENTS.search(self._text(path)) and (name := self._name(path)):
                name = name.removesuffix(".__main__")
                yield self._start(
                    path, f"`python -m {name} --help`", ["-m", name, "--help"], "module", name, "--help"
                )

    def _django_apps(self) -> Iterator[Start]:
        """Load the models and the middleware, as a server does. `manage.py check` leaves out the latter."""
        if path := self.modules.path_of(self.declared.django_settings or ""):
            module, function = "django.core.wsgi", "get_wsgi_application"
            shown = ["-c", f"from {module} import {function}; {function}()"]
            yield self._start(path, "Django's application", shown, "call", f"{module}:{function}")

    def _is_own(self, path: str) -> bool:
        is_inside = path.startswith(posixpath.join(self.folder, ""))
        return is_inside and self.change.role(path) is Role.SOURCE and not is_script(self.change, path)
