"""The one shell parser: a script's simple commands, and what becomes of each one's failure.

Nothing is executed, and no input raises. The grammar is loaded by the first `parse`.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from couldfail.core import screening
from couldfail.core.errors import PastLimit
from couldfail.languages.shell import flow, syntax, values
from couldfail.languages.shell.tools import Kind, Task, Tool, kind_of_name, recognise, task, tool
from couldfail.languages.shell.tree import (
    Block,
    Command,
    Context,
    Loop,
    Nested,
    Node,
    Options,
    Redirect,
    parts_of,
)
from couldfail.languages.shell.wrappers import program, shell_call, unwrap

__all__ = [
    "Command", "FailureFate", "Kind", "Options", "Redirect", "Script", "Task", "Tool", "kind_of_name", "parse",
    "program", "recognise", "shell_call", "task", "tool", "unwrap",
]  # fmt: skip

_DEEPEST_SHELL = 4
_LONGEST_VALUE = 2000
_OPENS_A_LEVEL = r"[({\[`|&!]|\b(?:if|elif|do|case)\b|\s-[ao]\s"
_MOST_FOLLOWED = 200_000  # commands, over all the fates of one script, each of which walks all of it


class FailureFate(NamedTuple):
    """What becomes of a command's failure."""

    outcome: Literal["reaches", "masked", "never_runs", "unknown"]
    # When masked: pipe, or, later-command, exit, negated, background, condition or substitution.
    cause: str = ""
    reason: str = ""  # the same in words: "it is piped into `tee` without `pipefail`"
    certain: bool = True  # False: a later command, such as `grep`, may judge the output instead


@dataclass
class Script:
    root: Node
    options: Options
    commands: list[Command] = field(
        default_factory=list
    )  # as written, with those inside `bash -c` and `$(...)`
    is_sound: bool = True  # False: a syntax error, so commands may be missing
    excess: str = ""  # the limit that cut its reading short
    _followed: int = field(default=0, compare=False, repr=False)

    def fate(self, command: Command) -> FailureFate:
        """Whether the script exits non-zero when this command fails and no other does."""
        self._followed += len(self.commands)
        is_followed = self.is_sound and self._followed <= _MOST_FOLLOWED
        try:
            ends = flow.endings(self.root, command, self.options) if is_followed else None
        except (flow.TooComplex, RecursionError):
            ends = None
        if ends is None or (not ends and command.context & {"function", "nested", "or"}):
            return FailureFate("unknown")  # it may run on some other command's failure, or by a computed name
        if not ends:
            return FailureFate("never_runs", reason="the script never gets to it")
        if all(end.status for end in ends):
            return FailureFate("reaches")
        if any(end.status or end.handed_on for end in ends):
            return FailureFate("unknown")
        cause, reason = ends[0].lost or ("later-command", "a later command decides the status")
        return FailureFate("masked", cause, reason, certain=not any(end.doubt for end in ends))


def parse(
    text: str, options: Options | None = None, *, line: int = 1, variables: Mapping[str, str] | None = None
) -> Script:
    """`options` are those that the shell starts with, by default those of a `#!` line.
    `line` is the number of the text's first line."""
    text = text.encode(errors="replace").decode().replace("\r\n", "\n").replace("\0", " ")
    if options is None:
        options = Options().after(text.partition("\n")[0].split() if text.startswith("#!") else [])
    script = Script(Block([]), options)
    try:
        with screening.recursive_parser(text, _OPENS_A_LEVEL):
            script.root, script.is_sound = syntax.read(text, line)
            _CommandCollector(script, dict(variables or {}), options).visit(script.root, frozenset(), 0)
    except PastLimit as refusal:
        script.is_sound, script.excess = False, refusal.fault
    return script


@dataclass
class _CommandCollector:
    """Lists a script's commands, each with the variables and options that the lines above it set."""

    script: Script
    constants: dict[str, str]
    options: Options
    allowance: screening.Allowance = field(default_factory=screening.Allowance)

    def visit(self, node: Node, context: frozenset[Context], depth: int) -> None:
        outer = self.options
        if isinstance(node, Command):
            self.complete(node, context, depth)
            outer = self.options
            self.options = (node.inner and node.inner.options) or outer
        elif isinstance(node, Loop):
            self.constants.pop(node.variable, None)
        for part, added in parts_of(node):
            self.visit(part, context.union(added), depth + ("nested" in added))
        if isinstance(node, Command) or (isinstance(node, Block) and node.kind != "group"):
            self.options = outer

    def complete(self, command: Command, context: frozenset[Context], depth: int) -> None:
        command.context, command.options = context, self.options
        self.script.commands.append(command)
        name = command.argv[0] if command.argv else ""
        if name in ("", "export", "readonly", "local"):
            for key, value in command.env.items():
                value = values.expand(value, self.constants)
                is_constant = values.is_known(value) and not context & {"branch", "loop", "and", "or"}
                self.constants[key] = value if is_constant and len(value) < _LONGEST_VALUE else f"${key}"
        elif name == "set":
            self.options = self.options.after(command.argv[1:])
        elif name not in ("exit", "return", "[", "[[", "((", "test", "trap"):  # those are read as they run
            command.argv = tuple(part for word in command.argv for part in self.expanded(word, command.text))
        if depth < _DEEPEST_SHELL and (handed := _nested_script(command)):
            text, options, line = handed
            body, is_sound = syntax.read(text, line)
            self.script.is_sound &= is_sound
            command.inner = Nested(body, options)

    def expanded(self, word: str, source: str) -> list[str]:
        if (value := values.expand(word, self.constants)) != word:
            self.allowance.spend(value)
        is_split = value != word and f'"{word}"' not in source and " " not in word
        return [word] if f"'{word}'" in source else value.split() if is_split else [value]


def _nested_script(command: Command) -> tuple[str, Options | None, int] | None:
    """The script that a command has a shell run, with that shell's options and the script's line."""
    argv = unwrap(command.argv)
    if argv[:1] in (("eval",), ("trap",)):
        return " ".join(argv[1:] if argv[0] == "eval" else argv[1:2]), None, command.line
    if not (call := shell_call(argv)):
        return None
    flags, rest = call
    if rest and any(re.fullmatch(r"-[a-z]*c[a-z]*", flag) for flag in flags):
        return rest[0], Options().after(flags), command.line
    fed = next((redirect for redirect in command.redirects if redirect.body), None)
    if fed and fed.body and not rest:
        return fed.body, Options().after(flags), command.line + (fed.operator != "<<<")
    return None
