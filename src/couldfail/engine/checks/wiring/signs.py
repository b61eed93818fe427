"""Looks for a sign that unused code was meant to be wired in. Much honest code has no user in its repository."""

import posixpath
import re
from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

from couldfail.change.roles import Role
from couldfail.core.model import Level
from couldfail.engine.checks.wiring import uses
from couldfail.engine.checks.wiring.audience import (
    is_found_by_a_framework,
    is_in_an_application,
    is_offered,
    is_published,
)
from couldfail.engine.checks.wiring.product import Product
from couldfail.engine.checks.wiring.uses import Use
from couldfail.languages.names import Definition, module_path, reader_of

MOST_NEIGHBOURS = 6  # each costs a search
# Folders whose files do nothing until they are registered.
_PURPOSE_FOLDER = re.compile(
    r"(?:^|/)(route|router|endpoint|controller|handler|listener|subscriber|command|resolver|middleware|job)s?/[^/]+$"
)
_FOR_TESTS = re.compile(r"(?i)test|mock|fake|stub|fixture|^_*(reset|clear)")


class Sign(NamedTuple):
    level: Level
    reason: str
    place: str | None = None  # where its neighbours are wired in


def of_module(product: Product, path: str, main: Definition) -> Sign | None:
    """For a new file that nothing uses. `main` is the definition that stands for it."""
    if is_offered(product, path, main) or uses.is_used_without_import(product, path, main):
        return None
    beside = {other: uses.of_module(product, other) for other in _modules_beside(product, path)}
    # Neighbours that are imported by name show that no far-off loader serves this folder.
    if uses.is_in_a_loaded_folder(product, path, from_afar=not any(beside.values())):
        return None
    if not main.purpose and (folder := _PURPOSE_FOLDER.search(path)):
        main = main._replace(purpose=folder[1])
    return _sign(product, path, main, beside)


def of_definition(product: Product, path: str, new: Definition, added: list[Definition]) -> Sign | None:
    """For a new name that nothing uses, in a file that is used."""
    if uses.is_searched(product, path) or is_offered(product, path, new):
        return None
    if new.kind == "value" and uses.is_in_a_loaded_folder(product, path, from_afar=True):
        return None
    beside = _definitions_beside(product, path, new, added)
    if not beside and (new.owner or (new.is_derived and not new.purpose)):
        return None  # a framework may call it, or find it, through a base class
    used = {each.name: uses.of_definition(product, path, each) for each in beside}
    names = product.names(path)
    assert names
    for name, use in used.items():  # what the new code itself makes of a neighbour registers nothing
        if use and use.path == path and any(new.spans(mention.line) for mention in names.mentions_of(name)):
            used[name] = Use(path)
    return _sign(product, path, new, used)


def _sign(product: Product, path: str, new: Definition, neighbours: Mapping[str, Use | None]) -> Sign | None:
    used = {name: use for name, use in neighbours.items() if use}
    # One neighbour with no visible user may be dead code. More suggest that something finds them by itself.
    if len(used) < len(neighbours) * 3 / 4:
        return None
    is_application = is_in_an_application(product, path)
    registered = {
        name: use for name, use in used.items() if use.is_keyed or (use.is_handed_over and is_application)
    }
    if len(registered) * 2 > len(used) and new.kind == "function" and not is_published(product, path):
        name, use = registered.popitem()
        return Sign(Level.WARNING, f"{use.path} registers {name}, beside it", use.path)
    if not is_application:
        return None
    level = Level.WARNING if new.purpose or new.is_decorated else Level.NOTE
    if level is Level.NOTE and (not used or _FOR_TESTS.search(f"{new.name} {path}")):
        return None
    for name, use in used.items():
        return Sign(level, f"{use.path} uses {name}, beside it", use.path)
    return Sign(level, "this is an application")


def _definitions_beside(
    product: Product, path: str, new: Definition, added: list[Definition]
) -> list[Definition]:
    """Those of the same form that the file had already."""

    def form(each: Definition) -> tuple[object, ...]:
        return each.kind, each.owner, each.purpose, each.is_public, each.is_decorated

    names = product.names(path)
    assert names
    return [each for each in names.definitions if each not in added and form(each) == form(new)][
        -MOST_NEIGHBOURS:
    ]


def _modules_beside(product: Product, path: str) -> list[str]:
    """Those that the folder had already, but for any that are started or found without an import."""
    change, folder = product.change, posixpath.dirname(path)
    beside = (
        other
        for other in change.paths("new")
        if posixpath.dirname(other) == folder
        and other in change.paths("old")
        and reader_of(other) is reader_of(path)
        and change.role(other) is Role.SOURCE
        and str(module_path(other)) != (folder or ".")
        and not is_found_by_a_framework(product, other)
        and (names := product.names(other))
        and names.definitions
        and not names.is_program
    )
    return list(islice(beside, MOST_NEIGHBOURS))
