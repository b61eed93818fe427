"""Finds the source files that may import a changed one, by their text."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.change.versions import ChangedFile
from couldfail.core.ecosystems import ECOSYSTEMS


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
