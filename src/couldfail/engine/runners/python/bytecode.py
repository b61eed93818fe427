"""Keeps the probe's compiled modules from one check to the next."""

import contextlib
import hashlib
import os
from pathlib import Path

from couldfail import probe
from couldfail.system import private, state
from couldfail.system.janitor import remove_folder

MOST_PROJECTS = 10
MOST_BYTES = 200_000_000  # for each project


def lasting_folder(root: Path) -> Path | None:
    """Return the folder for one project's compiled modules, or None if the cache cannot be written."""
    compilers = (
        Path(probe.__file__).with_name(name)
        for name in ("bytecode.py", "tracing.py", "counters.py", "mapping.py", "order.py")
    )
    key = hashlib.sha256(os.fsencode(root) + b"".join(file.read_bytes() for file in compilers))
    folder = state.cache_folder().resolve() / "bytecode" / key.hexdigest()[:24]
    with contextlib.suppress(OSError):
        if sum(entry.stat().st_size for entry in os.scandir(folder)) > MOST_BYTES:
            remove_folder(str(folder))
    try:
        private.make_folder(folder)
        folder.touch()
        for old in state.all_but_newest(folder.parent, MOST_PROJECTS):
            remove_folder(str(old))
    except OSError:
        return None
    return folder if folder.is_dir() else None
