"""Where couldfail keeps what it remembers: the user's platform folders, or COULDFAIL_HOME."""

import os
import tempfile
from pathlib import Path


def _folder(kind: str) -> Path:
    if home := os.environ.get("COULDFAIL_HOME"):
        return Path(home).expanduser().absolute() / kind
    import platformdirs

    return (
        platformdirs.user_cache_path("couldfail")
        if kind == "cache"
        else platformdirs.user_data_path("couldfail")
    )


def cache_folder() -> Path:
    """For what can be made again."""
    return _folder("cache")


def data_folder() -> Path:
    """For what the user would miss."""
    return _folder("data")


def write_atomically(file: Path, data: bytes) -> None:
    """A reader sees the old contents or the new, also after a kill or on a full disk."""
    file.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=file.parent, prefix=f".{file.name}.")
    try:
        with open(descriptor, "wb") as stream:
            stream.write(data)
        os.replace(name, file)
    finally:
        Path(name).unlink(missing_ok=True)


def require_space(folder: Path) -> None:
    """For after another program has written there, as it may have failed for lack of room alone."""
    with tempfile.TemporaryFile(dir=folder) as stream:
        stream.write(bytes(16 * 1024))
