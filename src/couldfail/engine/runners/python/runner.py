"""Runs pytest and unittest, directly or behind any command, and reads them through the probe."""

import ast
import hashlib
import os
import re
import shlex
import sys
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

import ty

from couldfail.change import settings
from couldfail.change.roles import Role
from couldfail.core.errors import UserError
from couldfail.core.model import Environment, Side
from couldfail.engine.runners.base import Run, RunnerSetup, SuiteCommand
from couldfail.engine.runners.launcher import container_prefix
from couldfail.engine.runners.python import bytecode, detect, environments, interpreter, shadow
from couldfail.engine.runners.python.declared import Declared
from couldfail.engine.runners.python.executor import PythonExecutor
from couldfail.engine.runners.python.layout import importable
from couldfail.engine.runners.python.project import Project
from couldfail.engine.runners.scratch_copy import ScratchCopy
from couldfail.engine.runners.wrappers import WrapperScan
from couldfail.languages import project_parsers
from couldfail.system import traits
from couldfail.system.janitor import at_exit

MOST_EDITABLE_FILES = 20_000
_ALWAYS_READ = re.compile(r"(^|/)(conftest\.py|\.?pytest\.(ini|toml))$")
_SHARED_FILES = re.compile(r"(^|/)(pyproject\.toml|setup\.cfg|tox\.ini)$")
_WRAPPERS = re.compile(r"(?i)(makefile|justfile|\.mk|\.sh|\.bash|noxfile\.py|tox\.toml|tests?\.py|/\w+)$")


