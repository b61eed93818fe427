"""Reads the dependencies that Python's many kinds of manifest declare."""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from couldfail.change import settings
from couldfail.change.tooling.documents import listed, table
from couldfail.core.text import decode_leniently
from couldfail.languages.python import source

MANIFEST = re.compile(
    r"(pyproject\.toml|setup\.(py|cfg)|Pipfile|tox\.ini|hatch\.toml|environment[\w-]*\.ya?ml"
    r"|[\w.-]*requirements[\w.-]*(/[\w.-]+)?\.(txt|in))"
)
_DEVELOPMENT = re.compile(
    r"(?i)(^|[\W_])(dev(el\w*)?|test\w*|lint\w*|docs?|typ(es|ing)|ci|qa|local)($|[\W_])"
)
_REQUIREMENT = re.compile(r"(?m)^[ \t-]*(?<!-)([A-Za-z0-9][\w.-]*) *(?:\[([^\]]*)\])?(?![\w.+-]*:)")

Requirements = dict[str, set[str]]  # the extras of each package, by its normal name


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def parse(lines: Iterable[object]) -> Requirements:
    text = "\n".join(line for line in lines if isinstance(line, str))
    found: Requirements = {normal(name): set() for name in re.findall(r"#egg=([\w.-]+)", text)}
    for name, extras in _REQUIREMENT.findall(text):
        found.setdefault(normal(name), set()).update(map(normal, re.findall(r"[\w.-]+", extras)))
    return found


@dataclass
class Declared:
    product: list[object] = field(default_factory=list)  # requirements, optional features' included
    development: list[object] = field(default_factory=list)
    is_whole: bool = False  # the manifest claims to list all that the product needs
    name: str = ""

    def add_groups(self, groups: dict[str, Any]) -> None:
        for name, lines in groups.items():
            (self.development if _DEVELOPMENT.search(name) else self.product).extend(listed(lines))


def read(path: str, data: bytes) -> Declared:
    name = posixpath.basename(path)
    if name == "setup.py":
        return _of_setup_script(data)
    if name.endswith((".txt", ".in", ".yml", ".yaml")):
        lines: list[object] = list(decode_leniently(data).splitlines())
        is_development = _DEVELOPMENT.search(name.replace("requirements", "-"))
        return Declared([], lines) if is_development else Declared(lines, is_whole=True)
    parts = settings.sections(f"{path}.toml" if name == "Pipfile" else path, data) or {}
    return _of_pyproject(parts) if name == "pyproject.toml" else _of_other_settings(parts)


def _of_pyproject(parts: dict[str, Any]) -> Declared:
    project, poetry = table(parts, "project"), table(parts, "poetry")
    is_static = "project" in parts and "dependencies" not in listed(project.get("dynamic"))
    found = Declared(
        [*listed(project.get("dependencies")), *_of_table(table(poetry, "dependencies"))],
        [
            *_strings([parts.get(name) for name in ("dependency-groups", "tox")]),
            *table(poetry, "dev-dependencies"),
        ],
        is_whole=is_static or "dependencies" in poetry,
        name=str(project.get("name") or poetry.get("name") or ""),
    )
    found.add_groups(table(project, "optional-dependencies"))
    for group in table(poetry, "group").values():
        found.development += _of_table(table(group, "dependencies"))
    own = [table(parts, tool).get("dev-dependencies") for tool in ("uv", "pdm", "rye")]
    found.development += _strings([*own, table(parts, "hatch", "envs")])
    return found


def _of_other_settings(parts: dict[str, Any]) -> Declared:
    """Read setup.cfg, a Pipfile, tox.ini or hatch.toml."""
    required = table(parts, "options").get("install_requires")
    found = Declared(
        [required, *_of_table(table(parts, "packages"))],
        [*table(parts, "dev-packages"), *_strings(parts.get("envs"))],
        is_whole=(bool(required) and "file:" not in str(required)) or "packages" in parts,
    )
    found.add_groups(table(parts, "options.extras_require"))
    found.development += [table(part).get("deps") for part in parts.values()]
    return found


def _of_setup_script(data: bytes) -> Declared:
    """A list that the script computes may hold any of its strings."""
    found, parsed = Declared(), source.parse(data)
    nodes = list(ast.walk(parsed.tree)) if parsed else []
    given = {node.arg: node.value for node in nodes if isinstance(node, ast.keyword)}
    try:
        found.product += listed(ast.literal_eval(given["install_requires"]))
        found.add_groups(table(ast.literal_eval(given.get("extras_require", "{}"))))
        found.is_whole = True
    except (KeyError, ValueError, TypeError):
        found.product += [node.value for node in nodes if isinstance(node, ast.Constant)]
    return found


def _of_table(packages: dict[str, Any]) -> list[str]:
    return [f"{name}[{','.join(_strings(table(more).get('extras')))}]" for name, more in packages.items()]


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
