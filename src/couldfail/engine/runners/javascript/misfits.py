"""Finds what JavaScript and its test runners accept, and what fails in use: stale callers, listeners and `require`."""

import re
import sys
from collections.abc import Iterator

from couldfail.change.files import Change
from couldfail.change.importers import importers
from couldfail.change.interfaces import altered_names
from couldfail.change.roles import Role
from couldfail.core.ecosystems import JAVASCRIPT
from couldfail.core.model import Location, Side
from couldfail.core.text import decode_leniently
from couldfail.engine.runners.javascript.mocks import imported_by
from couldfail.engine.runners.javascript.starts import is_a_module_for_node
from couldfail.engine.runners.references import Misfit
from couldfail.languages.javascript import calls

_EVERY_LINE = range(sys.maxsize)
_SENDS = re.compile(r"""\.(?:emit|publish)\(\s*["'`]([\w:.-]+)["'`]""")
_LISTENS = re.compile(r"\.(on|once|off|addListener|removeListener|subscribe)\(\s*$")
_OF_COMMONJS = re.compile(r"""^[^"`]*?(?<![\w$.])(require(?=\()|__dirname|__filename)\b""")


def misfits(change: Change) -> Iterator[Misfit]:
    yield from _stale_callers(change)
    for path in (path for path in change.edits if path.endswith(JAVASCRIPT.suffixes)):
        yield from _stale_listeners(change, path)
        yield from _missing_in_a_module(change, path)


def _text(change: Change, side: Side, path: str) -> str:
    return decode_leniently(change.read(side, path) or b"")


def _stale_listeners(change: Change, path: str) -> Iterator[Misfit]:
    """Those of an event that this file sent under another name, if nothing but listeners names it now."""
    old, new = (set(_SENDS.findall(_text(change, side, path))) for side in ("old", "new"))
    for event in sorted(old - new) if new - old else ():
        users = (each for each in change.files_containing([event]) if change.role(each) is Role.SOURCE)
        named = [
            (Location(user, number), line[: found.start()])
            for user in users
            for number, line in enumerate(_text(change, "new", user).splitlines(), 1)
            for found in re.finditer(f"[\"'`]{re.escape(event)}[\"'`]", line)
        ]
        if named and all(_LISTENS.search(before) for _, before in named):
            yield Misfit(named[0][0], f"nothing sends the event `{event}` any more", Location(path))


def _missing_in_a_module(change: Change, path: str) -> Iterator[Misfit]:
    """Vitest gives an ES module the names of CommonJS. Node does not."""
    text = _text(change, "new", path)
    for statement in change.edits[path].statements:
        used = _OF_COMMONJS.search(statement.code)
        is_provided = used and re.search(
            rf"(const|let|var|typeof|as) {used[1]}\b|import\b.*\b{used[1]}\b.* from", text
        )
        if used and not is_provided and is_a_module_for_node(change, path):
            yield Misfit(Location(path, statement.line), f"Node has no `{used[1]}` in an ES module")


def _stale_callers(change: Change) -> Iterator[Misfit]:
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
