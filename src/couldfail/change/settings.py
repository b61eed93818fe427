"""Reads the files that hold many tools' settings, part by part."""

import configparser
from typing import Any

from couldfail.core import screening
from couldfail.core.text import decode_text, encoding_of


def sections(path: str, data: bytes | None) -> dict[str, Any] | None:
    """A TOML or INI file as its sections, with `[tool.x]` under `x`. None when it is neither."""
    parts = _as_written(path, data)
    return None if parts is None else {name.removeprefix("tool:"): part for name, part in parts.items()}


def _as_written(path: str, data: bytes | None) -> dict[str, Any] | None:
    try:
        screening.text(data or b"")
        text = decode_text(data or b"")
        if path.endswith(".toml"):
            document = screening.load_toml(text)
            tools = document.pop("tool") if isinstance(document.get("tool"), dict) else {}
            return document | {f"tool:{name}": table for name, table in tools.items()}
        if path.endswith((".ini", ".cfg", ".coveragerc", ".flake8", "pylintrc")):
            # To pytest and tox, keys have case and [DEFAULT] is a section like any other.
            parser = configparser.ConfigParser(interpolation=None, strict=False, default_section="")
            parser.optionxform = str  # type: ignore[assignment, method-assign]
            parser.read_string(text)
            return {name: dict(parser[name]) for name in parser.sections()}
    except (ValueError, configparser.Error):
        pass
    return None


def changed_sections(path: str, old: bytes | None, new: bytes | None) -> set[str] | None:
    """The names of the sections that differ. None when the file cannot be read that way.

    A new encoding changes all of them, and the file as a whole (""): pytest refuses a byte-order mark.
    """
    before, after = _as_written(path, old), _as_written(path, new)
    if before is None or after is None:
        return None
    names = before.keys() | after.keys()
    if old and new and encoding_of(old) != encoding_of(new):
        return {"", *(name.removeprefix("tool:") for name in names)}
    return {name.removeprefix("tool:") for name in names if before.get(name) != after.get(name)}


def dependencies(path: str, data: bytes | None) -> list[Any]:
    """What a manifest says that the product needs in order to run."""
    parts = sections(path, data) or {}
    keys = (("project", "dependencies"), ("poetry", "dependencies"), ("options", "install_requires"))
    return [part.get(key) if isinstance(part := parts.get(name), dict) else None for name, key in keys]
