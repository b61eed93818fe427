"""Finds the differences between a linter's old and new settings that make it report less."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from couldfail.change.tooling.lint_settings import Setting
from couldfail.change.tooling.selection import covers
from couldfail.change.tooling.units import within

EXCLUDES = re.compile(
    r"(extend-)?exclude(-dirs|-files|-regex)?|ignore-?(paths|patterns?)|ignores|project-excludes|skip-(dirs|files)"
)
SCOPES = ("files", "include")  # the files that a tool looks at
_IGNORES = re.compile(r"(extend-)?ignore|disable(-error-code)?|allow")
_SELECTS = re.compile(r"(extend-)?select|enable(-error-code)?|deny")
_STRICT = re.compile(
    r"strict.*|disallow-.*|warn-.*|check-untyped-defs|no-implicit-.*|no(implicit|un|fallthrough).*|checkjs"
)
_LAX = re.compile(
    r"ignore-errors|ignore-missing-imports|allow-.*|implicit-optional|no-(strict|warn|check)-.*|nocheck"
)
_LIMITS = re.compile(r"max-.*|line-length")
_RANKS = {
    "off": 0, "0": 0, "none": 0, "false": 0, "allow": 0, "skip": 0, "warn": 1, "1": 1, "warning": 1,
    "information": 1, "basic": 1, "error": 2, "2": 2, "true": 2, "deny": 2, "forbid": 2, "standard": 2, "strict": 3,
}  # fmt: skip
# Linters that golangci-lint has dropped, renamed or merged into others.
_RETIRED = re.compile(
    r"deadcode|(struct|var|mega|style)check|go(lint|simple|mnd|err113)|gas|interfacer|maligned|scopelint|ifshort"
    r"|nosnakecase|exhaustivestruct|exportloopref|execinquery|tenv|typecheck"
)
_DEFAULT_CODES = {"ruff": ("E4", "E7", "E9", "F"), "flake8": ("",)}


class Loosening(NamedTuple):
    setting: Setting
    words: str
    is_gone: bool = False  # the setting is one of the base's


def is_exclusion(setting: Setting) -> bool:
    return bool(EXCLUDES.fullmatch(setting.key)) or (setting.tool, setting.key) == ("pyright", "ignore")


def applies(setting: Setting, path: str) -> bool:
    """Whether an exclusion, or a setting for some files only, takes in a path."""
    pattern = setting.value if is_exclusion(setting) or setting.key in SCOPES else setting.scope
    is_regex = setting.tool in ("mypy", "pylint", "golangci-lint") or setting.key == "exclude-regex"
    if is_exclusion(setting) and is_regex:
        try:
            return bool(re.search(pattern, path))
        except re.error:
            return False
    pattern = pattern.removeprefix("./").lstrip("/")
    return covers(pattern, path) or covers(f"*/{pattern}", path)


def loosenings(old: Sequence[Setting], new: Sequence[Setting]) -> Iterator[Loosening]:
    for setting in dict.fromkeys(new):
        if setting not in old and (words := _added(setting, old, new)):
            yield Loosening(setting, words + (f" for {setting.scope}" if setting.scope else ""))
    for setting in dict.fromkeys(old):
        if setting not in new and (words := _removed(setting, new)):
            yield Loosening(setting, words, is_gone=True)


def _values(settings: Sequence[Setting], keys: re.Pattern[str] | str, scope: str = "") -> list[str]:
    pattern = re.compile(re.escape(keys)) if isinstance(keys, str) else keys
    return [s.value for s in settings if pattern.fullmatch(s.key) and s.scope in ("", scope)]


def _includes(family: str, code: str) -> bool:
    """`E` and `E5` include `E501`, but `E` does not include `ERA001`."""
    return family in ("", "ALL", "all", code) or bool(re.fullmatch(rf"{re.escape(family)}[CERW]?\d+", code))


def _selected(settings: Sequence[Setting], tool: str) -> list[str]:
    defaults = () if _values(settings, "select") else _DEFAULT_CODES.get(tool, ())
    return [*defaults, *_values(settings, _SELECTS)]


def _added(setting: Setting, old: Sequence[Setting], new: Sequence[Setting]) -> str | None:
    """How a new setting loosens its tool, in words. None if it does not."""
    tool, key, value, scope = setting
    before = _values(old, key, scope)
    if is_exclusion(setting):
        return f"excludes {value}"
    if _IGNORES.fullmatch(key):
        return f"ignores {value}" if _was_reported(setting, old) else None
    if key == "select" and not before and tool in _DEFAULT_CODES:
        return _narrowed_defaults(setting, new)
    if _LAX.fullmatch(key):  # missing stubs for one library are no fault of the project
        is_library = key == "ignore-missing-imports" and scope
        return f"sets {key}" if value == "true" and "true" not in before and not is_library else None
    if _STRICT.fullmatch(key):
        return f"turns off {key}" if value == "false" and _was_strict(key, before, old) else None
    return _relaxed_limit_or_level(key, value, before)


def _was_reported(ignore: Setting, old: Sequence[Setting]) -> bool:
    """Whether the code that a setting ignores used to be selected, and not ignored."""
    tool, _, code, scope = ignore
    was_on = tool not in _DEFAULT_CODES or any(
        _includes(family, code) or _includes(code, family) for family in _selected(old, tool)
    )
    was_ignored = any(_includes(family, code) for family in _values(old, _IGNORES, scope))
    return was_on and not was_ignored


def _narrowed_defaults(select: Setting, new: Sequence[Setting]) -> str | None:
    """A first `select` replaces the tool's default rules. That is reported once, on its first item."""
    selected, items = _selected(new, select.tool), _values(new, select.key)
    keeps_all = all(
        any(_includes(family, code or "F") for family in selected) for code in _DEFAULT_CODES[select.tool]
    )
    return f"selects only {', '.join(items)}" if not keeps_all and select.value == items[0] else None


