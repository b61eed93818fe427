"""The linters and type checkers of JavaScript and TypeScript."""

import json

from couldfail.engine.runners.linter import Complaint, Linter, line_reader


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

LINTERS = (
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
        line_reader(r"^(?P<path>.+?)\((?P<line>\d+),\d+\): error (?P<code>TS\d+): (?P<message>.*)"),
        is_whole=True,
    ),
)
