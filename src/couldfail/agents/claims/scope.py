"""Reads from a test command which tests it runs. What it does not know never counts as the whole suite."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from couldfail.languages import shell

# Options that take a value.
_EXCLUDES = re.compile(
    r"--(deselect|ignore(-glob)?|exclude(-tag)?|skip|testPathIgnorePatterns|grep-invert|test-skip-pattern)|-skip"
)
_FILTERS = re.compile(
    r"-[kmtgeECF]|-(run|pl|Dtest)|--(f?grep|filter|tests?|tag|package|bin|project|shard|prefix|dir|cwd|scope"
    r"|testNamePattern|testPathPatterns?|test-name-pattern)"
)
_HARMLESS_WITH_VALUE = re.compile(
    r"-[nWjr]|--?(timeout|count|parallel|coverprofile)|--(tb|reporters?|maxfail|durations|cov-report|junit-?xml"
    r"|maxWorkers|test-threads|test-reporter|jobs|dist|log-level)"
)
_UNKNOWN_WITH_VALUE = ("-c", "-p", "--config", "--rootdir", "--features", "-tags")
# Options that take none.
_SWITCHES = re.compile(
    r"--(lf|last-failed|sw|stepwise|testmon|picked|lib|bins|doc|changed\w*|only\w+|test-only)|-short"
)
_HARMLESS = re.compile(
    r"--|-[qvxslb]+|-r[a-zA-Z]+|-n\d+|-(race|cover|json|failfast)|--(quiet|verbose|silent|exitfirst|(no-)?colors?"
    r"|(no-)?cov(erage)?|no-(header|fail-fast)|disable-warnings|strict-markers|run|runInBand|ci|bail|nocapture"
    r"|workspace|all(-targets|-features)?|locked|offline|release|watch(All)?)"
)
_FILTERS_OF_ONE_TOOL = {"cargo": ("-p",), "unittest": ("-p",), "npm": ("-w", "--workspace"), "mocha": ("-f",)}
_EVERYTHING = re.compile(
    r"\.|\./\.\.\.|run|discover|clean|build|install|package|verify|check|ci|tests?[:_-](all|ci|full|cov\w*)"
)
_OPTION_VARIABLES = ("PYTEST_ADDOPTS", "GOFLAGS")
_HARMLESS_VARIABLES = re.compile(
    r"CI|TERM|(NO|FORCE)_COLOR|PYTHON(DONTWRITEBYTECODE|UNBUFFERED)|RUST_BACKTRACE"
)
_ELSEWHERE = ("--directory", "--project", "--package", "--chdir", "workspace", "exec")
_BESIDE_THE_SUITE = ("playwright", "cypress", "doctest", "behave")


@dataclass
class Scope:
    selection: list[str] = field(default_factory=list)  # paths, packages and filters
    excluded: list[str] = field(default_factory=list)  # what was left out by name
    is_known: bool = True  # False: something else may narrow the run too


def read(command: shell.Command, tool: shell.Tool) -> Scope:
    scope = Scope()
    before = command.argv[: len(command.argv) - len(tool.args)]
    variables = command.env | dict(word.split("=", 1) for word in before if re.match(r"\w+=", word))
    added = [word for name in _OPTION_VARIABLES for word in _split(variables.pop(name, ""))]
    args, scope.is_known = _own_arguments(command, tool)
    _read_arguments(scope, iter([*added, *args]), _FILTERS_OF_ONE_TOOL.get(tool.name.split()[0], ()))
    is_one_package = tool.name == "go test" and not any(word.endswith("...") for word in args)
    scope.is_known &= (
        all(map(_HARMLESS_VARIABLES.fullmatch, variables))
        and not any(word.partition("=")[0] in _ELSEWHERE for word in before)
        and not tool.name.startswith(_BESIDE_THE_SUITE)
        and not is_one_package
    )
    return scope


def takes_in(later: Scope, earlier: Scope) -> bool:
    """Whether `later` is the same selection, or the same with filters left off its end."""
    size = len(later.selection)
    rest = earlier.selection[size:]
    is_wider = not size or not rest or rest[0].startswith("-")
    return earlier.selection[:size] == later.selection and is_wider and later.excluded == earlier.excluded


def _own_arguments(command: shell.Command, tool: shell.Tool) -> tuple[list[str], bool]:
    """Return the words that may select tests, and whether the command without them runs the project's suite."""
    args = list(tool.args)
    if tool.name in ("tox", "nox"):  # their own words choose environments
        return args[args.index("--") :] if "--" in args else [], not args
    if tool.name == "script" or (tool.name == "python" and re.search(r"run_?tests?\.py$", args[0])):
        return args[1:], False
    if shell.tool(command.argv):
        return args, True
    return (
        (args[1:], True) if args[:1] in (["test"], ["tests"]) else (args, False)
    )  # a task's name comes first


def _split(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return [text]


def _read_arguments(scope: Scope, words: Iterator[str], own_filters: Sequence[str]) -> None:
    for word in words:
        name, has_value, value = word.partition("=")
        if re.match(r"-[km].", word):
            name, has_value, value = word[:2], "=", word[2:]
        if not word.startswith("-"):
            scope.selection += [] if _EVERYTHING.fullmatch(word) else [word] + ["-::"] * ("::" in word)
        elif _EXCLUDES.fullmatch(name) or _FILTERS.fullmatch(name) or name in own_filters:
            value = value if has_value else next(words, "")
            is_exclusion = _EXCLUDES.fullmatch(name) or re.search(r"\bnot\b|\(\?!|^!", value)
            scope.selection.append(name)
            (scope.excluded if is_exclusion else scope.selection).append(value)
        elif _SWITCHES.fullmatch(name):
            scope.selection.append(name)
        elif _HARMLESS_WITH_VALUE.fullmatch(name) or name in _UNKNOWN_WITH_VALUE:
            value = value if has_value else next(words, "")
            scope.is_known &= name not in _UNKNOWN_WITH_VALUE or value == "no:cacheprovider"
        elif not _HARMLESS.fullmatch(name):
            scope.is_known = False
