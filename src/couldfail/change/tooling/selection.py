"""Which files and tests a step looks at, to judge by its arguments."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from couldfail.change.tooling.steps import GateStep
from couldfail.change.tooling.units import within

PYTHON = (".py", ".pyi")
SCRIPT = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte")
_SUFFIXES = (
    (
        r"pytest|unittest|nose.*|python|.*\.py test|django.*|ruff.*|flake8|py\w+( check)?|mypy|black|isort|bandit|ty .*",
        PYTHON,
    ),
    (r"jest|vitest|mocha|ava|tape?|jasmine|node .*|eslint|oxlint|biome .*|standard|xo|(vue-)?tsc", SCRIPT),
    (r"(rich)?go.*|staticcheck", (".go",)),
    (r"cargo .*", (".rs",)),
)
# Options that pick among tests; those with `=` take a value.
_FILTERS = {
    "pytest": "-k= -m= --deselect= --lf --last-failed",
    "unittest": "-k=",
    "manage.py test": "-k= --tag= --exclude-tag=",
    "jest": "-t= --testNamePattern= --testPathPattern= --testPathPatterns= --testPathIgnorePatterns= -o --onlyChanged",
    "vitest": "-t= --testNamePattern= --changed",
    "mocha": "-g= --grep= -f= --fgrep=",
    "node --test": "--test-name-pattern= --test-skip-pattern= --test-only",
    "playwright test": "-g= --grep= --grep-invert=",
    "go test": "-run= -skip= -short",
    "cargo test": "--lib --bins --doc --test= --skip= --exclude=",
    "mvn": "-Dtest= -DskipTests -Dmaven.test.skip=",
    "gradle": "-x= --tests=",
    "dotnet test": "--filter=",
    "rspec": "-e= --example= -t= --tag=",
}
_EXCLUDES = ("--ignore", "--ignore-glob", "--exclude", "--extend-exclude", "--ignore-pattern")
_TAKES_PATH = re.compile(
    r"-[cr]|--(cov.*|config.*|require|rootdir|rcfile|junit.*|source|ext|cache.*|project)|-t"
)
_TEST_FILE = re.compile(
    r"(^|/)test[^/]*\.py$|[._](test|spec)\.\w+$|(^|/)(tests?|__tests__|spec)/.*(?<!\.py)$"
)
_NO_TESTS = re.compile(r"(^|/)(fixtures?|support|helpers?|testdata)/")


class Selection(NamedTuple):
    files: frozenset[str] | None  # None: it cannot be told
    filters: frozenset[str]


def suffixes(tool: str) -> tuple[str, ...]:
    """The suffixes of the files that a tool reads; none when that is not known."""
    return next((endings for pattern, endings in _SUFFIXES if re.fullmatch(pattern, tool)), ())


def covers(pattern: str, path: str) -> bool:
    """Whether a file, a folder or a glob takes in a path."""
    pattern = pattern.replace("**/", "*").rstrip("/")
    return not pattern or fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern}/*")


def options(args: Sequence[str]) -> list[tuple[str, str]]:
    """Each option, with what may be its value."""
    return [
        (word.partition("=")[0], word.partition("=")[2] or ("" if after.startswith("-") else after))
        for word, after in zip(args, [*args[1:], ""], strict=False)
        if word.startswith("-")
    ]


def selection(step: GateStep, paths: Iterable[str]) -> Selection:
    """Which of `paths` a step reads, and the options that narrow it to some of their tests."""
    name = step.tool.name
    filters, named = _filters(step), named_paths(step)
    if step.is_opaque or not suffixes(name) or "$" in step.folder or any(w.startswith("$") for w in named):
        return Selection(None, filters)
    filters |= {word for word in named if "::" in word}
    candidates = [path for path in paths if path.endswith(suffixes(name))]
    places = [within(step.folder, _as_path(name, word)) for word in named]
    places = [place for place in places if any(covers(place, path) for path in candidates)]
    if not places and step.tool.kind == "type":
        return Selection(None, filters)  # its configuration names the files
    if not places and any("/" in word for word in named):
        return Selection(None, filters)
    return Selection(_files(step, candidates, places or [step.folder]), filters)


def _filters(step: GateStep) -> frozenset[str]:
    """The options, with their values, that pick among tests."""
    known = _FILTERS.get(step.tool.name, "").split()
    return frozenset(
        flag if flag in known else f"{flag} {value}"
        for flag, value in options(step.tool.args)
        if flag in known or (f"{flag}=" in known and value and "$" not in value)
    )


def named_paths(step: GateStep) -> list[str]:
    """The arguments that are neither options nor the values of options that we know."""
    known, args = _FILTERS.get(step.tool.name, "").split(), step.tool.args
    named = []
    for before, word in zip(("", *args), args, strict=False):
        is_value = before in _EXCLUDES or f"{before}=" in known or _TAKES_PATH.fullmatch(before)
        if not word.startswith("-") and not is_value:
            named.append(word)
    return named


def _files(step: GateStep, candidates: list[str], places: list[str]) -> frozenset[str]:
    """The candidates under these places that the step does not exclude. For a test runner, only test files."""
    excluded = [
        within(step.folder, part)
        for flag, value in options(step.tool.args)
        if flag in _EXCLUDES
        for part in value.split(",")
        if part
    ]
    if step.tool.kind == "test" and step.tool.name != "cargo test":
        candidates = [path for path in candidates if _TEST_FILE.search(path) and not _NO_TESTS.search(path)]
    return frozenset(
        path
        for path in candidates
        if any(covers(place, path) for place in places) and not any(covers(place, path) for place in excluded)
    )


def _as_path(tool: str, word: str) -> str:
    if tool in ("unittest", "manage.py test") and re.fullmatch(r"\w+(\.\w+)+", word) and word[-3:] != ".py":
        return word.replace(".", "/") + "*"
    return re.sub(r"\{.*\}|\$\w+", "*", word.partition("::")[0].removesuffix("..."))
