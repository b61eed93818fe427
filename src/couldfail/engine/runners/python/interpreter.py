"""Finds the project's Python."""

import ast
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from couldfail.core.errors import UserError
from couldfail.engine.runners.launcher import shell
from couldfail.engine.runners.python import environments
from couldfail.system import process

_DESCRIBE = """
import sys
sys.path[:] = [entry for entry in sys.path if entry]
import os, site
version = list(sys.version_info[:3])
if version < [3, 9]:
    sys.exit("it is Python %d.%d, and 3.9 or newer is needed" % sys.version_info[:2])
from importlib.machinery import PathFinder
folders = site.getsitepackages() + [site.getusersitepackages()]
binary = os.path.realpath(sys.executable)
print("\\n" + ascii({
    "executable": sys.executable, "binary": binary, "version": version, "prefix": sys.prefix,
    "home": getattr(sys, "_home", None) or os.path.dirname(binary),
    "library": os.path.basename(os.path.dirname(os.__file__)),
    "site_folders": [entry for entry in sys.path if entry in folders],
    "modules": [name for name in sys.argv[1:] if PathFinder.find_spec(name)],
}))
"""
_PARSE = """
import ast, sys
def plain(x):
    if isinstance(x, ast.AST):
        return {"": type(x).__name__, **{k: plain(getattr(x, k, None)) for k in x._fields + x._attributes}}
    return [plain(item) for item in x] if isinstance(x, list) else 1e308 if x == 1e999 else x
print(ascii(plain(ast.parse(sys.stdin.buffer.read()))).replace(": Ellipsis", ": ..."))
"""


class Interpreter(msgspec.Struct):
    executable: str
    binary: str  # the real file behind any links
    version: tuple[int, int, int]
    prefix: str
    home: str
    library: str  # such as python3.12
    site_folders: list[str]
    modules: list[str]  # those that we asked about and that it has
    reason: str = ""
    wrapper: list[str] = []  # the words before it, when it lives in a container

    def parse(self, data: bytes) -> ast.Module | None:
        """Parse with this Python, whose syntax may be newer than ours."""
        done = process.run(
            [*self.wrapper, self.binary, "-I", "-B", "-W", "ignore", "-c", _PARSE], stdin=data, timeout=60
        )
        tree = _rebuild(ast.literal_eval(done.stdout.decode())) if done.status == 0 else None
        return tree if isinstance(tree, ast.Module) else None


def _rebuild(value: Any) -> Any:
    if isinstance(value, list):
        return [_rebuild(item) for item in value]
    if not isinstance(value, dict):
        return value
    name = value.pop("")
    fields = tuple(key for key in value if key not in ast.stmt._attributes)
    unknown_base = ast.stmt if name == "TypeAlias" else ast.expr
    kind: Any = getattr(ast, name, None) or type(name, (unknown_base,), {"_fields": fields})
    node = kind.__new__(kind)
    vars(node).update({key: _rebuild(item) for key, item in value.items()})
    return node


def find(named: tuple[str, str] | None, folders: list[Path]) -> Interpreter:
    """Return the project's Python.

    `named` is a path that the user gave, and where they gave it. `folders` may hold an environment.
    """
    if named:
        given, reason = named
        path = Path(given).expanduser()
        found = _inside(path) if path.is_dir() else shutil.which(path)
        if not found:
            raise UserError("bad-python", f"{given!r} ({reason}) is not a program; give the project's python")
        return _describe(os.path.abspath(found), reason, folders[0])
    for found, reason in _candidates(folders):
        if found:
            python = _describe(found, reason, folders[0])
            return python if "pytest" in python.modules else _managed_with_pytest(folders) or python
    raise UserError("no-python", "found no Python for the project; activate its environment or pass --python")


def _managed_with_pytest(folders: list[Path]) -> Interpreter | None:
    """A project that tests through tox, nox or Hatch may keep only that tool in its own environment."""
    for environment, reason in environments.managed(folders[0]):
        if environments.has_pytest(environment):
            return _describe(str(environment / "bin" / "python"), reason, folders[0])
    return None


def in_container(prefix: str, python: str, cwd: Path) -> Interpreter:
    return _describe(python, "the container", cwd, shell(f'{prefix} "$0" "$@"'))


def _inside(environment: Path) -> str | None:
    """Return an environment's Python. A broken link counts, so that it is reported and not passed over."""
    python = environment / "bin" / "python"
    return str(python) if os.path.lexists(python) else None


def _candidates(folders: list[Path]) -> Iterator[tuple[str | None, str]]:
    if active := os.environ.get("VIRTUAL_ENV"):
        yield _inside(Path(active)), "the active virtual environment"
    if (conda := os.environ.get("CONDA_PREFIX")) and os.environ.get("CONDA_DEFAULT_ENV") != "base":
        yield _inside(Path(conda)), "the active conda environment"
    for folder in folders:
        for name in (".venv", "venv", "env"):
            yield _inside(folder / name), f"the project's {name}"
        if managed := os.environ.get("UV_PROJECT_ENVIRONMENT"):
            yield _inside(folder / managed), "uv's project environment"
        if shutil.which("poetry") and _uses_poetry(folder):
            answer = process.run(["poetry", "env", "info", "--path"], cwd=folder, timeout=30)
            if answer.status == 0:
                yield _inside(Path(os.fsdecode(answer.stdout).strip())), "Poetry's environment"
    for folder in folders:
        yield from ((_inside(environment), reason) for environment, reason in environments.managed(folder))
    for name in ("python", "python3"):
        yield shutil.which(name), f"{name} on PATH"


def _uses_poetry(folder: Path) -> bool:
    manifest = folder / "pyproject.toml"
    return (folder / "poetry.lock").exists() or (
        manifest.is_file() and b"tool.poetry" in manifest.read_bytes()
    )


def _describe(executable: str, reason: str, cwd: Path, wrapper: Sequence[str] = ()) -> Interpreter:
    try:
        done = process.run(
            [*wrapper, executable, "-B", "-c", _DESCRIBE, "pytest", "tox"], cwd=cwd, timeout=300
        )
        if done.status == 0:
            facts = ast.literal_eval(done.stdout.decode(errors="replace").splitlines()[-1])
            return msgspec.convert({**facts, "reason": reason, "wrapper": wrapper}, Interpreter)
        problem = done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "it failed"
    except OSError as error:
        problem = error.strerror or "it did not start"
    except (IndexError, SyntaxError, TypeError, ValueError):
        problem = "it does not answer as a Python would"
    raise UserError(
        "bad-python", f"cannot use {executable} ({reason}): {problem}; pass another with --python"
    )
