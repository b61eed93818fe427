"""Finds the callers that a function's new signature left behind. JavaScript itself accepts any call."""

import sys
from collections.abc import Iterator

from couldfail.change.files import Change
from couldfail.change.importers import importers
from couldfail.change.interfaces import altered_names
from couldfail.change.roles import Role
from couldfail.core.ecosystems import JAVASCRIPT
from couldfail.core.model import Location
from couldfail.engine.runners.javascript.mocks import imported_by
from couldfail.engine.runners.references import Misfit
from couldfail.languages.javascript import calls

_EVERY_LINE = range(sys.maxsize)


def misfits(change: Change) -> Iterator[Misfit]:
    for file in change.with_role(Role.SOURCE) if altered_names(change) else ():
        if not (
            file.old and file.new and file.path in change.edits and file.path.endswith(JAVASCRIPT.suffixes)
        ):
            continue
        for path in importers(change, [file]):
            caller, names = change.read("new", path) or b"", imported_by(change, path).get(file.path, set())
            before, after = (
                dict(calls.misfits(caller, _EVERY_LINE, names, each.data)) for each in (file.old, file.new)
            )
            for line in sorted(after.keys() - before.keys()):
                yield Misfit(Location(path, line), after[line], Location(file.path))
