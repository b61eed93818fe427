"""A client's settings file, JSON or TOML, which is edited without a change to the user's own bytes."""

import contextlib
import copy
import json
import os
import stat
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from couldfail.agents.clients.json_text import JsonText
from couldfail.agents.clients.toml_text import TomlText
from couldfail.core import limits, screening
from couldfail.core.errors import UserError

_BOM = "\ufeff"


class Document:
    """Edit `data`, then `stage` and `commit`. A link, as into a folder of dotfiles, is written through."""

    def __init__(self, file: Path, *, allows_comments: bool = False) -> None:
        self.file = file
        self._target = Path(os.path.realpath(file))
        self._staged = self._target.with_name(f".{self._target.name}.couldfail")
        try:
            self._bytes = self._read()
            self.text = (self._bytes or b"").decode()
            text = self.text.removeprefix(_BOM)
            self._source = (
                TomlText(text) if file.suffix == ".toml" else JsonText(text, allows_comments=allows_comments)
            )
            screening.document(self._source.data)
        except (ValueError, RecursionError, OSError) as error:
            cause = "it is not UTF-8" if isinstance(error, UnicodeError) else str(error)
            raise UserError("bad-settings", f"{file} cannot be read, so it was left alone: {cause}") from None
        self.exists = self._bytes is not None
        self.data: Any = self._source.data
        if not isinstance(self.data, dict):
            raise UserError("bad-settings", f"{file} does not hold a JSON object, so it was left alone")
        self._original = copy.deepcopy(self.data)

    def _read(self) -> bytes | None:
        return screening.read(self.file, limits.PARSED_BYTES) if self.file.exists() else None

    def get(self, *keys: str) -> Any:
        value = self.data
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def rendered(self) -> str:
        if self.data == self._original:
            return self.text
        try:
            return _BOM * self.text.startswith(_BOM) + self._source.rendered()
        except ValueError:
            raise UserError(
                "bad-settings",
                f"{self.file} was left alone: couldfail's entries belong in an inline table there; "
                "write that table under a [header]",
            ) from None

    def changes(self) -> list[str]:
        """A line for each entry that was removed or added. No other entry shows, as it may be a secret."""
        old, new = Counter(_entries(self._original)), Counter(_entries(self.data))
        return [*(f"- {entry}" for entry in old - new), *(f"+ {entry}" for entry in new - old)]

    def is_stale(self) -> bool:
        """Whether the file has changed since it was read."""
        return self._read() != self._bytes

    def stage(self, text: str) -> None:
        """Write the new text beside the file, with the file's owner and mode."""
        self._target.parent.mkdir(parents=True, exist_ok=True)
        self.unstage()
        self._staged.touch(0o600 if self.exists else 0o644, exist_ok=False)
        with self._staged.open("wb") as stream:
            stream.write(text.encode(errors="backslashreplace"))
            stream.flush()
            os.fsync(stream.fileno())
        if self.exists:
            status = self._target.stat()
            with contextlib.suppress(PermissionError):
                os.chown(self._staged, status.st_uid, status.st_gid)
            self._staged.chmod(stat.S_IMODE(status.st_mode))

    def commit(self) -> None:
        self._staged.replace(self._target)

    def unstage(self) -> None:
        """Remove a staged text, also one that a killed process left."""
        if os.path.lexists(self._staged):
            self._staged.unlink()

    def remove(self) -> None:
        """Remove the file, and its folders up to a hidden one if they are then empty."""
        self._target.unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            self.file.parent.rmdir()
            if self.file.parent.name[0] != "." and self.file.parent.parent.name.startswith("."):
                self.file.parent.parent.rmdir()


def _entries(value: Any, path: str = "") -> Iterator[str]:
    """Each plain value with the keys that lead to it. A flat object in a list, such as a hook, is one value."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _entries(item, f"{path}.{key}" if path else key)
        return
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict) and any(isinstance(inner, list) for inner in item.values()):
            yield from _entries(item, path)
        else:
            yield f"{path}: {json.dumps(item, ensure_ascii=False, default=str)}"


def peek(file: Path, *keys: str, allows_comments: bool = False) -> Any:
    """A value, or None when it or the file cannot be read."""
    try:
        return Document(file, allows_comments=allows_comments).get(*keys)
    except UserError:
        return None
