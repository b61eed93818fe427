"""Finds failure, repair, success: what an agent did between a failure and the same goal working."""

import itertools
import re
import shlex
from collections.abc import Iterator, Sequence

from couldfail.agents.rules.failures.matcher import SAME, likeness
from couldfail.agents.rules.failures.programs import Invocation, calls
from couldfail.agents.rules.failures.signature import SHELL
from couldfail.agents.rules.history import PastRun
from couldfail.languages import shell

LOOK_AHEAD = 8  # commands
RETRY = "retry unchanged"
NAME = "<name>"
_TWO_VERBS = ("gh", "glab", "aws")  # as in `gh pr diff`
# Routine steps that come between a failure and a success without being the cure.
_ROUTINE = re.compile(r"git (add|commit)|gh (pr|run) (view|list|checks)|(python|node|ruby) -[ce]?$|sleep")
_SETTINGS = re.compile(
    r"\.env\S*|\S*(config|rc|ignore)\b\S*|\S+\.(toml|ini|cfg)|package\.json|requirements\S*|go\.mod"
)


def _acting(run: PastRun) -> list[Invocation]:
    return [call for call in calls(run.command) if call.acts or call.program == "cd"]


def _goal(run: PastRun) -> Invocation | None:
    """The part of a command line that failed: that which the error names, or else the last."""
    assert run.failure
    own = _acting(run)
    said = " ".join(run.failure.key)
    named = [
        call
        for call in own
        if SHELL in run.failure.programs
        and re.search(rf"(?<![\w-]){re.escape(call.words[0])}(?![\w-])", said)
    ]
    return next(iter(named), None) or next((call for call in reversed(own) if call.acts), None)


def _operands(call: Invocation) -> list[str]:
    return [word for word in call.argv[1:] if not word.startswith("-")]


def _retry(goal: Invocation, run: PastRun) -> Invocation | None:
    """The same program and subcommand; or another program that is given the same work."""
    for call in _acting(run):
        is_same = (call.program, call.verb) == (goal.program, goal.verb)
        shares = (
            not _operands(goal)
            or not _operands(call)
            or bool(goal.verb)
            or set(_operands(goal)) & set(_operands(call))
        )
        is_substitute = (goal.argv[1:] and call.argv[1:] == goal.argv[1:]) or call.argv[1:] == goal.argv
        if ((is_same and shares) or is_substitute) and _only_asks(call) <= _only_asks(goal):
            return call
    return None


def _flag(word: str) -> str:
    return word.partition("=")[0]


def kind_of(call: Invocation) -> str:
    """A command without its operands: what stays the same from one repair to the next."""
    flags = sorted(
        {_flag(word) for word in call.argv[1:] if re.match(r"--?[A-Za-z]|\+x", word)}
        - {"-q", "--quiet", "-f", "-p", "-y"}
    )
    return " ".join(filter(None, [call.program, call.verb, *flags]))


def _shown(call: Invocation, failed: PastRun) -> str:
    """Return the command with a placeholder for each operand that the failure named, as those will differ."""
    assert failed.failure
    error = " ".join(failed.failure.key)
    said = failed.command + error
    named = set(re.findall(r"[\w./@+-]+", said)) - {call.verb, "origin", ".", *call.words[:1], *call.argv[:1]}
    if (
        (operands := _operands(call))
        and operands[0].isalpha()
        and operands[0] == call.argv[1]
        and operands[1:]
    ):
        named.discard(operands[0])  # a subcommand of a program that we do not know
    named -= set(call.words[: len(call.words) - len(call.argv)])  # as the `run` of `uv run`
    # A second subcommand: of a program that has them, or of one whose error spells out the command.
    if call.program in _TWO_VERBS or (not call.verb and f"{call.program} {' '.join(operands[:2])} " in error):
        named -= {word for word in operands[:2] if word.isalpha()}
    words = [
        NAME
        if word in named and not word.startswith(("-", "+")) and "lock" not in word
        else shlex.quote(word)
        for word in call.words
    ]
    return " ".join(word for word, _ in itertools.groupby(words))[:200]


