"""Recognises the commands that test, lint and check types, and the task runners that call them."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from couldfail.languages.shell.wrappers import Argv, program, shell_call, unwrap

Kind = Literal["test", "lint", "type", "coverage"]

_TOOLS: dict[Kind, str] = {
    "test": """pytest, unittest, nose2, nosetests, doctest, trial, behave, stestr run, django-admin test,
        django test, manage.py test, setup.py test, hatch test, jest, vitest, mocha, ava, tap, tape, jasmine,
        karma, uvu, playwright test, cypress run, react-scripts test, ng test, node --test, deno test, bun test,
        go test, gotestsum, richgo test, ginkgo, cargo test, cargo nextest, cargo tarpaulin, cargo llvm-cov,
        dotnet test, swift test, mix test, dart test, flutter test, bazel test, rails test, rspec, phpunit,
        pest, ctest, bats""",
    "lint": """ruff check, ruff format, ruff, flake8, pylint, pyflakes, pycodestyle, pydocstyle, bandit, black,
        isort, eslint, next lint, oxlint, biome check, biome lint, biome ci, standard, xo, jshint, stylelint,
        prettier, deno lint, go vet, golangci-lint run, staticcheck, golint, cargo clippy, cargo fmt, rubocop,
        shellcheck""",
    "type": """mypy, pyright, basedpyright, pytype, pyre check, pyrefly check, ty check, tsc, vue-tsc,
        svelte-check, flow check, deno check, cargo check, phpstan""",
    "coverage": "coverage report, diff-cover, nyc check-coverage, c8 check-coverage",
}
_KINDS = {name.strip(): kind for kind, names in _TOOLS.items() for name in names.split(",")}
_ALIASES = {"py.test": "pytest", "pytest-3": "pytest", "_mocha": "mocha", "gradlew": "gradle", "mvnw": "mvn"}
_FORMATTERS = ("ruff format", "black", "isort", "prettier", "cargo fmt")  # they judge only when told to
_NO_RUN = {"--version", "--help", "--collect-only", "--co", "--listTests", "--no-run", "-list", "--fixtures"}
_RUFF_CHORES = {"clean", "rule", "config", "linter", "version", "server", "analyze"}
_TEST_SCRIPT = re.compile(r"(^|/)(test[^/]*|[^/]*_tests?|run_?tests?)\.py$")
_NAMES: tuple[tuple[Kind, re.Pattern[str]], ...] = (
    ("type", re.compile(r"(?<![a-z])(typ(e|es|ing|echeck)|mypy|pyright|tsc)(?![a-z])")),
    ("lint", re.compile(r"(?<![a-z])((es)?lint(ing)?|style|flake8|ruff|clippy|vet|pre-commit)(?![a-z])")),
    ("test", re.compile(r"(?<![a-z])((py|unit|run)?tests?|specs?|check|ci|verify|e2e|py\d*)(?![a-z])")),
)
# Each task runner, and those of its options that take a value.
_RUNNERS = {
    "make": "-C -f -I -o -W --directory --file", "just": "-f --justfile -d", "task": "-d -t", "rake": "",
    "npm": "--prefix -w --workspace", "yarn": "--cwd", "pnpm": "-C --dir --filter -F", "bun": "--cwd",
    "run-s": "", "run-p": "", "npm-run-all": "", "turbo": "--filter", "lerna": "--scope", "nx": "",
    "poe": "", "mise": "-C", "composer": "", "invoke": "", "tox": "", "nox": "", "pre-commit": "",
}  # fmt: skip
_NPM_CHORES = re.compile(
    r"ci|i|install|add|remove|rm|uninstall|config|publish|pack|ls|audit|cache|link|update"
)


class Tool(NamedTuple):
    name: str  # `pytest`, `go test`; for a task, its runner
    kind: Kind
    args: Argv


class Task(NamedTuple):
    """A call of commands that are written down elsewhere."""

    runner: str  # `make`, `npm`, `tox`...; `script` for a file
    names: Argv  # targets, scripts, environments or a path; none for the default
    args: Argv = ()  # the other words


def kind_of_name(name: str) -> Kind | None:
    """What a target, a script or a job does, to judge by its name."""
    return next((kind for kind, pattern in _NAMES if pattern.search(name.lower())), None)


def recognise(argv: Sequence[str]) -> Tool | None:
    """A tool that the command runs itself, or else a task that is named like one."""
    if found := tool(argv):
        return found
    called = task(argv)
    if not called or _NO_RUN.intersection(called.args):
        return None
    default = {"tox": "test", "nox": "test", "pre-commit": "lint"}.get(called.runner, "")
    names = [name.rpartition("/")[2] for name in called.names] or [default]
    kinds = [kind for name in names if (kind := kind_of_name(name))]
    if not kinds:
        return None
    return Tool(called.runner, "test" if "test" in kinds else kinds[0], (*called.names, *called.args))


def tool(argv: Sequence[str]) -> Tool | None:
    """The test runner, linter or type checker that the command itself runs."""
    words = unwrap(argv)
    if not words or _NO_RUN.intersection(words):
        return None
    name, args = program(words[0]), tuple(word for word in words[1:] if not re.match(r"\+\w", word))
    name = _ALIASES.get(name, name)
    if name in ("python", "yarn", "pnpm") and args:
        return _behind_launcher(name, args)
    if name == "node" and "--test" in args:
        args = ("--test", *(word for word in args if word != "--test"))
    if name in ("mvn", "gradle", "sbt"):
        goals = r"(.*:)?(\w*[tT]est|check|verify|package|install|build)"
        return Tool(name, "test", args) if any(re.fullmatch(goals, word) for word in args) else None
    return _listed_tool(name, args)


def _behind_launcher(launcher: str, args: Argv) -> Tool | None:
    """The tool that `python`, `yarn` or `pnpm` starts."""
    script = args[next((i for i, word in enumerate(args) if word not in ("-u", "-B", "run")), 0) :]
    if launcher != "python":
        return tool(script)
    if _TEST_SCRIPT.search(script[0]):
        return Tool("python", "test", script)
    return tool(script) if program(script[0]) in ("manage.py", "setup.py") else None


def _listed_tool(name: str, args: Argv) -> Tool | None:
    """A tool from the table, unless its arguments tell it to do something other than check."""
    if args and f"{name} {args[0]}" in _KINDS:
        name, args = f"{name} {args[0]}", args[1:]
    if name in _FORMATTERS and not any(word.startswith("--check") or word in ("-c", "-l") for word in args):
        return None
    if name not in _KINDS or (name == "ruff" and (not args or args[0] in _RUFF_CHORES)):
        return None
    return Tool("ruff" if name == "ruff check" else name, _KINDS[name], args)


def task(argv: Sequence[str]) -> Task | None:
    words = unwrap(argv)
    if not words:
        return None
    name = {"gmake": "make", "prek": "pre-commit"}.get(program(words[0]), program(words[0]))
    if call := shell_call(words):
        flags, rest = call
        is_inline = any(re.fullmatch(r"-[a-z]*[cn][a-z]*", flag) for flag in flags)  # or only parsed
        return Task("script", rest[:1], rest[1:]) if rest and not is_inline else None
    if name in ("source", ".") and words[1:]:
        return Task("script", words[1:2], words[2:])
    if name not in _RUNNERS:
        is_script = name.endswith((".sh", ".bash")) or re.match(r"\./|(scripts?|bin|tools|\.?ci)/", words[0])
        return Task("script", words[:1], words[1:]) if is_script else None
    if name in ("tox", "nox"):
        chosen = re.findall(
            r"(?:^| )(?:-[es] ?|--(?:env|sessions?)[ =])(\S+)", " ".join(words).split(" -- ")[0]
        )
        return Task(name, tuple(env for value in chosen for env in value.split(",")), words[1:])
    if name == "pre-commit":
        return Task(name, (), words[2:]) if words[1:2] == ("run",) else None
    return _named_task(name, words[1:])


def _named_task(runner: str, words: Argv) -> Task | None:
    names: list[str] = []
    others: list[str] = []
    valued = _RUNNERS[runner].split()
    for previous, word in zip(("", *words), words, strict=False):
        is_name = not (word.startswith("-") or "=" in word or word.isdigit() or previous in valued)
        (names if is_name and "--" not in others else others).append(word)
    if runner in ("run-s", "run-p", "npm-run-all"):
        return Task("npm", tuple(names))
    if runner in ("mise", "turbo", "lerna", "composer") and names[:1] == ["run"]:
        names.pop(0)
    if runner == "yarn" and names[:1] == ["workspace"]:
        del names[:2]
    if runner not in ("npm", "yarn", "pnpm", "bun"):
        return Task(runner, tuple(names), tuple(others))
    if not names or _NPM_CHORES.fullmatch(names[0]) or " " in names[0]:
        return None
    names = names[1:] if names[0] in ("run", "run-script") else ["test"] if names == ["t"] else names
    return Task("npm", tuple(names[:1]), (*names[1:], *others)) if names else None
