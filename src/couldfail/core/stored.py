"""Refuses a stored file that a later couldfail wrote, since reading it could lose what it holds."""

from typing import TypeVar

import msgspec

from couldfail.core.errors import UserError

T = TypeVar("T")


def require_known_version(
    name: object, version: object, newest: int, slug: str, key: str = "version"
) -> None:
    """A version that is no number passes, and is left to the format's own validation."""
    if isinstance(version, int) and version > newest:
        raise UserError(slug, f"{name} has {key} {version}, but this couldfail reads {newest}; upgrade it")


def decode_json(
    name: object, data: bytes | str, kind: type[T], newest: int, slug: str, key: str = "version"
) -> T:
    """Decode a file's JSON as `kind`. The version is read first, as a later one may have any form."""
    if version := msgspec.json.decode(data, type=dict[str, msgspec.Raw]).get(key):
        require_known_version(name, msgspec.json.decode(version), newest, slug, key)
    return msgspec.json.decode(data, type=kind)
