"""Follows each job, target and script down to the tests, linters and type checkers that it runs."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import pairwise

from couldfail.change.files import Change
from couldfail.change.tooling import readers
from couldfail.change.tooling.units import HOOK_EXCLUDE, Mask, Piece, Unit, within
from couldfail.core import limits, screening
from couldfail.core.errors import PastLimit
from couldfail.core.model import Location, Side
from couldfail.core.text import decode_leniently
from couldfail.languages import makefile, shell
from couldfail.languages.shell import Task, Tool

_HOMES = {
    "make": makefile.NAMES,
    "npm": ("package.json",),
    "just": ("justfile", "Justfile", ".justfile"),
    "tox": ("tox.ini", "setup.cfg", "pyproject.toml", "tox.toml"),
    "pre-commit": (".pre-commit-config.yaml",),
}
_FOLDER_FLAGS = ("-C", "--directory", "--prefix", "--cwd", "--dir")


@dataclass(frozen=True)
class GateStep:
    """One run of a test runner, linter, type checker or coverage check by a job, target or script."""

    tool: Tool
    folder: str
    route: tuple[Location, ...] = field(compare=False)  # the calls that lead to it, then its own line
    mask: Mask | None = field(compare=False)
    is_opaque: bool = False  # it is named like a gate, and we cannot see what it runs

    @property
    def shown(self) -> str:
        args = (arg for arg in self.tool.args if "$" not in arg and not arg.startswith(HOOK_EXCLUDE))
        return f"`{' '.join((self.tool.name, *args))}`"


@dataclass
class EntryPoint:
    """A CI job, target or script that someone can start, with every step that it leads to."""

    unit: Unit
    is_ci: bool
    steps: list[GateStep]

    @property
    def live(self) -> list[GateStep]:
        """The steps whose failure counts."""
        return [step for step in self.steps if not step.mask]


class Gates:
    """The commands that test and lint the project, on one side of a change."""

    def __init__(self, change: Change, side: Side) -> None:
        self.change = change
        self.side: Side = side
        self.paths = change.paths(side)
        self._texts: dict[str, str] = {}
        self._units: dict[object, dict[str, Unit]] = {}
        self._steps: dict[object, list[GateStep]] = {}
        self._depth = 0  # of the units that are being followed

    def text(self, path: str) -> str:
        if path not in self._texts:
            data = self.change.read(self.side, path) or b""
            with screening.naming(path):
                screening.text(data)
            self._texts[path] = decode_leniently(data).replace("\r\n", "\n")
        return self._texts[path]

    @cached_property
    def entries(self) -> dict[tuple[str, str], EntryPoint]:
        """CI's jobs, and the units of the files that are changed or at the top, by path and name."""
        near = (p for p in self.paths if "/" not in p or p.startswith(".git") or self.change.file(p))
        entries = {}
        for path in near:
            reader = readers.reader_of(path)
            if not reader or path.endswith((".mk", "action.yml", "action.yaml")):
                continue
            for name, unit in self.units(reader, path, ()).items():
                entries[path, name] = EntryPoint(unit, readers.is_ci(path), self.steps(unit, ""))
        return entries

    def units(self, reader: str, path: str, args: tuple[str, ...]) -> dict[str, Unit]:
        key = reader, path, args
        if key not in self._units:
            with screening.naming(path):
                self._units[key] = readers.units(reader, path, self.text, args) if path in self.paths else {}
        return self._units[key]

    def steps(self, unit: Unit, folder: str) -> list[GateStep]:
        """The steps that a unit leads to.

        `folder` is the caller's working folder, which a script file keeps.
        """
        key = id(unit), folder
        if key not in self._steps:
            self._steps[key] = []  # for a unit that calls itself
            if self._depth > limits.NESTING and unit.pieces:
                raise PastLimit(screening.TOO_DEEP, unit.pieces[0].path)
            self._depth += 1
            found = (
                step for piece in unit.pieces for step in self._of_piece(piece, within(folder, piece.folder))
            )
            self._steps[key] = list({(step, step.mask): step for step in found}.values())
            self._depth -= 1
        return self._steps[key]

    def _of_piece(self, piece: Piece, folder: str) -> Iterator[GateStep]:
        if isinstance(piece.work, Task):
            yield from _through(
                self._called(piece.work, folder), Location(piece.path, piece.line), piece.mask
            )
            return
        script = shell.parse(piece.work, piece.options, line=piece.line, variables=piece.variables)
        if script.excess:
            raise PastLimit(script.excess, piece.path)
        start = folder
        for command in script.commands:
            if command.argv[:1] == ("cd",) and command.argv[1:]:
                # Scripts mostly go to the top by a computed path.
                folder = start if "$" in command.argv[-1] else within(folder, command.argv[-1])
            if steps := self._of_command(command, folder, {**piece.variables, **command.env}):
                mask = piece.mask or _mask(script, command, piece.path)
                yield from _through(steps, Location(piece.path, max(command.line, 1)), mask)

    def _of_command(self, command: shell.Command, folder: str, env: dict[str, str]) -> list[GateStep]:
        task, tool = shell.task(command.argv), shell.tool(command.argv)
        if task and (not tool or self._resolve(task, folder)):
            return self._called(task, folder)
        if not tool:
            return []
        more = env.get("PYTEST_ADDOPTS", "").split() if tool.name == "pytest" else []
        return [GateStep(tool._replace(args=(*tool.args, *more)), folder, (), None)]

    def _called(self, task: Task, folder: str) -> list[GateStep]:
        if units := self._resolve(task, folder):
            inherited = folder if task.runner == "script" else ""
            return [step for unit in units for step in self.steps(unit, inherited)]
        name = " ".join(task.names)
        is_unknown = task.runner in ("tox", "nox", "include") or "$" in name or "/workflows/" in name
        kind = shell.kind_of_name(name.replace("checkout", "")) or ("test" if is_unknown else None)
        return (
            [GateStep(Tool(task.runner, kind, task.names), folder, (), None, is_opaque=True)] if kind else []
        )

    def _resolve(self, task: Task, folder: str) -> list[Unit]:
        if task.runner in ("script", "action", "include"):
            return self._file_units(task, folder)
        given = dict(pairwise(task.args))
        folder = within(folder, next((given[flag] for flag in _FOLDER_FLAGS if flag in given), ""))
        for name in [given["-f"]] if task.runner == "make" and "-f" in given else _HOMES.get(task.runner, ()):
            reader = task.runner.replace("-", "")
            passed = task.args if reader != "make" else tuple(a for a in task.args if "=" in a or a == "-i")
            if units := self.units(reader, within(folder, name), passed):
                return [units[key] for wanted in task.names or [""] for key in _keys(task, wanted, units)]
        return []

    def _file_units(self, task: Task, folder: str) -> list[Unit]:
        name = task.names[0]
        if task.runner == "script":
            path = within(folder, name)
            path = path if path in self.paths else name.partition("/")[2] if name.startswith("$") else path
            return list(self.units("script", path, task.args).values())
        if task.runner == "include":
            return list(self.units("gitlab", name, ()).values())
        paths = [within("", name + ending) for ending in ("", "/action.yml", "/action.yaml")]
        return [unit for path in paths for unit in self.units("github", path, ("called",)).values()]


