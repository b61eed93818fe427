"""tox environments. Commands run without a shell, and the first failure ends the run."""

import re
import shlex
from typing import Any

from couldfail.change import settings
from couldfail.change.tooling.documents import find_line, listed, table
from couldfail.change.tooling.units import Mask, Piece, Read, Unit, folder_of
from couldfail.languages.shell import Task

EVERY = "*"  # the unit for a call whose environment is not known

_CONDITION = re.compile(r"([\w!{},.-]+): +(.*)")


def units(path: str, read: Read, args: tuple[str, ...]) -> dict[str, Unit]:
    text = read(path)
    core, base, named = _tables(path, text)
    if not base and not named:
        return {}
    passed = shlex.join(args[args.index("--") + 1 :]) if "--" in args else ""
    default = [name for entry in listed(core.get("env_list", core.get("envlist"))) for name in _names(entry)]
    found = {}
    for name in dict.fromkeys(["py", *default, *named]):
        env = base | named.get(name, {})
        header = f"testenv:{name}]" if f"testenv:{name}]" in text else f"env.{name}]"
        pieces = []
        for command in _commands(env, name):
            line = find_line(text, header, "commands", command.lstrip("- ").partition(" ")[0])
            mask = None
            if command.startswith("-"):
                mask = Mask("a leading `-` makes tox ignore its status", path, line)
            elif str(env.get("ignore_outcome")).lower() == "true":
                mask = Mask("tox has `ignore_outcome` set", path, find_line(text, header, "ignore_outcome"))
            work = _substituted(command.lstrip("- "), passed, base)
            pieces.append(Piece(path, line, work, folder_of(path), mask=mask))
        found[name] = Unit(f"`tox -e {name}`", pieces, name == "py" and (not default or name in default))
    line = find_line(text, "envlist" if "envlist" in text else "env_list")
    for name, called in (("", default or ["py"]), (EVERY, list(found))):
        found[name] = Unit(
            "`tox`", [Piece(path, line, Task("tox", tuple(called), args), folder_of(path))], not name
        )
    return found


def _tables(path: str, text: str) -> tuple[dict[str, Any], dict[str, Any], dict[str, dict[str, Any]]]:
    """The global settings, those of every environment, and those of the named ones."""
    parts = settings.sections(path, text.encode()) or {}
    if path.endswith(".toml"):
        core = parts if path.endswith("tox.toml") else table(parts, "tox")
        if not isinstance(core.get("legacy_tox_ini"), str):
            return core, table(core, "env_run_base"), {k: table(v) for k, v in table(core, "env").items()}
        parts = settings.sections("tox.ini", core["legacy_tox_ini"].encode()) or {}
    named = {
        name: part
        for header, part in parts.items()
        if header.startswith("testenv:")
        for name in _names(header[8:])
    }
    return table(parts, "tox") or table(parts, "tox:tox"), table(parts, "testenv"), named


def _names(entry: Any) -> list[str]:
    """`py{311,312}-tests, lint` as three names."""
    names: list[str] = []
    pending = re.findall(r"(?:[^\s,{}]|\{[^{}]*\})+", entry) if isinstance(entry, str) else []
    while pending and len(names) < 200:
        name = pending.pop(0)
        if group := re.search(r"\{([^{}]*)\}", name):
            pending[:0] = [name.replace(group[0], part.strip(), 1) for part in group[1].split(",")]
        else:
            names.append(name)
    return names


def _commands(env: dict[str, Any], name: str) -> list[str]:
    commands = []
    for value in (env.get(key) for key in ("commands_pre", "commands", "commands_post")):
        if not isinstance(value, str):
            commands += [" ".join(map(_word, listed(command))) for command in listed(value)]
            continue
        for line in value.replace("\\\n", " ").splitlines():
            conditional = _CONDITION.fullmatch(line.strip())
            if not conditional or _holds(conditional[1], name):
                commands.append(conditional[2] if conditional else line.strip())
    return [command for command in commands if command]


def _word(value: Any) -> str:
    if isinstance(value, str):
        return shlex.quote(value) if " " in value else value
    default = " ".join(map(str, listed(table(value).get("default"))))
    return f"{{posargs:{default}}}" if table(value).get("replace") == "posargs" else "$TOX"


def _holds(condition: str, name: str) -> bool:
    factors = name.split("-")
    return any(
        all((factor.lstrip("!") in factors) != factor.startswith("!") for factor in option.split("-"))
        for option in _names(condition)
    )


def _substituted(command: str, passed: str, base: dict[str, Any]) -> str:
    def value(match: re.Match[str]) -> str:
        key, _, default = match[1].partition(":")
        if key == "posargs":
            return passed or default
        return {"toxinidir": ".", "tox_root": ".", "envpython": "python", "env_python": "python"}.get(
            key, "$TOX"
        )

    command = command.replace("{[testenv]commands}", " && ".join(_commands(base, "py")))
    while (simpler := re.sub(r"\{([^{}]*)\}", value, command, count=1)) != command and "{" not in passed:
        command = simpler
    return command
