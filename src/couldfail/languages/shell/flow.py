"""Follows one command's failure to the end of its script.

The script is interpreted with that command exiting 1 and the others succeeding. A condition that
cannot be decided is followed both ways.
"""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from couldfail.languages.shell import values
from couldfail.languages.shell.state import State, builtin, judged_again
from couldfail.languages.shell.tools import recognise
from couldfail.languages.shell.tree import (
    Block,
    Case,
    Chain,
    Command,
    FunctionDefinition,
    If,
    Loop,
    Node,
    Options,
    Pipeline,
)
from couldfail.languages.shell.wrappers import program

_MOST_STATES = 64
_MOST_STEPS = 50_000


class TooComplex(Exception):
    pass


def endings(root: Node, target: Command, options: Options) -> list[State]:
    """The ways in which the script can end after the command has failed."""
    return [state for state in _Interpreter(target).shell(root, State(options)) if state.failed]


class _Interpreter:
    def __init__(self, target: Command) -> None:
        self.target = target
        self.tool = recognise(target.argv)
        self.functions: dict[str, Node] = {}
        self.is_spared = False  # in a later round of a loop, where the command is given other input
        self.steps = 0

    def shell(self, node: Node, state: State, tested: bool = False) -> list[State]:
        """Run in a process of its own, from which only a status comes back."""
        ends = []
        for end in self.run(node, [state._replace(trap=None)], tested):
            handler = end.trap.inner.body if end.trap and end.trap.inner else None
            after = self.run(handler, [end._replace(jump="")], False) if handler else [end]
            ends += [late if late.jump == "exit" else end for late in after]
        return [
            e._replace(options=state.options, variables=state.variables, trap=state.trap, jump="")
            for e in ends
        ]

    def run(self, node: Node, states: Iterable[State], tested: bool) -> list[State]:
        """Run a node from each state.

        With `tested`, its status is being looked at, so `set -e` ignores it.
        """
        ends = [end for s in states for end in ([s] if s.jump else self.step(node, s, tested))]
        ends = list(dict.fromkeys(ends))
        self.steps += 1
        if len(ends) > _MOST_STATES or self.steps > _MOST_STEPS:
            raise TooComplex
        return ends

    def step(self, node: Node, state: State, tested: bool) -> list[State]:
        match node:
            case Command():
                return self.errexit(self.command(node, state, tested), tested)
            case Pipeline():
                ends = self.pipeline(node, state, tested or node.negated)
                if node.negated:
                    return [_negated(end) for end in ends]
                return self.errexit(ends, tested)
            case Chain():
                return self.chain(node, state, tested)
            case Block():
                return self.block(node, state, tested)
            case If():
                return self.conditional(node, state, tested)
            case Loop():
                return self.loop(node, state, tested)
            case Case():
                return self.case(node, state, tested)
            case FunctionDefinition():
                self.functions[node.name] = node.body
                return [_succeeded(state)]

    def block(self, node: Block, state: State, tested: bool) -> list[State]:
        if node.kind == "subshell":
            return self.errexit(self.shell(Block(node.items), state, tested), tested)
        if node.kind == "background":
            ends = self.shell(Block(node.items), state)
            ends = [e.losing("background", "it runs in the background") if e.status else e for e in ends]
            return [end._replace(status=0, job=end.status or end.job) for end in ends]
        states = [state]
        for item in node.items:
            states = self.run(item, states, tested)
        return states

    def conditional(self, node: If, state: State, tested: bool) -> list[State]:
        ends = []
        for end in self.run(node.condition, [state], True):
            if end.status:
                end = end.losing("condition", "it is only the condition of an `if`")
            branch = node.otherwise if end.status else node.then
            ends += self.run(branch, [end], tested) if branch else [_succeeded(end)]
        return ends

    def case(self, node: Case, state: State, tested: bool) -> list[State]:
        subject = values.expand(node.subject, state.values, defaults=False)
        if not values.is_known(subject):
            return [end for _, arm in node.arms for end in self.run(arm, [state], tested)] or [state]
        arms = [arm for globs, arm in node.arms if any(fnmatchcase(subject, glob) for glob in globs)]
        return self.run(arms[0], [state], tested) if arms else [_succeeded(state)]

    def errexit(self, states: list[State], tested: bool) -> list[State]:
        """Apply `set -e`: a failure that nothing looks at ends the script."""
        return [
            s._replace(jump="exit") if s.status and s.options.errexit and not tested and not s.jump else s
            for s in states
        ]

    def chain(self, node: Chain, state: State, tested: bool) -> list[State]:
        ends = []
        for end in self.run(node.left, [state], True):
            if end.jump or bool(end.status) == (node.operator == "&&"):
                ends.append(end)
                continue
            if end.status:
                shown = f"`|| {node.right.text}`" if isinstance(node.right, Command) else "`||`"
                end = end.losing("or", f"{shown} discards its status")
            ends += self.run(node.right, [end], tested)
        return ends

    def pipeline(self, node: Pipeline, state: State, tested: bool) -> list[State]:
        if len(node.parts) == 1:
            return self.run(node.parts[0], [state], tested)
        paths: list[tuple[State, tuple[int, ...]]] = [(state, ())]
        for part in node.parts:
            is_judged = tested and part is node.parts[-1]
            paths = [
                (end._replace(status=state.status), (*statuses, end.status))
                for before, statuses in paths[:_MOST_STATES]
                for end in self.shell(part, before._replace(status=0) if statuses else before, is_judged)
            ]
        ends = []
        for end, statuses in paths:
            status = max(statuses) if state.options.pipefail else statuses[-1]
            if any(statuses) and not status:
                last = node.parts[-1]
                shown = f" into `{last.argv[0]}`" if isinstance(last, Command) and last.argv else ""
                end = end.losing("pipe", f"it is piped{shown} without `pipefail`")
            end = end.assigning({f"PIPESTATUS[{index}]": str(each) for index, each in enumerate(statuses)})
            ends.append(end._replace(status=status))
        return ends

    def loop(self, node: Loop, state: State, tested: bool) -> list[State]:
        """Run a loop twice, which is enough to show whether a later round hides an earlier one's failure."""
        varies = any(f"${shape}{node.variable}" in self.target.text for shape in ("", "{")) and node.variable
        states, left, was_spared = [state], [], self.is_spared
        for is_second in (False, True):
            self.is_spared = was_spared or (is_second and bool(varies))
            if node.condition:
                states = self.run(node.condition, states, True)
                left += [_succeeded(s) for s in states if bool(s.status) != node.until]
                states = [s for s in states if bool(s.status) == node.until]
            states = self.run(node.body, states, tested)
            left += [s._replace(jump="") for s in states if s.jump == "break"]
            states = [s._replace(jump="") if s.jump == "continue" else s for s in states if s.jump != "break"]
        self.is_spared = was_spared
        # A loop that waits for the command to pass ends in some way that two rounds do not show.
        return left + [s._replace(handed_on=True) if node.until and s.failed else s for s in states]

    def command(self, node: Command, state: State, tested: bool) -> list[State]:
        if not node.substitutions:
            return self.simple(node, state, tested)
        ends = []
        for end in self.shell(
            Block(node.substitutions), state._replace(options=state.options._replace(errexit=False))
        ):
            end = end._replace(options=state.options)
            if not node.argv:  # a bare assignment has the status of its substitution
                ends.append(end.assigning(dict.fromkeys(node.env, "$unknown")))
                continue
            end = end.losing("substitution", "its output is used, and not its status") if end.status else end
            ends += self.simple(node, end._replace(status=state.status), tested)
        return ends

    def simple(self, node: Command, state: State, tested: bool) -> list[State]:
        known = state.values
        name, *args = [values.expand(word, known) for word in node.argv] or [""]
        state = state._replace(
            variables=tuple(v for v in state.variables if not v[0].startswith("PIPESTATUS"))
        )
        if node is self.target and not self.is_spared:
            jump = "exit" if name == "exec" else ""
            return [state._replace(status=1, failed=True, lost=None, doubt=False, jump=jump)]
        if name in ("exit", "return"):
            return _leave(node, name, args, state)
        if body := self.functions.pop(name, None):  # taken out, so that recursion ends
            ends = self.run(body, [state], tested)
            self.functions[name] = body
            return [end._replace(jump="") if end.jump == "return" else end for end in ends]
        if node.inner and name != "trap":
            ends = self.shell(node.inner.body, state._replace(options=node.inner.options or state.options))
            return [end._replace(options=state.options) for end in ends]
        if state.status:
            after = f"`{name}` runs after it" if name else "the script goes on"
            state = state.losing("later-command", f"{after} without `set -e`, and decides the status")
        if state.failed and node is not self.target:
            state = judged_again(node, state, program(name), self.tool)
        return builtin(node, name, args, known, _succeeded(state), tested)


def _leave(node: Command, name: str, args: list[str], state: State) -> list[State]:
    """Run `exit` or `return`. A status that is not known is followed both ways."""
    status = values.number_of(args[0]) if args else state.status
    state = state.losing("exit", f"`{node.text}` discards its status") if status == 0 else state
    codes = (0, 1) if status is None else (status % 256,)
    return [state._replace(status=code, jump=name) for code in codes]


def _succeeded(state: State) -> State:
    return state if state.jump else state._replace(status=0)


def _negated(state: State) -> State:
    if state.jump:
        return state
    state = state.losing("negated", "`!` inverts its status") if state.status else state
    return state._replace(status=int(not state.status))
