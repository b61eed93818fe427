"""Finds the program behind `env`, `timeout`, `uv run`, `python -m` and their like."""

import re
from collections.abc import Sequence
from functools import lru_cache

Argv = tuple[str, ...]

_UV = (
    "--with --with-editable --with-requirements --python -p --group --only-group --no-group --extra --from "
    "--project --directory --package --env-file --index --index-url --resolution --spec"
)
_COVERAGE = "--source --rcfile --include --omit --data-file --context --concurrency --source-pkgs"
_NYC = (
    "--reporter -r --exclude -x --include -n --lines --branches --functions --statements --require --config"
)
# Each wrapper, and those of its options that take the next word as their value.
_WRAPPERS = {
    "env": "-u --unset -C --chdir", "cross-env": "", "dotenv": "-e -f", "time": "-f -o", "timeout": "-s -k",
    "gtimeout": "-s -k", "nice": "-n", "nohup": "", "stdbuf": "-o -e -i", "sudo": "-u -g", "exec": "-a",
    "command": "", "xvfb-run": "-s -n --server-args", "xargs": "-n -P -I -L -d", "unbuffer": "",
    "uv run": _UV, "uvx": _UV, "uv tool run": _UV, "pipx run": _UV, "poetry run": "", "pipenv run": "",
    "pdm run": "-p", "rye run": "", "hatch run": "", "pixi run": "-e --environment",
    "conda run": "-n --name -p --prefix", "micromamba run": "-n --name -p --prefix",
    "coverage run": _COVERAGE, "npx": "-p --package", "bunx": "", "npm exec": "-p --package",
    "pnpm exec": "", "pnpm dlx": "", "yarn exec": "", "yarn dlx": "", "bundle exec": "",
    "couldfail run": "", "mise exec": "", "nyc": _NYC, "c8": _NYC, "istanbul cover": "--report --dir",
}  # fmt: skip
_OWN_COMMANDS = ("report", "check-coverage", "merge", "instrument")  # of nyc and c8
_PYTHON = re.compile(r"(python|pypy)[\d.]*|py|\$[{(]?\w*(PYTHON|PY)\w*[})]?")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
SHELLS = ("sh", "bash", "dash", "zsh", "ksh")


@lru_cache(maxsize=4096)
def program(word: str) -> str:
    """A program's name, without its folder or a pinned version."""
    name = word.rpartition("/")[2].removesuffix(".exe")
    return "python" if _PYTHON.fullmatch(name) else re.split(r"(?<=\w)(@|==)", name)[0]


def unwrap(argv: Sequence[str]) -> Argv:
    """The command that is really run. Every wrapper that is removed passes its status on."""
    words = tuple(argv)
    while words and (inner := _inside(words)):
        words = inner
    return words


def _inside(words: Argv) -> Argv:
    name = program(words[0])
    if name == "python":
        rest = _after_options(words[1:], ["-W", "-X"], stop=("-m", "-c"))
        return rest[1:] if rest[:1] == ("-m",) else ()
    if (
        name == "node"
        and words[1:]
        and "node_modules/" in (rest := _after_options(words[1:], []) or ("",))[0]
    ):
        return (rest[0].removesuffix(".js"), *rest[1:])
    for length in (3, 2, 1):
        if (valued := _WRAPPERS.get(" ".join([name, *words[1:length]]))) is None or len(words) < length:
            continue
        if name == "command" and words[1:2] in (("-v",), ("-V",)):
            return ()
        rest = _after_options(words[length:], valued.split(), stop=("-m",))
        if name in ("nyc", "c8") and rest and rest[0] in _OWN_COMMANDS:
            return ()
        if rest and (name.endswith("timeout") or rest[0] == "-m"):
            return rest[1:]
        return ("python", *rest) if rest and rest[0].endswith(".py") else rest
    return ()


def _after_options(words: Argv, valued: Sequence[str], stop: Sequence[str] = ()) -> Argv:
    index = 0
    while index < len(words) and words[index] not in stop:
        if not words[index].startswith("-") and not _ASSIGNMENT.match(words[index]):
            break
        index += 2 if words[index] in valued else 1
    return words[index:]


def shell_call(argv: Argv) -> tuple[Argv, Argv] | None:
    """For a command that starts a shell: its flags, and the words after them."""
    if not argv or program(argv[0]) not in SHELLS:
        return None
    index = 1
    while index < len(argv) and argv[index][:1] in ("-", "+"):
        index += 2 if re.fullmatch(r"[-+][a-z]*o", argv[index]) else 1
    return argv[1:index], argv[index:]
