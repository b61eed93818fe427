"""Reads the calls of edit tools, which differ between clients in little but the names of their arguments."""

import functools
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from couldfail.agents.clients import patches
from couldfail.agents.clients.events import Edit
from couldfail.agents.clients.payloads import as_object
from couldfail.agents.clients.tool_calls import InexactEdit, ProposedEdit


class EditTools(NamedTuple):
    """A client's tools that change files. From `path` on, each field holds the names that an argument has."""

    names: tuple[str, ...]
    path: tuple[str, ...]
    content: tuple[str, ...]  # of a whole file
    old: tuple[str, ...]
    new: tuple[str, ...]
    everywhere: tuple[str, ...] = ()  # replace each occurrence
    several: tuple[str, ...] = ()  # a list of replacements
    deleting_tool: str = ""

    def proposed(self, tool: str, arguments: object, cwd: str) -> Iterator[ProposedEdit]:
        """Yield the edits that a call is about to make."""
        for verb, path, body in patches.sections(self._patch(tool, arguments)):
            yield ProposedEdit(os.path.join(cwd, path), functools.partial(_patched, verb, body))
        for path, steps in self._steps(tool, arguments, cwd).items():
            yield ProposedEdit(path, functools.partial(self._applied, tool, steps))

    def made(self, tool: str, arguments: object, cwd: str) -> Iterator[Edit]:
        """Yield the edits of a call that succeeded."""
        yield from patches.written(self._patch(tool, arguments), cwd)
        for path, steps in self._steps(tool, arguments, cwd).items():
            for step in steps:
                old, new = _text(step, self.old), _text(step, self.new + self.content)
                yield Edit(path=path, old=old, new=new, is_deletion=tool == self.deleting_tool)

    def _patch(self, tool: str, arguments: object) -> str:
        """A patch is the call's whole input, or one of the arguments of a call that names no file."""
        given = as_object(arguments)
        if tool not in self.names or _text(given, self.path):
            return ""
        return "\n".join(text for text in given.values() or [arguments] if isinstance(text, str))

    def _steps(self, tool: str, arguments: object, cwd: str) -> dict[str, list[dict[str, Any]]]:
        """Return the arguments of each replacement, by file."""
        given = as_object(arguments) if tool in self.names else {}
        lists = (given[key] for key in self.several if isinstance(given.get(key), list))
        listed: list[object] = next(lists, [{}])
        found: dict[str, list[dict[str, Any]]] = {}
        for step in (given | as_object(item) for item in listed):
            if path := _text(step, self.path):
                found.setdefault(os.path.join(cwd, path), []).append(step)
        return found

    def _applied(self, tool: str, steps: list[dict[str, Any]], text: str) -> str | None:
        if tool == self.deleting_tool:
            return None
        for step in steps:
            old, new = _text(step, self.old), _text(step, self.new)
            if (content := _text(step, self.content)) is not None:
                text = content
            elif old is None or new is None or old not in text:
                raise InexactEdit
            elif not old:
                text = new
            else:
                text = text.replace(old, new, -1 if any(map(step.get, self.everywhere)) else 1)
        return text


def _text(arguments: dict[str, Any], names: tuple[str, ...]) -> str | None:
    found = (arguments[name] for name in names if isinstance(arguments.get(name), str))
    return next((text.replace("\r\n", "\n") for text in found), None)


def _patched(verb: str, body: str, text: str) -> str | None:
    try:
        return patches.applied(verb, body, text)
    except LookupError:
        raise InexactEdit from None
