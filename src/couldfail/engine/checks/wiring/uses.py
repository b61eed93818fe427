"""Finds where the product uses a name or a module. Whatever may be a use counts as one."""

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from couldfail.engine.checks.wiring.product import Product
from couldfail.languages.names import (
    DEFAULT_EXPORT,
    EVERY_NAME,
    WHOLE_MODULE,
    Definition,
    Import,
    Mention,
    Names,
    module_path,
    reader_of,
)

MOST_FILES = 60  # a word that is in more files than this is taken to be used
# The members through which a router is mounted or served. Its others only add routes to it.
_MOUNTS = ("urls", "routes", "middleware", "fetch", "handle", "run")


class Use(NamedTuple):
    path: str
    is_handed_over: bool = False  # as to a table or a framework, and not called
    is_keyed: bool = False  # a string stands for it, as for a command, an event or a URL


def _use(user: str, names: Names, mentions: Sequence[Mention], name: str) -> Use:
    handing = {mention.line for mention in mentions if mention.use == "value"}
    return Use(user, bool(handing), any(text == name or line in handing for text, line in names.strings))


def of_definition(product: Product, path: str, definition: Definition) -> Use | None:
    if definition.kind == "value" and definition.purpose != "component":
        return _mounting(product, path, definition)
    if definition.is_default:
        return _use_in(product, path, path, definition) or of_module(product, path, loading_is_enough=False)
    for number, user in enumerate(product.holding(definition.name)):
        if use := Use(user) if number > MOST_FILES else _use_in(product, user, path, definition):
            return use
    return None


def _use_in(product: Product, user: str, path: str, definition: Definition) -> Use | None:
    name, names, reader = definition.name, product.names(user), reader_of(user)
    if not names or not reader:  # a template, a manifest, or code that cannot be read
        return Use(user) if re.search(rf"\b{re.escape(name)}\b", product.text(user)) else None
    is_home = user == path
    taken = [each for each in names.imports if each.name == name]
    is_shadowed = not is_home and any(each.name == name and not each.owner for each in names.definitions)
    mentions = [
        mention
        for local in {name, *(each.local for each in taken)}
        for mention in names.mentions_of(local)
        if not (is_home and definition.spans(mention.line))
        and (mention.is_member or local != name or not (is_shadowed or definition.owner))
    ]
    if mentions:
        return _use(user, names, mentions, name)
    strings = [text for text, line in names.strings if not (is_home and definition.spans(line))]
    is_looked_up = name in strings and any(map(names.mentions_of, reader.LOOKS_UP_NAMES))
    spelled = re.compile(rf"^[\w.]+[.:]{re.escape(name)}$|\b{re.escape(name)}\(")
    is_renamed = any(each.is_passed_on and each.local != name for each in taken)
    return Use(user) if is_looked_up or is_renamed or any(map(spelled.search, strings)) else None


def _mounting(product: Product, path: str, router: Definition) -> Use | None:
    """Most routers have the same name, so only an import of this one's file can lead to it."""
    if (own := product.names(path)) and _mounts(own, router.name):
        return Use(path)
    for user, names, imported in product.importers(path):
        if imported.name in (router.name, DEFAULT_EXPORT):
            is_used = _mounts(names, imported.local) or _is_taken_from(product, user, imported)
        elif imported.name in (WHOLE_MODULE, EVERY_NAME, module_path(path).name):
            is_used = (
                not imported.local or imported.name == EVERY_NAME or bool(names.mentions_of(imported.local))
            )
            is_used = is_used or _is_taken_from(product, user, imported)
        else:
            continue
        if is_used:
            return Use(user)
    return _string_naming(product, path)


def _mounts(names: Names, local: str) -> bool:
    serving = {mention.line for member in _MOUNTS for mention in names.mentions_of(member)}
    return any(mention.use != "member" or mention.line in serving for mention in names.mentions_of(local))


def _is_taken_from(product: Product, exporter: str, imported: Import) -> bool:
    """Whether a name that a file only passes on is used by any other."""
    if not imported.is_passed_on:
        return False
    if imported.local == DEFAULT_EXPORT:
        return True
    others = (product.names(user) for user in product.holding(imported.local) if user != exporter)
    return any(
        names
        and (names.mentions_of(imported.local) or any(each.name == imported.local for each in names.imports))
        for names in others
    )


def of_module(product: Product, path: str, *, loading_is_enough: bool = True) -> Use | None:
    """A file that imports a module, or names it in a string."""
    for user, names, imported in product.importers(path):
        mentions = names.mentions_of(imported.local)
        if loading_is_enough or mentions or not imported.local or _is_taken_from(product, user, imported):
            return _use(user, names, mentions, module_path(path).name)
    return _string_naming(product, path)


def _string_naming(product: Product, path: str) -> Use | None:
    module = module_path(path)
    stem, folder = re.escape(module.name), re.escape(module.parent.name)
    spelled = re.compile(rf"\b{folder}[./]{stem}\b|(^|[\s\"'/]){stem}(:\w|\.\w+\b|/index\b)|-m {stem}\b")
    for user in product.holding(module.name or "index"):
        names = product.names(user)
        modules = {each.module for each in names.imports} if names else set()
        texts = [text for text, _ in names.strings if text not in modules] if names else [product.text(user)]
        if user != path and any(map(spelled.search, texts)):
            return Use(user)
    return None


def is_used_without_import(product: Product, path: str, definition: Definition) -> bool:
    """As by a script that shares the page's globals, or by a tag that a bundler resolves."""
    if definition.purpose == "component" and definition.is_default:
        words = re.findall(r"[A-Za-z][a-z0-9]*", definition.name)
        tags = ["<" + "".join(map(str.capitalize, words)), "<" + "-".join(words).lower()]
        return any(user != path for user in product.containing(tags))
    use = of_definition(product, path, definition)
    return bool(use and use.path != path)


def is_searched(product: Product, path: str) -> bool:
    """Whether code looks through a module's names at run time, as by `getattr(module, name)`."""
    own, reader = product.names(path), reader_of(path)
    if own and reader and any(map(own.mentions_of, reader.LOOKS_UP_NAMES - {"getattr"})):
        return True
    has_default = bool(own and any(each.is_default for each in own.definitions))
    return not has_default and any(
        not imported.local or any(each.use == "value" for each in names.mentions_of(imported.local))
        for _, names, imported in product.importers(path)
        if imported.name in (WHOLE_MODULE, module_path(path).name)
    )


def is_in_a_loaded_folder(product: Product, path: str, *, from_afar: bool) -> bool:
    """Whether code imports whatever it finds in a module's folder. With `from_afar`, that code may lie
    anywhere, so long as it names the folder or the one above."""
    reader, folders = reader_of(path), posixpath.dirname(path).split("/")[-2:]
    named = re.compile(rf"\b({'|'.join(re.escape(each) for each in folders if each != 'src')})\b")
    return any(
        posixpath.dirname(loader) == posixpath.dirname(path)
        or (from_afar and named.search(product.text(loader)))
        for loader in product.containing(reader.LOADS_A_FOLDER if reader else ())
        if reader_of(loader) is reader
    )
