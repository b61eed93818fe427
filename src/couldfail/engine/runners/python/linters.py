"""The linters and type checkers of Python."""

import json

from couldfail.engine.runners.linter import Complaint, Linter, line_reader

_PYTHON = (".py", ".pyi")
_CODES = "--select= --extend-select= --ignore= --extend-ignore= --per-file-ignores= --config= "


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


def _pyrefly(output: str) -> list[Complaint]:
    return [
        Complaint(item["path"], item["line"], item["name"], item["concise_description"])
        for item in json.loads(output)["errors"]
        if item.get("severity", "error") == "error"
    ]


TY = Linter(
    "ty",
    "type",
    _PYTHON,
    ("ty.toml", "pyproject.toml"),
    ("check", "--output-format=concise", "--python={python}"),
    line_reader(
        r"^(?P<path>.+?):(?P<line>\d+):\d+: (?:error|(?P<warning>warning))\[(?P<code>[\w-]+)\] (?P<message>.*)"
    ),
    "--(error|warn|ignore|exclude|config-file|python-version|python-platform|extra-search-path)=",
    ("include",),
    marks=("ty.toml",),
    finds_files=True,
    subcommands=("check",),
    strict_flags="^(?!.*(exit-zero-on-warning|error-on-warning=false))",
)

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
        line_reader(r"^(?P<path>.+?):(?P<line>\d+):\d+: (?P<code>[A-Z]+\d+) (?P<message>.*)"),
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
        line_reader(
            r"^(?P<path>.+?):(?:(?P<line>\d+):)?(?:\d+:)* error: (?P<message>.*?)(?:  \[(?P<code>[\w-]+)\])?$"
        ),
        r"--strict.* --(dis)?allow-.* --(no-)?(warn|check|implicit|strict|namespace)-.* --ignore-missing-imports "
        "--explicit-package-bases --(en|dis)able-error-code= --config-file= --python-version= --follow-imports= "
        "--exclude=",
        ("files", "packages", "modules"),
        lax_suffixes=_PYTHON,
        thorough_keys=("strict", "check-untyped-defs", "disallow-untyped-defs"),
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
        finds_files=True,
    ),
    TY,
    Linter(
        "pyrefly",
        "type",
        _PYTHON,
        ("pyrefly.toml", "pyproject.toml"),
        ("check", "--output-format=json", "--python-interpreter-path={python}"),
        _pyrefly,
        "-c= --(config|error|ignore|python-version|python-platform|search-path|project-excludes)=",
        ("project-includes",),
        marks=("pyrefly.toml",),
        finds_files=True,
        subcommands=("check",),
    ),
)
