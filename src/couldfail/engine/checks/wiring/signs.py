"""Looks for a sign that unused code was meant to be wired in. Much honest code has no user in its repository."""

import posixpath
import re
from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

from couldfail.change.roles import Role
from couldfail.core.model import Level
from couldfail.engine.checks.wiring.audience import is_found_by_a_framework, is_in_an_application, is_offered
from couldfail.engine.checks.wiring.uses import Product, Use
from couldfail.languages.names import Definition, module_path, reader_of

MOST_NEIGHBOURS = 6  # each costs a search
_FOR_TESTS = re.compile(r"(?i)test|mock|fake|stub|fixture|^_*(reset|clear)")


class Sign(NamedTuple):
    level: Level
    reason: str
    place: str | None = None  # where its neighbours are wired in


def of_module(product: Product, path: str, main: Definition) -> Sign | None:
    """For a new file that nothing uses. `main` is the definition that stands for it."""
    if not is_in_an_application(product, path) or is_offered(product, path, main):
        return None
    if product.is_in_a_loaded_folder(path) or product.is_used_without_import(path, main):
        return None
    beside = _modules_beside(product, path)
    uses = {other: use for other in beside if (use := product.use_of_module(other, loading_is_enough=True))}
    if len(uses) < len(beside):
        return None  # then something that we cannot see may load this folder
    if main.purpose or main.is_decorated:
        return _in_an_application(Level.WARNING, uses)
    return _in_an_application(Level.NOTE, uses) if uses and not _FOR_TESTS.search(path) else None


def of_definition(product: Product, path: str, new: Definition, added: list[Definition]) -> Sign | None:
    """For a new name that nothing uses, in a file that is used."""
    if product.is_searched(path) or is_offered(product, path, new):
        return None
    beside = _definitions_beside(product, path, new, added)
    uses = {each.name: use for each in beside if (use := product.use_of(path, each))}
    may_be_inherited = new.owner or (new.is_derived and not new.purpose)
    if len(uses) < len({each.name for each in beside}) or (may_be_inherited and not uses):
        return None  # then something that we cannot see may call it
    is_application = is_in_an_application(product, path)
    are_registered = uses and all(use.is_registration for use in uses.values())
    if are_registered and new.kind == "function" and (is_application or new.purpose):
        name, use = uses.popitem()
        return Sign(Level.WARNING, f"{use.path} registers {name}, beside it", use.path)
    if is_application and new.purpose:
        return _in_an_application(Level.WARNING, uses)
    is_plain = is_application and uses and not _FOR_TESTS.search(new.name)
    return _in_an_application(Level.NOTE, uses) if is_plain else None


def _in_an_application(level: Level, uses: Mapping[str, Use]) -> Sign:
    for name, use in uses.items():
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
