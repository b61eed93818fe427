"""Finds the commands and views that the change left unable to take what their framework passes."""

from collections.abc import Iterator

from couldfail.change.files import Change
from couldfail.core.model import Location
from couldfail.engine.runners.references import Misfit
from couldfail.languages.python import calls


def misfits(change: Change) -> Iterator[Misfit]:
    for path in (path for path in change.edits if path.endswith(".py")):
        for line, fault in calls.unaccepted(change.read("new", path) or b""):
            if fault not in dict(calls.unaccepted(change.read("old", path) or b"")).values():
                yield Misfit(Location(path, line), fault)
