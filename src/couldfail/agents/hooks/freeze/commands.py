"""Turns what a shell command would write into proposed edits."""

import functools
import glob
import os
from collections.abc import Iterator

from couldfail.agents.claims import writes
from couldfail.agents.claims.effects import Write
from couldfail.agents.clients.tool_calls import ProposedEdit
from couldfail.languages import shell


def unknown(text: str) -> str:
    """Stands for an edit whose result cannot be predicted."""
    raise LookupError


def _written(is_appended: bool, new: str, text: str) -> str:
    return (text if is_appended else "") + new + "\n"


def proposals(script: shell.Script, folder: str) -> Iterator[ProposedEdit]:
    for command in script.commands:
        argv = shell.unwrap(command.argv)
        if argv[1:] and shell.program(argv[0]) in ("cd", "pushd"):
            folder = os.path.join(folder, os.path.expanduser(argv[-1]))
        for write in writes.named_by(command):
            if write.path and write.how not in ("touch", "maybe"):
                yield from _of_write(write, folder)


def _files(path: str, folder: str) -> list[str]:
    pattern = os.path.expanduser(path)
    found = glob.glob(os.path.join(glob.escape(folder), pattern)) if "\0" not in pattern else []
    return found or [os.path.join(folder, pattern)]


def _of_write(write: Write, folder: str) -> Iterator[ProposedEdit]:
    files = _files(write.path, folder)
    if write.source and os.path.isdir(files[0]):
        files = [os.path.join(files[0], os.path.basename(each)) for each in _files(write.source, folder)]
    for file in files:
        if write.how in ("delete", "move"):
            yield ProposedEdit(file, lambda text: None)
        elif write.how == "append" or write.text is not None:
            yield ProposedEdit(file, functools.partial(_written, write.how == "append", write.text or ""))
        elif not os.path.isdir(file):
            yield ProposedEdit(file, unknown)