def _differences(goal: Invocation, again: Invocation, failed: PastRun) -> Iterator[tuple[str, str]]:
    before, after = ({_flag(word) for word in call.words} for call in (goal, again))
    prefix = again.words[: len(again.words) - len(again.argv) + 1]
    added = [
        _flag(word)
        for word in again.words
        if _flag(word) not in before and (word.startswith("-") or word in prefix)
    ]
    dropped = [word for word in map(_flag, goal.words) if word.startswith("-") and word not in after]
    if added:
        yield (
            " ".join(word.rpartition("/")[2] if len(added) > 1 else word for word in added),
            f"run it as `{_shown(again, failed)}`",
        )
    elif dropped:
        yield f"without {' '.join(dropped)}", f"run it without `{' '.join(dropped)}`"


def mark(runs: Sequence[PastRun]) -> None:
    """Fill in each failure's `repairs` and `in_vain`."""
    for number, run in enumerate(runs):
        if run.failure and (goal := _goal(run)):
            ahead = runs[number + 1 : number + 1 + LOOK_AHEAD]
            _follow(run, goal, [later for later in ahead if later.session == run.session])


def _only_asks(call: Invocation) -> bool:
    return not {"--help", "--version"}.isdisjoint(call.argv)


def _may_cure(call: Invocation) -> bool:
    """A test or a linter only looks, unless it is told to fix."""
    only_looks = shell.recognise(call.argv) and not {"--fix", "--write"}.intersection(call.argv)
    return not only_looks and not _only_asks(call) and not _ROUTINE.match(kind_of(call))


def _steps_between(later: PastRun, retry: Invocation | None) -> list[Invocation]:
    """Return the commands of a later run that may have helped: those before the retry, or all if it passed."""
    steps = _acting(later)
    if retry:
        return steps[: steps.index(retry)]
    return [] if later.failure else steps


def _follow(run: PastRun, goal: Invocation, following: list[PastRun]) -> None:
    """Collect what was done until the failed goal was tried again, and note on `run` whether that helped."""
    done: dict[str, str] = {}
    has_edited_code, had = False, {kind_of(call) for call in _acting(run)}
    for later in following:
        again = _retry(goal, later)
        settings = [name for name in later.edited if _SETTINGS.fullmatch(name)]
        done |= {f"edit {name}": f"edit `{name}`" for name in settings}
        has_edited_code |= len(settings) < len(later.edited)
        for call in _steps_between(later, again):
            has_edited_code |= call.program in ("sed", "perl", "apply_patch")
            if kind_of(call) not in had and _may_cure(call) and (again or call.program != "cd"):
                done.setdefault(kind_of(call), f"run `{_shown(call, run)}` first")
        if again:
            done.update(_differences(goal, again, run))
            if not done and later.command == run.command and later is following[0] and not later.failure:
                done = {RETRY: "retry it unchanged, once"}
            _note_outcome(run, later, done, has_edited_code=has_edited_code)
            return


def _note_outcome(run: PastRun, retry: PastRun, done: dict[str, str], *, has_edited_code: bool) -> None:
    assert run.failure
    if retry.failure and likeness(run.failure, retry.failure) >= SAME:
        run.in_vain |= done.keys()
    elif not retry.failure and retry.exit_code is not None:
        # Where the code was edited, that is the likelier cure, and no rule can say how.
        run.repairs = {} if has_edited_code else done


def is_told_by(directive: str, kind: str) -> bool:
    """Whether a directive says to do what a repair did."""
    said = {
        word
        for found in re.findall(r"[\w.+/-]+", directive)
        for word in (found.lower().rstrip("."), found.rpartition("/")[2].lower())
    }
    said |= {re.sub(r"[\d.]+$", "", word) for word in said}
    return all(word.lower() in said for word in kind.split())
