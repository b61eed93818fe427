"""Reads the settings of linters and type checkers into one flat form."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from couldfail.change import settings
from couldfail.change.tooling import documents
from couldfail.change.tooling.selection import options

_SHARED = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json", "Cargo.toml")
_SECTIONS = r"(ruff|flake8|mypy|pyright|basedpyright|ty|pyrefly|pylint|eslint|lints)(?:Config|[-.](.*))?"
_OWN_FILES = {
    "ruff": r"\.?ruff\.toml", "flake8": r"\.flake8", "mypy": r"\.?mypy\.ini", "pylint": r"\.?pylintrc",
    "pyright": r"pyrightconfig\.json", "tsc": r"tsconfig[\w.-]*\.json",
    "eslint": r"\.eslint(rc(\.\w+)?|ignore)|eslint\.config\.\w+", "golangci-lint": r"\.golangci\.(ya?ml|toml)",
    "ty": r"ty\.toml", "pyrefly": r"pyrefly\.toml", "oxlint": r"\.oxlintrc\.jsonc?|oxlint\.config\.ts",
    "biome": r"biome\.jsonc?",
}  # fmt: skip
# Tables whose keys are data, and not the names of settings.
_SCOPED = ("per-file-ignores", "extend-per-file-ignores")


class Setting(NamedTuple):
    tool: str
    key: str  # in lower case, with hyphens
    value: str  # one item, for a list
    scope: str = ""  # a glob of the files that it holds for


def holds_settings(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name in _SHARED or any(re.fullmatch(pattern, name) for pattern in _OWN_FILES.values())


def read(path: str, text: str) -> list[Setting]:
    """The settings in a file.

    A tool that has a section, even an empty one, also gets the setting "configured".
    """
    name = path.rpartition("/")[2]
    tool = next((tool for tool, pattern in _OWN_FILES.items() if re.fullmatch(pattern, name)), None)
    if not text and not tool:
        return []
    document = _document(name, text)
    if tool and tool not in ("flake8", "mypy"):
        return [Setting(tool, "configured", ""), *_flatten(tool, "", document, "")] if text else []
    found = []
    for header, part in document.items():
        if match := re.fullmatch(_SECTIONS, header):
            tool = {"basedpyright": "pyright", "lints": "clippy"}.get(match[1], match[1])
            found.append(Setting(tool, "configured", ""))
            for scope in (match[2] or "").split(",") if tool == "mypy" else [""]:
                found += _flatten(tool, "rules" if tool == "clippy" else "", part, _module_glob(scope))
    return found


def of_arguments(tool: str, args: Sequence[str]) -> list[Setting]:
    found: list[Setting] = []
    for flag, value in options(args):
        key = {"-A": "allow", "-D": "deny", "-d": "disable"}.get(flag, flag.lstrip("-"))
        is_switch = re.match(r"strict|(dis)?allow-|warn-|no-|check-|ignore-(missing|errors)", key)
        found += (
            _flatten(tool, key, True if is_switch else value, "") if "$" not in value or is_switch else ()
        )
    return found


def _document(name: str, text: str) -> dict[str, Any]:
    if name == ".eslintignore":
        return {"ignores": [line for line in text.splitlines() if not line.startswith(("#", "!"))]}
    if name.endswith(("js", "ts")):  # a program: only its literals can be read
        text = re.sub(r"(?m)^\s*//.*", "", text)
        rules = re.findall(r"""([\w@/-]+)["']?\s*:\s*\[?\s*["']?(off|warn|error|[012])\b""", text)
        lists = re.findall(r"(?:ignores|ignorePatterns|globalIgnores)\W*?\[([^\]]*)\]", text)
        return {"rules": dict(rules), "ignores": re.findall(r"""["']([^"'\n]+)["']""", " ".join(lists))}
    if name.endswith((".json", ".jsonc", ".eslintrc")):
        return documents.load_json(text) or (documents.load_yaml(text) if name == ".eslintrc" else {})
    if name.endswith((".yml", ".yaml")):
        return documents.load_yaml(text)
    return settings.sections(name, text.encode()) or {}


def _module_glob(module: str) -> str:
    return module.strip().removesuffix(".*").replace(".", "/") + "[./]*" if module.strip() else ""


def _flatten(tool: str, key: str, value: Any, scope: str) -> Iterator[Setting]:
    """One setting for each item of a value, however deeply it is nested."""
    key = key.lower().replace("_", "-")
    if key in _SCOPED:
        pairs = re.findall(r"([^\s,:]+):([^:]*?)(?=[^\s,:]+:|\Z)", value) if isinstance(value, str) else ()
        for glob, codes in pairs or documents.table(value).items():
            yield from _flatten(tool, "ignore", codes, glob)
    elif key == "rules" and isinstance(value, dict):
        yield from _rule_levels(tool, value, scope)
    elif isinstance(value, dict):
        yield from _flatten_table(tool, key, value, scope)
    elif isinstance(value, list):
        for item in value:
            yield from _flatten(tool, key, item, scope)
    else:
        yield from _split_scalar(tool, key, str(value), scope)


def _rule_levels(tool: str, rules: dict[str, Any], scope: str) -> Iterator[Setting]:
    for rule, level in rules.items():
        if isinstance(level, dict) and "level" not in level:  # a group of rules
            yield from _rule_levels(tool, level, scope)
        else:
            level = level["level"] if isinstance(level, dict) else [*documents.listed(level), ""][0]
            yield Setting(tool, f"rule {rule}", str(level), scope)


def _flatten_table(tool: str, key: str, table: dict[str, Any], scope: str) -> Iterator[Setting]:
    """The settings in an `overrides` table hold for the modules or files that it names."""
    scopes, skipped = [scope], ["format", "isort"]
    if key == "overrides":
        modules = [_module_glob(str(module)) for module in documents.listed(table.get("module"))]
        files = [str(glob) for glob in documents.listed(table.get("files"))]
        scopes = modules or files or scopes
        skipped += ["module", "files"]
    for inner_scope in scopes:
        for inner, item in table.items():
            if inner not in skipped:
                yield from _flatten(tool, inner, item, inner_scope)


def _split_scalar(tool: str, key: str, value: str, scope: str) -> Iterator[Setting]:
    """INI files and flags write a list as one text, with commas or spaces."""
    text = re.sub(r"(?m)(^|\s)#.*", "", value)
    is_pattern = (tool, key) == ("mypy", "exclude") or key == "exclude-regex"
    for item in [text.strip()] if is_pattern else re.split(r"[\s,]+", text):
        if item:
            yield Setting(tool, key, item.lower() if item.lower() in ("true", "false") else item, scope)
