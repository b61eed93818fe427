"""The linters and type checkers of JavaScript and TypeScript."""

import json
from collections.abc import Callable, Sequence
from itertools import pairwise
from urllib.parse import unquote

from couldfail.change.tooling.documents import load_json
from couldfail.engine.runners.linter import Complaint, Linter, line_reader

JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs")
SCRIPTS = (*JAVASCRIPT, ".ts", ".tsx", ".mts", ".cts")
_COMPONENTS = (".vue", ".svelte")
_ESLINT = (
    *(f"eslint.config.{end}" for end in ("js", "mjs", "cjs", "ts", "mts")),
    *(f".eslintrc{end}" for end in ("", ".js", ".cjs", ".json", ".yml")),
)
_OXLINT = (".oxlintrc.json", ".oxlintrc.jsonc", "oxlint.config.ts")
_BIOME = ("biome.json", "biome.jsonc")
_NO_WARNINGS = r"--max-warnings[= ]0\b|--deny-warnings|--(error|fail)-on-warnings"


def _eslint(output: str) -> list[Complaint]:
    return [
        Complaint(
            file["filePath"],
            item.get("line", 1),
            item["ruleId"] or "",
            item["message"],
            is_warning=item["severity"] < 2,
        )
        for file in json.loads(output)
        for item in file["messages"]
        if item["severity"] == 2 or item["ruleId"]  # it also warns of each ignored file that we name
    ]


def _oxlint(output: str) -> list[Complaint]:
    report = json.loads(output[output.find("{") :])
    if not report["number_of_files"]:  # it fails, with a complaint about no file of the project
        return [Complaint("", 1, "", "every file is ignored")]
    return [
        Complaint(
            item["filename"],
            item["labels"][0]["span"]["line"] if item["labels"] else 1,
            item.get("code", ""),
            item["message"],
            is_warning=item["severity"] != "error",
        )
        for item in report["diagnostics"]
    ]


def _biome(output: str) -> list[Complaint]:
    """Its JSON is declared unstable, so this reads its annotations for GitHub."""
    read = line_reader(
        r"^::(?:error|(?P<warning>warning)) title=(?P<code>[^,]*),file=(?P<path>.+?),line=(?P<line>\d+).*?"
        r"::(?P<message>.*)"
    )
    return [each._replace(path=unquote(each.path), message=unquote(each.message)) for each in read(output)]


def _svelte_check(output: str) -> list[Complaint]:
    rows = (row.partition(" ")[2] for row in output.splitlines())  # each starts with the time
    return [
        Complaint(
            item["filename"],
            item["start"]["line"] + 1,
            str(item.get("code", "")),
            item["message"].split("\n")[0],
            is_warning=item["type"] != "ERROR",
        )
        for item in (json.loads(row) for row in rows if row.startswith("{"))
    ]


def _typescript_projects(read: Callable[[str], str], commands: Sequence[Sequence[str]]) -> list[str]:
    """What the compiler is to check. Only a build follows a project's references to others."""
    named = [
        [after for flag, after in pairwise(args) if flag in ("-p", "--project", "-b", "--build")]
        for args in commands
    ]
    named = [[word for word in words if not word.startswith(("-", "$"))] for words in named]
    project = named[0][0] if named and all(named) else "tsconfig.json"
    if load_json(read(project if project.endswith(".json") else f"{project}/tsconfig.json")).get(
        "references"
    ):
        return ["--build", project, "--force"]
    return ["--project", project, "--noEmit"]


TSC = Linter(
    "tsc",
    "type",
    SCRIPTS,
    ("tsconfig.json",),
    ("--pretty", "false"),
    line_reader(r"^(?P<path>.+?)\((?P<line>\d+),\d+\): error (?P<code>TS\d+): (?P<message>.*)"),
    "--strict --skipLibCheck",
    is_whole=True,
    generators=(("svelte-kit", "sync"), ("react-router", "typegen"), ("next", "typegen")),
    leading_args=_typescript_projects,
    lax_suffixes=JAVASCRIPT,
    thorough_keys=("checkjs",),
)

LINTERS = (
    Linter(
        "eslint",
        "lint",
        (*SCRIPTS, *_COMPONENTS),
        _ESLINT,
        ("--format=json",),
        _eslint,
        marks=_ESLINT,
        strict_flags=_NO_WARNINGS,
    ),
    Linter(
        "oxlint",
        "lint",
        (*SCRIPTS, *_COMPONENTS),
        _OXLINT,
        ("--format=json",),
        _oxlint,
        "-[ADWc]= --(allow|deny|warn|config|tsconfig|ignore-path)= --.*-plugin --type-aware",
        marks=_OXLINT,
        strict_flags=_NO_WARNINGS,
    ),
    Linter(
        "biome",
        "lint",
        (*SCRIPTS, *_COMPONENTS),
        _BIOME,
        ("lint", "--reporter=github", "--max-diagnostics=none", "--no-errors-on-unmatched"),
        _biome,
        "--(only|skip|config-path)=",
        marks=_BIOME,
        subcommands=("check", "lint", "ci"),
        strict_flags=_NO_WARNINGS,
    ),
    Linter(
        "svelte-check",
        "type",
        (*SCRIPTS, ".svelte"),
        (),
        ("--output=machine-verbose",),
        _svelte_check,
        "--tsconfig= --compiler-warnings=",
        marks=("svelte.config.js", "svelte.config.ts"),
        is_whole=True,
        strict_flags=_NO_WARNINGS,
        replaces="tsc",
        generators=TSC.generators,
    ),
    TSC._replace(name="vue-tsc", suffixes=(*SCRIPTS, ".vue"), marks=TSC.homes, replaces="tsc"),
    TSC,
)
