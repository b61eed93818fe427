"""The linters and type checkers that can be run: one entry each."""

import json
import re
from collections.abc import Callable
from typing import NamedTuple


class Complaint(NamedTuple):
    path: str
    line: int
    code: str
    message: str
    source: str = ""  # the line that it is about

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {' '.join(filter(None, (self.code, self.message)))}"


class Linter(NamedTuple):
    name: str  # of its program, and of its settings
    kind: str  # of the suppressions that it obeys
    suffixes: tuple[str, ...]
    homes: tuple[str, ...]  # the files that may configure it
    args: tuple[str, ...]  # `{cache}` is a folder of ours
    read: Callable[[str], list[Complaint]]
    # Options that are carried over from the project's own command. `=` marks those that take a value.
    carried: str = ""
    scope_keys: tuple[str, ...] = ()  # settings that name the files to look at
    needs: str | None = None  # a program without which it would download one
    marks: tuple[str, ...] = ()  # files that configure it by being there
    is_whole: bool = False  # it takes no names of files


def _lines(pattern: str) -> Callable[[str], list[Complaint]]:
    def read(output: str) -> list[Complaint]:
        found = re.finditer(pattern, output, re.MULTILINE)
        return [Complaint(m["path"], int(m["line"] or 1), m["code"] or "", m["message"]) for m in found]

    return read


def _ruff(output: str) -> list[Complaint]:
    return [
        Complaint(item["filename"], item["location"]["row"], item["code"] or "", item["message"])
        for item in json.loads(output)
    ]


def _pyright(output: str) -> list[Complaint]:
    return [
        Complaint(
            item["file"],
            item["range"]["start"]["line"] + 1,
            item.get("rule", ""),
            item["message"].split("\n")[0],
        )
        for item in json.loads(output[output.find("{") :])["generalDiagnostics"]
        if item["severity"] == "error" and "range" in item
    ]


def _eslint(output: str) -> list[Complaint]:
    return [
        Complaint(file["filePath"], item.get("line", 1), item["ruleId"] or "", item["message"])
        for file in json.loads(output)
        for item in file["messages"]
        if item["severity"] == 2
    ]


_TYPESCRIPT = (".ts", ".tsx", ".mts", ".cts")
_ESLINT = (
    *(f"eslint.config.{end}" for end in ("js", "mjs", "cjs")),
    *(f".eslintrc{end}" for end in ("", ".js", ".cjs", ".json", ".yml")),
)
_PYTHON = (".py", ".pyi")
_CODES = "--select= --extend-select= --ignore= --extend-ignore= --per-file-ignores= --config= "

LINTERS = (
    Linter(
        "ruff",
        "lint",
        _PYTHON,
        (".ruff.toml", "ruff.toml", "pyproject.toml"),
        ("check", "--no-cache", "--no-fix", "--no-fix-only", "--force-exclude", "--output-format=json"),
        _ruff,
        _CODES + "--line-length= --target-version= --preview",
    ),
    Linter(
        "flake8",
        "lint",
        (".py",),
        (".flake8", "setup.cfg", "tox.ini"),
        ("--format=default", "--color=never", "--jobs=1"),
        _lines(r"^(?P<path>.+?):(?P<line>\d+):\d+: (?P<code>[A-Z]+\d+) (?P<message>.*)"),
        _CODES + "--max-line-length= --max-complexity=",
    ),
    Linter(
        "mypy",
        "type",
        _PYTHON,
        ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg"),
        (
            "--cache-dir={cache}",
            "--no-pretty",
            "--no-color-output",
            "--show-error-codes",
            "--no-install-types",
        ),
        _lines(
            r"^(?P<path>.+?):(?:(?P<line>\d+):)?(?:\d+:)* error: (?P<message>.*?)(?:  \[(?P<code>[\w-]+)\])?$"
        ),
        r"--strict.* --(dis)?allow-.* --(no-)?(warn|check|implicit|strict|namespace)-.* --ignore-missing-imports "
        "--explicit-package-bases --(en|dis)able-error-code= --config-file= --python-version= --follow-imports=",
        ("files", "packages", "modules"),
    ),
    Linter(
        "pyright",
        "type",
        _PYTHON,
        ("pyrightconfig.json", "pyproject.toml"),
        ("--outputjson",),
        _pyright,
        "--pythonversion=",
        ("include",),
        needs="node",
    ),
    Linter(
        "eslint",
        "lint",
        (".js", ".jsx", ".mjs", ".cjs", *_TYPESCRIPT),
        _ESLINT,
        ("--format=json",),
        _eslint,
        marks=_ESLINT,
    ),
    Linter(
        "tsc",
        "type",
        _TYPESCRIPT,
        ("tsconfig.json",),
        ("--noEmit", "--pretty", "false"),
        _lines(r"^(?P<path>.+?)\((?P<line>\d+),\d+\): error (?P<code>TS\d+): (?P<message>.*)"),
        is_whole=True,
    ),
    Linter(
        "go vet",
        "lint",
        (".go",),
        (),
        ("vet", "./..."),
        _lines(r"^(?:vet: )?(?P<path>\S+\.go):(?P<line>\d+):\d+: (?P<code>)(?P<message>.*)"),
        is_whole=True,
    ),
    Linter(
        "cargo clippy",
        "lint",
        (".rs",),
        (),
        ("clippy", "--quiet", "--message-format=short", "--", "--deny=warnings"),
        _lines(r"^(?P<path>\S+\.rs):(?P<line>\d+):\d+: error(?:\[(?P<code>\w+)\])?: (?P<message>.*)"),
        is_whole=True,
    ),
)
