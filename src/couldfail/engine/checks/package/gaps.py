"""Finds what an archive leaves out and its own code needs."""

import posixpath
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.core.model import Location
from couldfail.engine.checks.common import is_product_code
from couldfail.engine.runners.layout import folders_above
from couldfail.engine.runners.packaging import Archive, Packaging
from couldfail.languages import CODE_SUFFIXES, loads

# Code without one of these opens its files from the current folder, where they are its user's to provide.
_FROM_OWN_FOLDER = re.compile(rb"__file__|__dirname|import\.meta|resources|pkgutil|PackageLoader")
_CODE = tuple(CODE_SUFFIXES)
DATA = (".json", ".yaml", ".yml", ".toml", ".csv")


class Gap(NamedTuple):
    path: str  # of what is missing
    use: Literal["imports", "offers", "reads", "holds"]
    user: Location | None = None
    is_certain: bool = False  # an install cannot do without it; for a data file, if the tests cannot


def find(change: Change, packaging: Packaging, archive: Archive, files: set[str]) -> Iterator[Gap]:
    """`files` are the project's, and those of its build."""
    code = {
        path: data
        for path, data in sorted(archive.files.items())
        if path.endswith(_CODE) and change.role(path) is Role.SOURCE and not change.is_auxiliary(path)
    }
    yield from _imports(archive, code, files)
    for entry, paths in archive.entry_points.items():
        if archive.files.keys().isdisjoint(paths):
            found = next((path for path in paths if path in files), None)
            # What a build does not make, a step of publishing may.
            is_certain = bool(found) or not packaging.is_compiled
            yield Gap(found or entry, "offers", Location(packaging.manifest), is_certain)
    top = posixpath.join(posixpath.dirname(packaging.manifest), "")
    held = {posixpath.dirname(path) for path in code} - {root.rstrip("/") for root in (top, *archive.roots)}
    listed = b"\n".join(change.read("new", path) or b"" for path in packaging.settings)
    for path in sorted(files - archive.files.keys()):
        role = change.role(path)
        is_data = role is Role.DOC and path.endswith(DATA)  # it counts only if the code names it
        if not path.startswith(top) or path in packaging.settings or not (role is Role.SOURCE or is_data):
            continue
        is_inside = not is_data and packaging.ships_folders and not held.isdisjoint(folders_above(path))
        if not path.endswith(_CODE):
            yield from _data(
                change, path, archive, code, is_inside=is_inside, is_compiled=packaging.is_compiled
            )
        elif (
            is_inside and loads.reader_of(path) and is_product_code(change, path) and b"exclude" not in listed
        ):
            yield Gap(path, "holds")


def _imports(archive: Archive, code: dict[str, bytes], files: set[str]) -> Iterator[Gap]:
    for importer, data in code.items():
        reader = loads.reader_of(importer)
        for load in loads.required_by(importer, data):
            for paths in reader.targets(importer, load, archive.roots) if reader else ():
                found = next((path for path in paths if path in files), None)
                if found and archive.files.keys().isdisjoint(paths):
                    yield Gap(found, "imports", Location(importer, load.line), not load.is_deferred)


def _data(
    change: Change, path: str, archive: Archive, code: dict[str, bytes], *, is_inside: bool, is_compiled: bool
) -> Iterator[Gap]:
    """Yield a data file if the archive's code may read it: it lies among that code, or is named there."""
    folder, name = posixpath.split(path)
    if is_compiled and (
        any(each.endswith(f"/{name}") for each in archive.files) or _is_imported(change, name)
    ):
        return  # the build has copied it, or bundled it
    has_code = any(each.startswith(f"{folder}/") for each in code)
    names = (
        [name]
        if has_code or not folder or change.role(path) is Role.DOC
        else [name, posixpath.basename(folder)]
    )
    for word in (each.encode(errors="surrogateescape") for each in names):
        for user, data in code.items():
            found = word in data and re.search(rb"""["'`/]%s["'`/]""" % re.escape(word), data)
            if found and (is_inside or _FROM_OWN_FOLDER.search(data)):
                yield Gap(path, "reads", Location(user, data.count(b"\n", 0, found.start()) + 1), True)
                return
    if is_inside:
        yield Gap(path, "reads")


def _is_imported(change: Change, name: str) -> bool:
    return any(
        posixpath.basename(load.module).partition("?")[0] == name
        for path in change.files_containing([name])
        for load in loads.loads_of(path, change.read("new", path) or b"")
    )
