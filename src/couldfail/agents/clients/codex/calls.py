"""Reads the shell calls in a Codex tool call, and their results: plain, or inside code mode's JavaScript."""

import json
import re
import shlex
from dataclasses import dataclass
from typing import Any

_STRING = r""""(?>[^"\\]|\\.)*+"|'(?>[^'\\]|\\.)*+'|`(?>[^`\\]|\\.)*+`"""
_CALL = re.compile(
    rf"""tools\.(exec_command|shell_command|write_stdin)\(((?>{_STRING}|[^)"'`])*+)""", re.DOTALL
)
_FIELD = re.compile(rf"""["']?\b(cmd|command|workdir|session_id)["']?\s*:\s*({_STRING}|\d+)""", re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_STATUS = re.compile(r"(?m)^(?:Process exited with code|Exit code:) (-?\d{1,10})$")
_RUNNING = re.compile(r"(?m)^Process running with session ID (\d+)$")
_PRINTED_STATUS = re.compile(r"(?i)\bexit(?:_code| code)?\"?\s*[=:]\s*(-?\d{1,10})")


@dataclass
class ShellRequest:
    command: str = ""
    workdir: str = ""
    polls: str = ""  # the session that it waits for


@dataclass
class ShellResult:
    output: str = ""
    exit_code: int | None = None
    session: str = ""  # it is still running
    is_refused: bool = False


def command_text(command: Any) -> str:
    if not isinstance(command, list):
        return str(command)
    is_shell = len(command) == 3 and command[1] in ("-c", "-lc", "-Command")
    return str(command[2]) if is_shell else shlex.join(map(str, command))


def requests_in_arguments(name: str, arguments: dict[str, Any]) -> list[ShellRequest]:
    if name == "write_stdin":
        return [ShellRequest(polls=str(arguments.get("session_id")))]
    command = arguments.get("cmd", arguments.get("command"))
    is_shell = name in ("exec_command", "shell", "shell_command", "container.exec", "local_shell")
    return (
        [ShellRequest(command_text(command), str(arguments.get("workdir") or ""))]
        if command and is_shell
        else []
    )


def _value(literal: str) -> str:
    if literal.isdigit():
        return literal
    return re.sub(r"(?s)\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), literal[1:-1])


def requests_in_script(script: str) -> list[ShellRequest]:
    calls = []
    for name, arguments in _CALL.findall(script):
        fields = {key: _value(literal) for key, literal in reversed(_FIELD.findall(arguments))}
        if found := requests_in_arguments(name, fields):
            calls += found
        else:  # computed, most often from a list of commands in the script
            texts = (_value(literal) for literal in re.findall(_STRING, script, re.DOTALL))
            commands = [text for text in texts if re.match(r"[a-z][\w.-]* [\w.-]", text)]
            calls.append(ShellRequest("\n".join(commands[:50]), fields.get("workdir", "")))
    return calls


def _object(text: str) -> Any:
    try:
        return json.loads(text) if text[:1] in ("{", "[") else None
    except (ValueError, RecursionError):
        return None


def _within(value: Any, depth: int = 0) -> list[ShellResult]:
    """The results that a script printed, however it wrapped them."""
    if isinstance(value, dict) and isinstance(value.get("output"), str):
        details = value["metadata"] if isinstance(value.get("metadata"), dict) else {}
        code = value.get("exit_code", value.get("exit", details.get("exit_code")))
        is_over = isinstance(code, int)
        return [
            ShellResult(
                value["output"],
                code if is_over else None,
                "" if is_over else str(value.get("session_id") or ""),
            )
        ]
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [found for item in inner for found in _within(item, depth + 1)] if depth < 3 else []


def plain_outcome(text: str) -> ShellResult:
    if found := _within(_object(text)):
        return found[0]
    header, separator, output = text.partition("Output:\n")
    code, running = _STATUS.search(header[:400]), _RUNNING.search(header[:400])
    if not separator or not (code or running):
        return ShellResult(text, is_refused=not separator)
    return ShellResult(output, int(code[1]) if code else None, running[1] if running else "")


def script_outcomes(parts: list[str], number: int) -> list[ShellResult]:
    """Return a result for each of `number` calls; or one for them all, if they cannot be told apart."""
    found = []
    for part in parts:
        value = _object(part)
        if within := _within(value):
            found += within
            continue
        if isinstance(value, dict):
            part = "\n".join(item for item in value.values() if isinstance(item, str))
        code = _PRINTED_STATUS.search(part.partition("\n")[0][:80]) or _PRINTED_STATUS.match(
            part.rstrip().rpartition("\n")[2]
        )
        session = re.search(r"(?im)^session(?:_id| id)?\s*[=:]\s*(\d+)$", part[:80] + "\n" + part[-80:])
        found.append(
            ShellResult(part, int(code[1]) if code else None, session[1] if session and not code else "")
        )
    if len(found) == number:
        return found
    codes = [outcome.exit_code for outcome in found if outcome.exit_code is not None]
    session_id = next((outcome.session for outcome in found if outcome.session), "")
    return [
        ShellResult(
            "\n".join(o.output for o in found), codes[0] if len(codes) == number == 1 else None, session_id
        )
    ]
