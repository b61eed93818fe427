"""Where couldfail keeps what it remembers: the user's platform folders, or COULDFAIL_HOME."""

import os
import tempfile
from pathlib import Path

from couldfail.system import private


def cache_folder() -> Path:
    """The folder for what can be made again. `repo_paths.data_folder` holds what the user would miss."""
    if home := os.environ.get("COULDFAIL_HOME"):
        folder = Path(home).expanduser().absolute() / "cache"
    else:
        import platformdirs

        folder = platformdirs.user_cache_path("couldfail")
    private.close_to_others(folder)
    return folder


def write_atomically(file: Path, data: bytes) -> None:
    """A reader sees the old contents or the new, also after a kill or on a full disk. The file is private."""
    private.make_folder(file.parent)
    descriptor, name = tempfile.mkstemp(dir=file.parent, prefix=f".{file.name}.")
    try:
        with open(descriptor, "wb") as stream:
            stream.write(data)
        os.replace(name, file)
    finally:
        Path(name).unlink(missing_ok=True)


def all_but_newest(folder: Path, keep: int) -> list[Path]:
    """Return the entries that a cache folder should lose to hold only `keep`."""
    return sorted(folder.iterdir(), key=lambda entry: -entry.stat().st_mtime)[keep:]


def require_space(folder: Path) -> None:
    """Raise OSError if a folder's disk is full, which may be why another program failed there."""
    with tempfile.TemporaryFile(dir=folder) as stream:
        stream.write(bytes(16 * 1024))
