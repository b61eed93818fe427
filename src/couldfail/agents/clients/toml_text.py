"""Writes added and removed keys back into the TOML text that they were read from, and keeps every other line.

tomlkit cannot do this: when it removes a table, the comments that follow the table go too.
"""

import re
import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

from couldfail.core import screening

Keys = tuple[str, ...]


class _Statement(NamedTuple):
    text: str  # whole lines
    table: Keys  # the one that it stands in, or opens
    keys: Keys = ()  # from the top; none for a comment or an empty line

    @property
    def is_header(self) -> bool:
        return self.text.lstrip().startswith("[")


def _first_keys(value: Any) -> Keys:
    """The keys that lead to the first value of a table."""
    keys: list[str] = []
    while isinstance(value, dict) and value:
        key, value = next(iter(value.items()))
        keys.append(key)
    return tuple(keys)


def _statements(text: str) -> Iterator[_Statement]:
    table: Keys = ()
    lines = ""
    for line in re.findall(r"[^\n]*\n", text):
        may_end = not lines or any(end in line for end in ("]", "}", '"""', "'''"))
        lines += line
        try:
            keys = _first_keys(tomllib.loads(lines)) if may_end else None
        except tomllib.TOMLDecodeError:  # the value goes on in the next line
            continue
        if keys is not None:
            is_header = _Statement(lines, table).is_header
            table = keys if is_header else table
            yield _Statement(lines, table, keys if is_header or not keys else table + keys)
            lines = ""


def _is_gone(data: Any, keys: Keys) -> bool:
    for key in keys:
        if not isinstance(data, dict):  # an array of tables, which is never edited
            return False
        if key not in data:
            return True
        data = data[key]
    return False


def _added(old: dict[str, Any], new: dict[str, Any], table: Keys = ()) -> Iterator[tuple[Keys, str, Any]]:
    for key, value in new.items():
        if isinstance(value, dict):
            yield from _added(old.get(key, {}), value, (*table, key))
        elif key not in old:
            yield table, key, value


class TomlText:
    """Add to or remove from the tables in `data`, then call `rendered`."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.data = screening.load_toml(text)
        self._newline = "\r\n" if "\r\n" in text else "\n"

    def rendered(self) -> str:
        """Raises ValueError when the change would have to be made inside a line, as in an inline table."""
        lacking = self._newline if self._text and not self._text.endswith("\n") else ""
        kept: list[_Statement] = []
        for statement in _statements(self._text + lacking):
            if not _is_gone(self.data, statement.keys):
                kept.append(statement)
            elif statement.is_header and kept and not kept[-1].text.strip():
                kept.pop()
        for table, key, value in _added(tomllib.loads(self._text), self.data):
            self._insert(kept, table, key, value)
        text = "".join(statement.text for statement in kept)
        text = re.sub(r"\r?\n\Z", "", text) if lacking else text
        if _comparable(tomllib.loads(text)) != _comparable(self.data):
            raise ValueError("the entry is part of a longer line")
        return text

    def _insert(self, statements: list[_Statement], table: Keys, key: str, value: Any) -> None:
        import tomlkit

        def end_of_table() -> int | None:
            places = range(len(statements), 0, -1)
            return next(
                (n for n in places if statements[n - 1].table == table and statements[n - 1].keys), None
            )

        at = end_of_table()
        if at is None and table:
            header = f"[{tomlkit.key(table).as_string()}]{self._newline}"
            statements += [_Statement(self._newline, table), _Statement(header, table, table)]
            at = len(statements)
        elif at is None:
            at = int(self._text.startswith("#:"))  # `#:schema` must stay first
        line = f"{tomlkit.key(key).as_string()} = {tomlkit.item(value).as_string()}{self._newline}"
        statements.insert(at, _Statement(line, table, (*table, key)))


def _comparable(value: Any) -> Any:
    """Without empty tables, which need no line, and with values as text, since `nan` does not equal itself."""
    if not isinstance(value, dict):
        return repr(value)
    return {key: inner for key, item in value.items() if (inner := _comparable(item))}
