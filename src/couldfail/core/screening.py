"""Refuses input that is past a limit, before a parser spends time or memory on it."""

import contextlib
import os
import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

from couldfail.core import limits
from couldfail.core.errors import PastLimit
from couldfail.core.text import decode_leniently

TOO_DEEP = f"is nested past the limit of {limits.NESTING} levels"
_STEPS = {**dict.fromkeys("([{", 1), **dict.fromkeys(")]}", -1)}
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?>[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\."""
_LONG_KEY = rf"(?m)(?:^|[\[{{,])(?:{_KEY_PART}){{{limits.NESTING}}}"


@contextlib.contextmanager
def naming(name: str) -> Iterator[None]:
    """Say which file a refusal is about."""
    try:
        yield
    except PastLimit as refusal:
        raise PastLimit(refusal.fault, refusal.name or name) from None


@contextlib.contextmanager
def recursive_parser(source: str, opening: str) -> Iterator[None]:
    """Refuse text that overflows a parser's stack. `opening` matches what begins a level: with too few
    of those to be past the limit, the overflow is a bug of ours."""
    try:
        yield
    except RecursionError:
        if len(re.findall(opening, source)) <= limits.NESTING:
            raise
        raise PastLimit(TOO_DEEP) from None


@contextlib.contextmanager
def _despite_syntax(*errors: type[Exception]) -> Iterator[None]:
    """Ignore syntax errors, which the file's own reader reports, but let PastLimit through."""
    with contextlib.suppress(*errors):
        try:
            yield
        except ValueError as error:
            if isinstance(error, PastLimit):
                raise


def too_large(most: int) -> PastLimit:
    return PastLimit(f"is above the limit of {limits.size(most)}")


def read(file: Path, most: int) -> bytes:
    """Read a file, a pipe or a device. Raises PastLimit once it has given more than `most` bytes."""
    data = bytearray()
    with file.open("rb") as stream:
        is_large = os.fstat(stream.fileno()).st_size > most
        while not is_large and (chunk := stream.read(limits.MB)):
            data += chunk
            is_large = len(data) > most
    if is_large:
        raise too_large(most)
    return bytes(data)


def ending(file: Path, most: int = 256 * 1024) -> str:
    """The end of a log of any size."""
    with file.open("rb") as stream:
        stream.seek(max(0, os.fstat(stream.fileno()).st_size - most))
        return stream.read(most).decode(errors="replace")


def text(data: bytes) -> None:
    """Raise PastLimit for a text that is too large, or has too long a line."""
    if len(data) > limits.PARSED_BYTES:
        raise too_large(limits.PARSED_BYTES)
    if len(data) > limits.LINE_BYTES and max(map(len, data.splitlines())) > limits.LINE_BYTES:
        raise PastLimit(f"has a line above the limit of {limits.LINE_BYTES:,} bytes")


def is_plain(data: bytes) -> bool:
    """Whether a text is within the limits on size and line length."""
    with contextlib.suppress(PastLimit):
        text(data)
        return True
    return False


def is_deep(code: str) -> bool:
    """Whether the brackets in some code nest past the limit."""
    return max(accumulate(map(_STEPS.__getitem__, re.findall(r"[][(){}]", code))), default=0) > limits.NESTING


def document(value: Any) -> None:
    """Raise PastLimit if parsed tables and lists nest too deeply."""
    level = [value]
    for _ in range(limits.NESTING + 1):
        holders = (
            each.values() if isinstance(each, dict) else each
            for each in level
            if isinstance(each, dict | list)
        )
        if not (level := [inner for holder in holders for inner in holder]):
            return
    raise PastLimit(TOO_DEEP)


def load_toml(source: str) -> dict[str, Any]:
    """Parse TOML within the limits. Raises ValueError for all that it cannot read."""
    import tomllib  # a hook that reads shell needs none of it

    text(source.encode(errors="replace"))
    if source.count(".") >= limits.NESTING and re.search(_LONG_KEY, source):  # it takes quadratic memory
        raise PastLimit(TOO_DEEP)
    with recursive_parser(source, r"[\[{]"):
        document(found := tomllib.loads(source))
    return found


def yaml(source: str) -> None:
    """Raise PastLimit for YAML that is too deep or too large. Aliases are counted without being expanded."""
    import yaml

    def events() -> Iterator[yaml.Event]:
        with _despite_syntax(yaml.YAMLError):
            yield from yaml.parse(source, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))

    anchors: dict[str | None, tuple[int, int]] = {}
    enclosing: list[tuple[str | None, int, int]] = []
    values = deepest = 0
    for event in events():
        if isinstance(event, yaml.CollectionStartEvent):
            enclosing.append((event.anchor, values, deepest))
            values, deepest = values + 1, len(enclosing)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, around = enclosing.pop()
            anchors[anchor], deepest = (values - before, deepest - len(enclosing)), max(deepest, around)
        elif isinstance(event, yaml.AliasEvent):
            more, height = anchors.get(event.anchor, (1, 0))
            values, deepest = values + more, max(deepest, len(enclosing) + height)
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = 1 + len(event.value) // 16, 0  # a long one counts as several
            values += anchors[event.anchor][0]
        if deepest > limits.NESTING:
            raise PastLimit(TOO_DEEP)
        if values > limits.YAML_VALUES:
            raise PastLimit(f"expands past the limit of {limits.YAML_VALUES:,} values")


def xml(data: bytes) -> None:
    """Raise PastLimit for XML that is too deep, or declares an entity, which could expand without end."""
    from xml.parsers import expat

    depth = 0

    def step(change: int) -> None:
        nonlocal depth
        if (depth := depth + change) > limits.NESTING:
            raise PastLimit(TOO_DEEP)

    def refuse(*declaration: object) -> None:
        raise PastLimit("declares an XML entity")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = lambda *tag: step(1), lambda tag: step(-1)
    parser.EntityDeclHandler = refuse
    with _despite_syntax(expat.ExpatError, LookupError):
        parser.Parse(data, True)


class Allowance:
    """What is left of the text that one file's variables and references may expand to."""

    def __init__(self) -> None:
        self._left = limits.EXPANDED_CHARACTERS

    def spend(self, added: str = "") -> str:
        self._left -= max(len(added), 16)  # so that references to nothing run out too
        if self._left < 0:
            raise PastLimit(f"expands past the limit of {limits.size(limits.EXPANDED_CHARACTERS)}")
        return added


def settings(path: str, data: bytes) -> None:
    """Raise PastLimit for a script or a file of settings that is past a limit."""
    text(data)
    source = decode_leniently(data)
    if path.endswith((".yml", ".yaml")):
        yaml(source)
    elif path.endswith(".json") and is_deep(re.sub(r'"(?>[^"\\\n]|\\.)*+"?', "", source)):
        raise PastLimit(TOO_DEEP)
    elif path.endswith(".toml"):
        with _despite_syntax():
            load_toml(source)
