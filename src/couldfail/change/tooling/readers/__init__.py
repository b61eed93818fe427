"""One reader for each kind of file that holds commands. Each has `units(path, read, args)`, where
`args` are those that a caller passes, and the unit named "" is the default."""

import re
from importlib import import_module

from couldfail.change.tooling.units import Read, Unit

_READERS = {
    "github": r"^\.github/workflows/[^/]+\.ya?ml$|(^|/)action\.ya?ml$",
    "gitlab": r"(^|[/.])gitlab-ci\.ya?ml$|^\.gitlab/(ci/.*|[^/]*)\.ya?ml$",
    "make": r"(^|/)(GNUm|M|m)akefile$|\.mk$",
    "npm": r"(^|/)package\.json$",
    "tox": r"(^|/)(tox\.(ini|toml)|pyproject\.toml|setup\.cfg)$",
    "just": r"(^|/)\.?[Jj]ustfile$",
    "precommit": r"(^|/)\.pre-commit-config\.yaml$",
    "script": r"\.(ba)?sh$|^(scripts?|bin|tools|\.?ci)/[\w-]+$|^run[-_]?tests?$",
}


def reader_of(path: str) -> str | None:
    return next((name for name, pattern in _READERS.items() if re.search(pattern, path)), None)


def is_ci(path: str) -> bool:
    return reader_of(path) == "gitlab" or (reader_of(path) == "github" and "/workflows/" in path)


def units(reader: str, path: str, read: Read, args: tuple[str, ...] = ()) -> dict[str, Unit]:
    module = import_module(f"{__name__}.{reader}")
    return module.units(path, read, args)  # type: ignore[no-any-return]
