"""Reads and rewrites a client's settings file, JSON or TOML, keeping its layout."""

import json
import os
import re
from pathlib import Path
from typing import Any

from couldfail.errors import UserError
from couldfail.state import write_atomically

_BOM = "\ufeff"


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(table := dict(pairs)) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {next(key for key in keys if keys.count(key) > 1)!r} is there twice")
    return table


class Document:
    def __init__(self, file: Path) -> None:
        self.file = file
        self.exists = file.exists()
        try:
            self.text = file.read_bytes().decode() if self.exists else ""
            self.data: Any = self._parse(self.text.removeprefix(_BOM))
        except (ValueError, RecursionError, OSError) as error:
            cause = "it is not UTF-8" if isinstance(error, UnicodeError) else str(error)
            raise UserError("bad-settings", f"{file} cannot be read, so it was left alone: {cause}") from None
        if not isinstance(self.data, dict):
            raise UserError("bad-settings", f"{file} does not hold a JSON object, so it was left alone")

    def _parse(self, text: str) -> Any:
        if self.file.suffix == ".toml":
            import tomlkit

            return tomlkit.parse(text)
        return json.loads(text, object_pairs_hook=_no_repeats) if text.strip() else {}

    def get(self, *keys: str) -> Any:
        value = self.data
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def rendered(self) -> str:
        bare = self.text.removeprefix(_BOM)
        if self.exists and self.data == self._parse(bare):
            return self.text
        if self.file.suffix == ".toml":
            text: str = self.data.as_string().replace("\r\n", "\n").rstrip("\n")
        else:
            found = re.search(r'(?m)^([ \t]+)"', bare)
            indent = found[1] if found else None if '"' in bare and "\n" not in bare.strip() else "  "
            is_tight = indent is None and '": ' not in bare
            text = json.dumps(
                self.data,
                indent=indent,
                ensure_ascii="\\u" in bare,
                separators=(",", ":") if is_tight else None,
            )
        text += "\n" if bare.endswith("\n") or not bare else ""
        return _BOM * self.text.startswith(_BOM) + text.replace("\n", "\r\n" if "\r\n" in bare else "\n")

    def write(self) -> None:
        """Through a link, as into a folder of dotfiles."""
        target = Path(os.path.realpath(self.file))
        mode = target.stat().st_mode if self.exists else 0o644
        write_atomically(target, self.rendered().encode(errors="backslashreplace"))
        target.chmod(mode)


def peek(file: Path, *keys: str) -> Any:
    """A value, or None when it or the file cannot be read."""
    try:
        return Document(file).get(*keys)
    except UserError:
        return None
