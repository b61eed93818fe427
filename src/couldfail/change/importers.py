"""Finds the source files that import a changed one."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.change.versions import ChangedFile
from couldfail.core.ecosystems import ECOSYSTEMS
from couldfail.core.model import Side
from couldfail.languages import loads

MOST_FOLLOWED = 200


def importers(change: Change, files: Sequence[ChangedFile]) -> list[str]:
    """Other source files of the same language that name one of these in an import. Some may mean a namesake."""
    own = [PurePosixPath(version.path) for file in files for version in file.versions]
    names = sorted(
        {path.parent.name if path.stem in ("__init__", "index") else path.stem for path in own} - {""}
    )
    languages = [each.suffixes for each in ECOSYSTEMS if any(path.suffix in each.suffixes for path in own)]
    patterns = [f"*{suffix}" for suffixes in languages for suffix in suffixes]
    word = "|".join(map(re.escape, names))
    # The second form is an item of an import that spans several lines.
    statement = re.compile(rf"(?m)\b(import|from|require)\b.{{0,200}}\b({word})\b|^ +({word})( as \w+)?,$")
    return [
        path
        for path in change.files_containing(names, *patterns, as_words=True)
        if change.role(path) is Role.SOURCE
        and change.file(path) not in files
        and statement.search((change.read("new", path) or b"").decode(errors="replace").replace("\r", ""))
    ]


def cycle_members(change: Change, files: Sequence[ChangedFile]) -> list[str]:
    """The files on any import cycle that a new import in one of these closes. It may fail from only one of them."""
    imports: dict[str, set[str]] = {}
    members: list[str] = []
    for file in files:
        added = {*imported_files(change, "new", file.path)} - {*imported_files(change, "old", file.path)}
        reached = sorted(added)
        for path in reached:
            if path not in imports and len(imports) < MOST_FOLLOWED:
                imports[path] = {*imported_files(change, "new", path)}
            reached += sorted(imports.get(path, set()).difference(reached))
        leading_back = [file.path]
        for path in leading_back:
            leading_back += [
                each for each in reached if path in imports.get(each, ()) and each not in leading_back
            ]
        members += leading_back[1:]
    return members


def imported_files(change: Change, side: Side, path: str) -> Iterator[str]:
    """The project's files that are loaded along with a file."""
    if not (reader := loads.reader_of(path)):
        return
    roots = [f"{parent}/" for parent in PurePosixPath(path).parents]
    for load in reader.read(path, change.read(side, path) or b""):
        for candidates in () if load.is_deferred else reader.targets(path, load, roots):
            yield from [each for each in candidates if each in change.paths(side)][:1]
