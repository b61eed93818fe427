"""Loads YAML and JSON. A file that cannot be read is empty; one of the wrong shape is read as far as it goes."""

import json
import re
from typing import Any

from couldfail.core import screening


class Text(str):
    """A YAML scalar, as written, that knows the line on which its content starts."""

    line = 1


class Reference(list[Any]):
    """GitLab's `!reference [job, key]`."""


def load_yaml(text: str) -> dict[str, Any]:
    import yaml

    screening.yaml(text)
    done: dict[int, Any] = {}

    def convert(node: Any) -> Any:
        if isinstance(node, yaml.ScalarNode):
            scalar = Text(node.value)
            scalar.line = node.start_mark.line + 1 + (node.style in ("|", ">"))
            return scalar
        if id(node) not in done:
            done[id(node)] = None  # an alias of itself
            if isinstance(node, yaml.SequenceNode):
                done[id(node)] = (Reference if node.tag == "!reference" else list)(map(convert, node.value))
            else:
                own = {convert(k): convert(v) for k, v in node.value if isinstance(k, yaml.ScalarNode)}
                merged = [table(part) for part in listed(own.pop("<<", None))]
                done[id(node)] = {key: value for part in [*merged[::-1], own] for key, value in part.items()}
        return done[id(node)]

    try:
        root = yaml.compose(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        return table(convert(root)) if root else {}
    except (yaml.YAMLError, RecursionError, ValueError):
        return {}


def load_json(text: str) -> dict[str, Any]:
    """Comments and trailing commas are allowed, as in tsconfig.json."""
    string = r'("(?>[^"\\]|\\.)*+"?)'
    text = re.sub(string + r"|//[^\n]*|/\*.*?(?:\*/|\Z)", r"\1", text, flags=re.DOTALL)
    try:
        return table(json.loads(re.sub(string + r"|,(?=\s*[}\]])", r"\1", text)))
    except (ValueError, RecursionError):
        return {}


def table(value: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def scalar(value: Any) -> str:
    return value if isinstance(value, str) else ""


def line_of(value: Any) -> int:
    return value.line if isinstance(value, Text) else 1


def find_line(text: str, *needles: str) -> int:
    """The line of the last of these texts that is found, each being looked for after the one before."""
    position = 0
    for needle in needles:
        position = max(position, text.find(needle, position))
    return text.count("\n", 0, position) + 1
