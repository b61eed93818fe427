"""Reads `done.toml`, or the `done` blocks of a Markdown file, keeping each key's line."""

import difflib
import re
from typing import Any, NamedTuple, get_args

import msgspec

from couldfail.core import limits, screening
from couldfail.core.config import offending_line
from couldfail.core.errors import PastLimit, UserError
from couldfail.core.text import decode_text
from couldfail.engine.done.criteria import (
    VERSION,
    Action,
    BrowserStep,
    Criterion,
    CriterionCheck,
    Definition,
    State,
)

_PARTS = {
    "claim": "the behaviour that is claimed",
    "check": "the check that could disprove it",
    "failure": "what failure looks like",
    "evidence": "the evidence to keep",
}
_FENCE = re.compile(r"(\s*)(`{3,}|~{3,})\s*(.*?)\s*$")
_HEADER = re.compile(r"""\s*\[\[\s*["']?criteri(on|a)["']?\s*\]\]""")
_KEY = re.compile(r"""\s*(?:\[+criteri(?:on|a)\.)?["']?([\w-]+)["']?\s*[=.\]]""")


class Problem(NamedTuple):
    line: int
    message: str
    is_error: bool = True


def _blocks(text: str) -> str | None:
    """The text with every line outside a `done` block blanked."""
    kept, fence, is_ours, found = [], None, False, False
    for line in text.split("\n"):
        mark = _FENCE.match(line)
        if fence and mark and mark[2].startswith(fence[2]) and not mark[3]:
            fence = None
        elif not fence and mark:
            fence, is_ours = mark, "done" in mark[3].lower().split()[:2]
            found |= is_ours
        elif fence and is_ours:
            kept.append(line.removeprefix(fence[1]))
            continue
        kept.append("")
    return "\n".join(kept) if found else None


def read(path: str, data: bytes) -> tuple[Definition, list[Problem]]:
    definition = Definition(path)
    if len(data) > limits.DEFINITION_BYTES:
        return definition, [
            Problem(1, f"the file is above the limit of {limits.size(limits.DEFINITION_BYTES)}")
        ]
    try:
        definition.text = decode_text(data)
        text = definition.text if path.endswith(".toml") else _blocks(definition.text)
        if text is None:
            return definition, [
                Problem(1, "it has no fenced `done` block; `couldfail done init FILE` adds one")
            ]
        document = screening.load_toml(text)
    except UnicodeDecodeError as error:
        return definition, [
            Problem(data[: error.start].count(b"\n") + 1, "it is not UTF-8; save it as UTF-8")
        ]
    except PastLimit as error:
        return definition, [Problem(1, str(error))]
    except ValueError as error:
        place = re.search(r" \(at line (\d+).*", str(error))
        line = int(place[1]) if place else definition.text.rstrip().count("\n") + 1
        return definition, [
            Problem(
                line, f"it is not valid TOML: {str(error).partition(' (at ')[0]}{offending_line(data, error)}"
            )
        ]
    return definition, _criteria(document, text, definition)


def require(path: str, data: bytes, where: str = "") -> Definition:
    definition, problems = read(path, data)
    if problems:
        listed = "\n".join(f"{path}:{problem.line}{where}: {problem.message}" for problem in problems)
        raise UserError("bad-done", listed)
    return definition


def _lines(text: str) -> list[dict[str, int]]:
    """The line of each key: for the top level, and then for each criterion."""
    found, is_in_a_string = [{"": 1}], False
    for number, line in enumerate(text.split("\n"), 1):
        if not is_in_a_string and _HEADER.match(line):
            found.append({"": number})
        elif not is_in_a_string and (key := _KEY.match(line)):
            found[-1].setdefault(key[1].replace("-", "_"), number)
        is_in_a_string ^= bool((line.count('"""') + line.count("'''")) % 2)
    return found


