"""Reads the files that hold many tools' settings, part by part."""

import configparser
import tomllib
from typing import Any

from couldfail.config import decode_text


def sections(path: str, data: bytes | None) -> dict[str, Any] | None:
    """A TOML or INI file as its sections, with `[tool.x]` under `x`. None when it is neither."""
    try:
        text = decode_text(data or b"")
        if path.endswith(".toml"):
            document = tomllib.loads(text)
            tools = document.pop("tool", {})
            return {**document, **tools} if isinstance(tools, dict) else document
        if path.endswith((".ini", ".cfg", ".coveragerc", ".flake8", "pylintrc")):
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(text)
            return {name.removeprefix("tool:"): dict(parser[name]) for name in parser.sections()}
    except (ValueError, configparser.Error):
        pass
    return None


def changed_sections(path: str, old: bytes | None, new: bytes | None) -> set[str] | None:
    """The names of the sections that differ. None when the file cannot be read that way."""
    before, after = sections(path, old), sections(path, new)
    if before is None or after is None:
        return None
    return {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}


def dependencies(path: str, data: bytes | None) -> list[Any]:
    """What a manifest says that the product needs in order to run."""
    parts = sections(path, data) or {}
    keys = (("project", "dependencies"), ("poetry", "dependencies"), ("options", "install_requires"))
    return [part.get(key) if isinstance(part := parts.get(name), dict) else None for name, key in keys]
