"""Finds what the change broke between the code and its framework, or in a script's order."""

import re
from collections.abc import Iterator

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.core.model import Location
from couldfail.core.text import decode_leniently
from couldfail.engine.runners.references import Misfit
from couldfail.languages.python import calls

# How Django and Flask name a route, and how code and templates ask for it.
_NAMES_A_ROUTE = re.compile(
    r"""path\(.*\bname=["']([\w-]+)["']|@\w+\.(?:route|get|post)\(.*\s+(?:@.*\s+)*def (\w+)"""
)
_ASKS_FOR = r"""(?:\{{% *url |\b(?:reverse|reverse_lazy|redirect|url_for)\(\s*)["'](?:[\w-]*[:.])*{}["']"""


def misfits(change: Change) -> Iterator[Misfit]:
    for path in (path for path in change.edits if path.endswith(".py")):
        old, new = (change.read(side, path) or b"" for side in ("old", "new"))
        for read in (calls.unaccepted, calls.defined_too_late):
            for line, fault in read(new):
                if fault not in dict(read(old)).values():
                    yield Misfit(Location(path, line), fault)
        for name in sorted(_routes(old) - _routes(new)):
            yield from _askers(change, name, Location(path))


def _routes(data: bytes) -> set[str]:
    return {"".join(found) for found in _NAMES_A_ROUTE.findall(decode_leniently(data))}


def _askers(change: Change, name: str, home: Location) -> Iterator[Misfit]:
    """The source and the templates that still ask for a route, if nothing else may have taken its name."""
    holders = (path for path in change.files_containing([name]) if change.role(path) is Role.SOURCE)
    texts = {path: decode_leniently(change.read("new", path) or b"") for path in holders}
    word = re.escape(name)
    if not any(
        re.search(rf"""(name|endpoint) ?= ?["']{word}["']|def {word}\b""", text) for text in texts.values()
    ):
        for path, text in texts.items():
            if found := re.search(_ASKS_FOR.format(word), text):
                yield Misfit(
                    Location(path, text.count("\n", 0, found.start()) + 1),
                    f"the route `{name}` is gone",
                    home,
                )