class PythonRunner:
    expects = "starting pytest or unittest"
    runs_whole_files = is_compiled = False

    def __init__(self, setup: RunnerSetup) -> None:
        self.change = setup.change
        self.config = setup.config
        self.scratch = setup.scratch
        self._python = setup.python
        self._command = setup.command
        self._choice = 0
        self._suite = Run()
        self.folder = setup.folder
        self._changed = setup.change.files if setup.is_changed else []
        if setup.is_changed:
            project_parsers.register("python", self._parse)
        for file in self._changed:
            file.reread()

    def _parse(self, data: bytes) -> ast.Module | None:
        newer = self.python.version[:2] > sys.version_info[:2]
        return self.python.parse(data) if newer else None

    @cached_property
    def python(self) -> interpreter.Interpreter:
        root = self.change.root
        if self.config.container:
            return interpreter.in_container(
                self._container, self._python or self.config.python or "python", root
            )
        named = None
        if self._python:
            named = self._python, "--python"
        elif configured := self.config.python:
            named = (
                str(root / Path(configured).expanduser()) if "/" in configured else configured,
                "the configuration",
            )
        elif self._command and (inside := re.match(r"(\S+/bin)/(python[\d.]*|pytest)\b", self._command.text)):
            program = root / self._command.folder / inside[1] / "python"
            named = (str(program), "the test command") if program.exists() else None
        nearby = sorted({"", *(path.rpartition("/")[0] for path in self._manifests)}, reverse=True)
        checkouts = filter(None, [root, self.change.repository.main_checkout])
        return interpreter.find(named, [checkout / folder for checkout in checkouts for folder in nearby])

    @property
    def _manifests(self) -> list[str]:
        """The manifests above the package or a changed file. It must not ask for roles, which may need the interpreter."""
        changed = [f"{self.folder}/", *(file.path for file in self._changed)]
        found = (path for path in self.change.paths("new") if path.rpartition("/")[2] in detect.MANIFESTS)
        return [path for path in found if any(c.startswith(path.rpartition("/")[0] + "/") for c in changed)]

    @cached_property
    def project(self) -> Project:
        shadow.copy_probe(self.scratch)
        can_fork = self.config.fork if self.config.fork is not None else traits.CAN_FORK
        can_fork &= not self.config.container  # its processes are out of our reach
        packages = importable(self.change)
        may_last = self.config.cache and not self.config.container
        compiled = (may_last and bytecode.lasting_folder(self.change.root)) or self.scratch / "bytecode"
        compiled.mkdir(exist_ok=True)
        project = Project(
            self.change,
            self.scratch,
            self.config,
            self.python,
            packages,
            can_fork,
            self.command,
            compiled,
            self.change.repository.main_checkout,
        )
        project.databases.mkdir()
        script = self.scratch / shadow.PROBE / "sql.py"
        drop = shlex.join(
            [self.python.executable, "-B", str(script), str(project.databases), project.database_prefix]
        )
        at_exit(
            self.scratch,
            "databases",
            f"cd {shlex.quote(str(self.change.root))} 2>/dev/null\n"
            f"test ! -e {shlex.quote(str(project.databases / 'lock'))} || {self._container} {drop}\n",
        )
        return project

    @property
    def _container(self) -> str:
        """A prefix for a command that needs the container's Python, and nothing of the project."""
        if not self.config.container:
            return ""
        empty = self.scratch / "empty"
        empty.mkdir(exist_ok=True)
        return container_prefix(self.config.container, empty, self.scratch)

    def _detected(self, side: Side) -> list[SuiteCommand]:
        before = self._detected("old") if side == "new" and self._edits_a_wrapper else []
        return detect.Detector(self.change, side, self.folder, self.python).commands(before)

    @property
    def _edits_a_wrapper(self) -> bool:
        return any(file.old and _WRAPPERS.search(file.path) for file in self.change.with_role(Role.CONFIG))

    @cached_property
    def _commands(self) -> list[SuiteCommand]:
        commands = [self._command] if self._command else self._detected("new")
        if not commands:
            raise self._no_pytest()
        return commands

    def _no_pytest(self) -> UserError:
        python, install = self.python, environments.install_command(self.change.root, self.folder)
        where = f" in {self.folder}" if self.folder else ""
        return UserError(
            "no-pytest",
            f"the tests need pytest, but {python.executable} ({python.reason}) does not have it; "
            f"install it with `{install}`{where}, or pass the project's interpreter with --python",
        )

    def command(self, side: Side) -> SuiteCommand:
        chosen = self._commands[self._choice]
        if side == "new" or self._command:
            return chosen
        # A wrapper that the change added or took away is part of the oracle too.
        old = self._detected("old")
        passed_over = self._commands[: self._choice]
        return next((command for command in old if command not in passed_over), chosen)

    def environment(self) -> Environment:
        python, command = self.python, self.command("new")
        where = f"cd {shlex.quote(command.folder)} && " if command.folder else ""
        return Environment(
            python.executable, python.reason, where + command.text, command.reason, "python", command.folder
        )

    def toolchain_key(self) -> str:
        python = self.python
        folders = [Path(folder) for folder in python.site_folders]
        # Reinstalling a package renews its metadata. One that is installed editable can change without that.
        files = [
            info for folder in folders for pattern in ("*.*-info", "*.py") for info in folder.glob(pattern)
        ]
        lines = (
            line
            for folder in folders
            for file in folder.glob("*.pth")
            for line in file.read_text(errors="replace").splitlines()
        )
        finders = (
            file.read_text(errors="replace") for folder in folders for file in folder.glob("__editable__*.py")
        )
        places = {
            *lines,
            *(path for text in finders for path in re.findall(r"'(/[^']+)'", text)),
            *os.environ.get("PYTHONPATH", "").split(os.pathsep),
        }
        for place in (
            Path(each)
            for each in places
            if each.startswith("/") and not Path(each).is_relative_to(self.change.root)
        ):
            files += islice(place.rglob("*.py"), MOST_EDITABLE_FILES) if place.is_dir() else ()
        packages = sorted((str(file), file.lstat().st_mtime_ns) for file in files)
        others = Declared(self.change, self.folder).older_python(python), os.stat(ty.__file__).st_mtime_ns
        return hashlib.sha256(repr((python.binary, python.version, packages, others)).encode()).hexdigest()

    def executor(self, workspace: ScratchCopy) -> PythonExecutor:
        return PythonExecutor(self.project, workspace)

    def accept_first_run(self, run: Run) -> bool:
        # Another command would hide that the change has made this one succeed without testing.
        is_silenced = run.status == 0 and not run.reached_runner and self._edits_a_wrapper
        if (
            not run.tests
            and not is_silenced
            and not run.deselected
            and self.command("new").may_be_replaced(run)
            and self._choice + 1 < len(self._commands)
        ):
            self._choice += 1
            self.project.launches.clear()
            return False
        if not run.reached_runner and re.search(
            r"No module named '?pytest|pytest: (command )?not found", run.output
        ):
            raise self._no_pytest()
        if not run.reached_runner and run.status in (126, 127) and self._command:
            raise UserError(
                "bad-test-command",
                f"the test command {self._command.text!r} did not start: {run.output.strip()[-200:]}",
            )
        if run.inputs and run.is_wrapped:
            command = self.command("new")
            files = detect.Detector(self.change, "new", command.folder, self.python)
            run.inputs.programs |= WrapperScan(files.text).command(command.text).programs
        self._suite = run
        self.project.launch_of = {test.id: test.launch for test in run.tests.values()}
        return True

    def reproduce(self, tests: Sequence[str]) -> str | None:
        project = self.project
        if (
            self._suite.is_wrapped
            or self.command("new").folder
            or project.runners[:1] != ["pytest"]
            or self.config.container
        ):
            return None
        is_bare = re.fullmatch(r"(\S*python[\d.]* -m )?pytest( -[qv]+)*", self.command("new").text)
        # Plain pytest would lose the command's options, the paths' start, or the time limit.
        if not is_bare or self.change.repository.start != project.root or self._suite.timed_out:
            return None
        python = Path(project.interpreter.executable)
        shown = python.relative_to(project.root) if python.is_relative_to(project.root) else python
        return shlex.join([str(shown), "-m", "pytest", *(f"./{t}" if t[0] in "-@" else t for t in tests)])

    def reads(self, path: str, old: bytes | None, new: bytes | None) -> bool:
        if _ALWAYS_READ.search(path):
            return True
        is_wrapped = self._suite.is_wrapped or self.command("old") != self.command("new")
        if _SHARED_FILES.search(path):
            changed = settings.changed_sections(path, old, new)
            wanted = ("pytest", "tox", "testenv") if is_wrapped else ("pytest",)
            return changed is None or any(name.startswith(wanted) for name in changed)
        if path.rpartition("/")[2] in self.command("new").text:
            return True
        return is_wrapped and not path.startswith(".github/") and bool(_WRAPPERS.search(path))
