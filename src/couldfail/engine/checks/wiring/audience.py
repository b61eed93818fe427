"""Tells an application's code, whose callers are all in the repository, from a library's public names."""

import posixpath
import re

from couldfail.change.roles import Role
from couldfail.core import ecosystems
from couldfail.engine.checks.wiring.product import Product
from couldfail.languages.names import EVERY_NAME, Definition, module_path, reader_of

_PUBLISHED = re.compile(r'"(exports|types|typings|module|peerDependencies)" *:|Typing :: Typed|:: Libraries')
_ENTRY = re.compile(r'"(main|module)" *:')
_PRIVATE = re.compile(r'"private" *: *true')


def _manifests(product: Product, path: str) -> list[str]:
    """Those of the nearest package around a file."""
    ecosystem, paths, folder = ecosystems.of_file(path), product.change.paths("new"), path
    while folder and ecosystem:
        folder = posixpath.dirname(folder)
        if found := [each for name in ecosystem.manifests if (each := posixpath.join(folder, name)) in paths]:
            return found
    return []


def _manifest_text(product: Product, path: str) -> str:
    return "\n".join(map(product.text, _manifests(product, path)))


def is_found_by_a_framework(product: Product, path: str) -> bool:
    reader = reader_of(path)
    return bool(reader and reader.is_found_by_its_path(path, _manifest_text(product, path)))


def is_published(product: Product, path: str) -> bool:
    """Whether the package around a file says that it is a library."""
    return bool(_PUBLISHED.search(_manifest_text(product, path)))


def is_in_an_application(product: Product, path: str) -> bool:
    """Whether the package around a file starts a program, and is not published as a library."""
    reader, ecosystem = reader_of(path), ecosystems.of_file(path)
    if not reader or is_published(product, path):
        return False
    package = "".join(posixpath.join(posixpath.dirname(each), "") for each in _manifests(product, path)[:1])
    return any(
        starter.startswith(package)
        and (ecosystems.of_file(starter) is ecosystem or starter.endswith(".html"))
        and not product.change.is_auxiliary(starter)
        for starter in product.containing(reader.STARTS_AN_APPLICATION)
    )


def is_offered(product: Product, path: str, definition: Definition) -> bool:
    """Whether a package offers a name to its users: by its exports, or by showing it in its docs."""
    name, names, manifest = definition.name, product.names(path), _manifest_text(product, path)
    is_entry = _ENTRY.search(manifest) and not _PRIVATE.search(manifest) and not definition.purpose
    if is_entry and definition.is_public and posixpath.basename(path) in manifest:
        return True
    may_be_imported = not is_in_an_application(product, path) or not definition.purpose
    if may_be_imported and names and name in names.exported:
        return True
    passed_on = {each.name for _, _, each in product.importers(path) if each.is_passed_on}
    if may_be_imported and passed_on & {name, EVERY_NAME}:
        return True
    word, module = re.escape(name), re.escape(module_path(path).name)
    as_code = re.compile(rf"\b{module}\.{word}\b|\b{word}\(|\bimport\b.*\b{word}\b|:: .*\b{word}\b")
    return may_be_imported and any(
        as_code.search(product.text(doc)) for doc in product.elsewhere(name, Role.DOC)
    )
