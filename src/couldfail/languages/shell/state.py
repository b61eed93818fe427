"""What is known at one point of a script, and how a simple command changes it."""

from typing import NamedTuple

from couldfail.languages.shell import values
from couldfail.languages.shell.tools import Tool, recognise
from couldfail.languages.shell.tree import Command, Options

# Commands that cannot be a second opinion on a failure.
_PASSIVE = frozenset({
    ":", "true", "echo", "printf", "tee", "cat", "tail", "head", "sed", "sort", "uniq", "cut", "tr", "wc",
    "less", "ts", "rm", "mv", "cp", "mkdir", "touch", "ls", "cd", "popd", "pushd", "sleep", "date", "kill",
    "wait", "set", "export", "local", "declare", "readonly", "unset", "trap", "break", "continue", "[", "[[",
    "test", "((", "deactivate",
})  # fmt: skip


class State(NamedTuple):
    options: Options
    status: int = 0
    variables: tuple[tuple[str, str], ...] = ()
    jump: str = ""  # exit, return, break or continue, while it unwinds
    failed: bool = False  # the command in question has run
    lost: tuple[str, str] | None = None  # how its status was first dropped: a cause, and words for it
    doubt: bool = False  # since then, something ran that may judge its output
    handed_on: bool = False  # its status was stored, or another run of the tool took over
    job: int = 0  # the status of the last background job
    trap: Command | None = None

    def losing(self, cause: str, words: str) -> "State":
        return self._replace(lost=(cause, words)) if self.failed and not self.lost else self

    def assigning(self, new: dict[str, str]) -> "State":
        return self._replace(variables=tuple(sorted((dict(self.variables) | new).items())))

    @property
    def values(self) -> dict[str, str]:
        return {"PIPESTATUS[0]": str(self.status), **dict(self.variables), "?": str(self.status)}


def judged_again(node: Command, state: State, name: str, tool: Tool | None) -> State:
    """Note what a command that runs after the failure of `tool` may make of it."""
    is_stored = any(r.operator in (">", ">>") and not r.target.startswith("/dev/") for r in node.redirects)
    is_retry = "or" in node.context or "branch" in node.context
    again = recognise(node.argv) if is_retry and tool else None
    if (
        is_stored
        and name in ("echo", "printf")
        and ("$" in node.text or "GITHUB_" in node.redirects[0].target)
    ):
        return state._replace(handed_on=True)
    if again and tool and again.kind == tool.kind:
        return state._replace(handed_on=True)
    is_marker = name == "touch" and is_retry
    return state._replace(doubt=True) if is_marker or (name and name not in _PASSIVE) else state


def builtin(
    node: Command, name: str, args: list[str], known: dict[str, str], state: State, tested: bool
) -> list[State]:
    """The effect of any command but the failing one. `known` holds the values from before it."""
    if name in ("", "export", "local", "declare", "readonly"):
        return [state.assigning({key: values.expand(value, known) for key, value in node.env.items()})]
    if name == "set":
        return [state._replace(options=state.options.after(args))]
    if name == "trap" and {"EXIT", "ERR", "0"}.intersection(args[1:]):
        return [state._replace(trap=node)]
    if name in ("break", "continue"):
        return [state._replace(jump=name)]
    if name == "wait" and args:
        return [state._replace(status=state.job)]
    answer = _succeeds(node, name, args, known, tested)
    if answer is not None:
        return [state if answer else state._replace(status=1)]
    if name == "((":  # it may have assigned to any variable that it names
        state = state.assigning({variable: "$unknown" for variable in known if variable in args[0]})
    return [state, state._replace(status=1)]


def _succeeds(node: Command, name: str, args: list[str], known: dict[str, str], tested: bool) -> bool | None:
    """Whether a command exits 0. None when that cannot be told; one that nothing looks at is taken to."""
    if name in ("[", "[[", "test"):
        words = [values.expand(word, known, defaults=False) for word in node.argv[1:]]
        return values.decide(words if name == "test" else words[:-1])
    if name == "((":
        return None if (number := values.calculate(args[0], known)) is None else bool(number)
    if name == "false":
        return False
    if tested and ("condition" in node.context or name in ("command", "which", "grep", "type")):
        return True if name in ("true", ":") else None
    return True