def _criteria(document: dict[str, Any], text: str, definition: Definition) -> list[Problem]:
    top, *places = _lines(text)
    version = document.pop("version", VERSION)
    if version != VERSION:
        return [
            Problem(
                top.get("version", 1),
                f"it has `version = {version!r}`, but this couldfail reads `version = {VERSION}`",
            )
        ]
    tables = document.pop("criterion", None) or document.pop("criteria", [])
    problems = [
        Problem(top.get(key, 1), f"unknown key '{key}'; each criterion starts with [[criterion]]")
        for key in document
    ]
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        return [Problem(1, "each criterion starts with [[criterion]], in double brackets")]
    if not tables and not problems:
        return [Problem(1, "it has no criterion; each starts with [[criterion]]")]
    for number, table in enumerate(tables):
        lines = places[number] if len(places) == len(tables) else top
        criterion, found = _criterion(table, lines)
        problems += found
        if criterion and criterion.id in definition.lines:
            problems.append(Problem(lines.get("id", lines[""]), f"two criteria have the id '{criterion.id}'"))
        elif criterion:
            definition.criteria.append(criterion)
            definition.lines[criterion.id] = lines
    return problems


def _normal(table: dict[str, Any]) -> dict[str, Any]:
    """Expand the short forms, such as one text in place of a list."""
    table = {key.replace("-", "_"): value for key, value in table.items()}
    for key in ("evidence", "files", "may_change", "tests"):
        if isinstance(value := table.get(key), str):
            table[key] = [value] if value.strip() else []
    if table.get("pixels") is True:
        table["pixels"] = []
    if isinstance(owners := table.get("owner"), list):
        table["owner"] = " ".join(map(str, owners))
    if isinstance(check := table.get("check"), str | dict):
        table["check"] = (
            _normal(check) if isinstance(check, dict) else {"command": check} if check.strip() else {}
        )
    return table


def id_for(claim: str) -> str:
    return "-".join(re.findall(r"\w+", claim.lower())[:8])[:80] or "criterion"


def _criterion(table: dict[str, Any], lines: dict[str, int]) -> tuple[Criterion | None, list[Problem]]:
    """Turn one table into a criterion, or else into its problems. `lines` has each key's line."""
    table = _normal(table)
    faults = _faults_in_keys(table)
    if not faults:
        if not str(table.get("owner", "")).strip():
            table.pop("owner", None)
        table["id"] = str(table.get("id") or id_for(str(table["claim"])))
        try:
            return msgspec.convert(table, Criterion), []
        except msgspec.ValidationError as error:
            faults = [_fault_in_value(error, lines)]
    return None, [Problem(lines.get(key, lines[""]), message) for key, message in faults]


def _faults_in_keys(table: dict[str, Any]) -> list[tuple[str, str]]:
    """Each unknown, missing or mistyped key, with a message."""
    check: dict[str, Any] = table["check"] if isinstance(table.get("check"), dict) else {}
    faults = [
        (key, f"unknown key '{key}'" + _hint(key, known.__struct_fields__))
        for given, known in ((table, Criterion), (check, CriterionCheck))
        for key in given
        if key not in known.__struct_fields__
    ]
    faults += [
        (key, f"this criterion lacks `{key}`: {meaning}")
        for key, meaning in _PARTS.items()
        if not table.get(key) or not str(table[key]).strip()
    ]
    faults += [
        ("check", f"`{key}` has a no-break space; type a plain space")
        for key in ("command", "start")
        if "\xa0" in str(check.get(key))
    ]
    return faults


def _fault_in_value(error: msgspec.ValidationError, lines: dict[str, int]) -> tuple[str, str]:
    """The key that msgspec complains of, and a message that lists what would do."""
    message, _, place = str(error).partition(" - at `$.")
    keys = re.findall(r"[a-z_]+", place)
    choices = {"do": get_args(Action), "expect": get_args(State)}.get(keys[-1] if keys else "")
    choices = BrowserStep.__struct_fields__ if "unknown field" in message else choices
    message = "it may hold only letters, digits, dots and dashes" if keys == ["id"] else message
    known = next((key for key in reversed(keys[:2]) if key in lines), "")
    return known, f"{place.rstrip('`')}: {message}" + (f"; use {', '.join(choices)}" if choices else "")


def _hint(key: str, known: tuple[str, ...]) -> str:
    if key in Criterion.__struct_fields__:
        return " in the check; move it above [criterion.check]"
    close = difflib.get_close_matches(key, known, 1)
    return f"; did you mean '{close[0]}'?" if close else f"; use {', '.join(known)}"