def _keys(task: Task, wanted: str, units: dict[str, Unit]) -> list[str]:
    """The units that a name may mean. A variable stands for any."""
    if wanted in units and (wanted or task.runner != "tox" or not {"-f", "-m"}.intersection(task.args)):
        return [wanted]
    if task.runner == "tox":
        factor = dict(pairwise(task.args)).get("-f", "$")
        if not wanted and (named := [name for name in units if factor in name.split("-")]):
            return named
        return ["*" if "$" in wanted or not wanted else "py"]
    pattern = wanted.partition("$")[0] + "*" if "$" in wanted else wanted
    return [name for name in units if fnmatchcase(name, pattern)]


def _through(steps: list[GateStep], call: Location, mask: Mask | None) -> list[GateStep]:
    return [replace(step, route=(call, *step.route), mask=step.mask or mask) for step in steps]


def _mask(script: shell.Script, command: shell.Command, path: str) -> Mask | None:
    fate, line = script.fate(command), max(command.line, 1)
    if fate.outcome in ("masked", "never_runs"):
        return Mask(fate.reason, path, line, fate.certain, fate.outcome == "never_runs")
    for flag in (
        "--exit-zero",
        "--issues-exit-code=0",
        "--suppress-tests-failed-exit-code",
        "-Dmaven.test.failure.ignore=true",
    ):
        if flag in command.argv:
            return Mask(f"`{flag}` discards its status", path, line)
    return None