def _was_strict(key: str, before: list[str], old: Sequence[Setting]) -> bool:
    """Whether a strictness flag was on: by its own value, through `strict`, or by default."""
    if before:
        return "true" in before
    return "true" in _values(old, "strict") or key == "strict-optional"


def _relaxed_limit_or_level(key: str, value: str, before: list[str]) -> str | None:
    if _LIMITS.fullmatch(key) and before and (value + before[0]).isdecimal():
        return f"raises {key} from {before[0]} to {value}" if float(value) > float(before[0]) else None
    if key.startswith(("rule ", "report")) or key in ("typecheckingmode", "follow-imports"):
        was = max((_RANKS.get(level, 0) for level in before), default=2 if key[:4] == "type" else 1)
        return f"sets {key.removeprefix('rule ')} to {value}" if _RANKS.get(value, was) < was else None
    return None


def _removed(setting: Setting, new: Sequence[Setting]) -> str | None:
    tool, key, value, scope = setting
    if _SELECTS.fullmatch(key):
        is_kept = _RETIRED.fullmatch(value) or any(
            _includes(family, value) for family in _selected(new, tool)
        )
        return None if is_kept or "true" in _values(new, "enable-all") else f"no longer selects {value}"
    if key in SCOPES:
        kept = _values(new, key)
        is_kept = not kept or any(covers(within("", place), within("", value)) for place in kept)
        return None if is_kept else f"no longer takes in {value}"
    if _values(new, key, scope):
        return None  # its new value has been judged
    if _STRICT.fullmatch(key) and value == "true" and "true" not in _values(new, "strict"):
        return f"drops {key}"
    if (key.startswith("rule ") and _RANKS.get(value) == 2) or (key, value) == ("typecheckingmode", "strict"):
        return f"drops {key.removeprefix('rule ')}"
    return None
