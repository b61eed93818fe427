"""Tells whether a Makefile target or a script runs tests, and whether it does more than that."""

import re
from collections.abc import Callable, Sequence

from couldfail.languages import shell
from couldfail.languages.makefile import NAMES, Makefile

TEST_TARGETS = ("test", "tests", "check")
TEST_SCRIPT = re.compile(r"(scripts?/|bin/)?(run[-_]?)?tests?(\.sh)?")

_RUNNERS = ("pytest", "unittest", "manage.py test", "python")
_TRANSPARENT = ("python", "pytest", "py.test", "coverage", "cd", "set", "export", "echo", "true", "exit")
# A detected command is one that nobody asked us to run, so it must do nothing but test. This is
# matched against the text and not the parsed commands, since a doubt should rule a wrapper out.
DOES_MORE = re.compile(
    r"\b(docker|podman|compose|kubectl|ssh|sudo|curl|wget|install|sync|tox|nox|hatch|conda|watch|ptw|migrate"
    r"|dropdb|createdb|psql|deploy|publish|upload|xdg-open|open)\b|-m venv|virtualenv"
)


class WrapperScan:
    """What a Makefile target, a script or a command turns out to do, with all that it calls."""

    def __init__(self, read: Callable[[str], str], runners: tuple[str, ...] = _RUNNERS) -> None:
        self._runners = runners
        self.exists = False
        self.runs_tests = False
        self.does_more = False
        self.programs: set[str] = set()  # those that it starts, other than Python and make
        self._read = read
        self._seen: set[str] = set()

    def target(self, name: str) -> "WrapperScan":
        path = next((path for path in NAMES if self._read(path)), None)
        if path and self._is_new(f"make {name}"):
            makefile = Makefile(path, self._read)
            if rule := makefile.rules.get(name):
                self._look_at(makefile.mentioned(name))
                for need in rule.needs:
                    self.target(need)
                for recipe in makefile.recipes(name):
                    self._follow(recipe.text)
        return self

    def script(self, path: str) -> "WrapperScan":
        if self._is_new(path) and (text := self._read(path)):
            self._look_at(text)
            self._follow(text)
        return self

    def command(self, text: str) -> "WrapperScan":
        self._follow(text)
        return self

    def _is_new(self, name: str) -> bool:
        is_new = name not in self._seen
        self._seen.add(name)
        return is_new

    def _look_at(self, text: str) -> None:
        self.exists = True
        self.does_more |= bool(DOES_MORE.search(re.sub(r"(?m)(^|\s)#.*", "", text)))

    def _is_transparent(self, argv: Sequence[str], task: shell.Task | None) -> bool:
        """Whether a command reads nothing but what the probe or this class can see."""
        if task and task.runner == "script":
            return all(self._read(path.removeprefix("./")) for path in task.names)
        if task and task.runner == "make":
            return bool(task.names) and not any(word.startswith(("-C", "-f", "--")) for word in argv)
        return shell.program(argv[0]) in _TRANSPARENT

    def _follow(self, text: str) -> None:
        names_test_files = re.search(r"test\S*\.py", text)
        for command in shell.parse(text).commands:
            argv = shell.unwrap(command.argv)
            if argv and argv[0].startswith("$") and shell.program(argv[0]) != "python":
                argv = shell.unwrap(argv[1:])  # a launcher that we cannot see
            tool, task = shell.tool(argv), shell.task(argv)
            # A loop, or `find`, may hand test files to the interpreter one by one.
            is_fed = names_test_files and any(shell.program(word) == "python" for word in argv)
            self.runs_tests |= bool(
                (tool and tool.name in self._runners) or (is_fed and "python" in self._runners)
            )
            if argv and not self._is_transparent(argv, task):
                self.programs.add(shell.program(argv[0]))
            self._follow_calls(command.argv, task)

    def _follow_calls(self, argv: Sequence[str], task: shell.Task | None) -> None:
        for name in task.names if task and task.runner == "make" else ():
            self.target(name)
        scripts = [word for word in argv if word.endswith(".sh")]
        for path in [*scripts, *(task.names if task and task.runner == "script" else ())]:
            self.script(re.sub(r"^(\./|\$.*?/)", "", path))
