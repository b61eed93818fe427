"""Measures an edit: whether it is to code, and how much of it could alter behaviour."""

import posixpath
import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from couldfail.agents.claims.facts import FileEdit
from couldfail.change.roles import Role, role_of
from couldfail.core import clients
from couldfail.core.config import Config
from couldfail.languages import CODE_SUFFIXES

Kind = Literal["source", "test", "setting"]

_ALSO_CODE = frozenset(
    {
        ".sh",
        ".bash",
        ".sql",
        ".html",
        ".css",
        ".scss",
        ".astro",
        ".graphql",
        ".graphqls",
        ".proto",
        ".tmpl",
        ".erb",
        ".j2",
    }
    | {
        ".ex",
        ".exs",
        ".dart",
        ".lua",
        ".zig",
        ".hs",
        ".ml",
        ".clj",
        ".m",
        ".hpp",
        ".r",
        ".jl",
        ".pl",
        ".tf",
        ".ipynb",
    }
)
_SETTINGS = re.compile(
    r"(^|/)(Dockerfile[\w.-]*|package\.json|pyproject\.toml|go\.mod|Gemfile)$|\.github/workflows/"
)
_NOT_THE_PROJECT = re.compile(
    r"(^|/)(node_modules|dist|target|__pycache__|\.git|\.venv|\.context|te?mp|scratch(pad)?"
    rf"|{'|'.join(map(re.escape, clients.folders()))})(/|$)"
)
_TEMPORARY = re.compile(
    r"/(private/)?(tmp|var/(tmp|folders))(/|$)|/dev/|~|\$HOME|/(Users|home)/[^/]+/\.|/root/\."
)
_HASH_COMMENTS = (".py", ".pyi", ".rb", ".sh", ".bash", ".pl", ".r", ".jl", ".ex", ".exs", ".tf")
_STRING = r""""(?>[^"\\\n]|\\.)*+"|'(?>[^'\\\n]|\\.)*+'"""
_HASH = re.compile(rf'(?s:^\s*"""(?>(?!""").)*+""")|({_STRING})|#.*', re.MULTILINE)
_SLASH = re.compile(
    (
        rf"({_STRING})|//.*|(?s:/\*(?>(?!\*/).)*+(?:\*/)?|<!--(?>(?!-->).)*+)(?:-->)?"
        rf"|^[ \t]*(?:\*(?:[ /].*)?$|-- .*)"
    ),
    re.MULTILINE,
)
_PROSE = re.compile(r"[A-Za-z][a-z]*([ ,.'`-]+[A-Za-z]+){3,}[.:,]?")
_LARGEST = 200_000
_DEFAULTS = Config()


@dataclass(frozen=True)
class FileChange:
    path: str  # a folder, when the files are not known
    kind: Kind
    lines: int | None  # that could alter behaviour; None when the text is not known
    is_deletion: bool = False


def is_temporary(path: str, project: str) -> bool:
    return bool(_TEMPORARY.match(path)) and not is_within(path, project)


def is_within(path: str, folder: str) -> bool:
    return bool(folder) and f"{path}/".startswith(folder.rstrip("/") + "/")


@lru_cache(maxsize=4096)
def kind_of(path: str) -> Kind | None:
    """Return the kind of code at a path from the top of the project, or None for docs and data."""
    suffix = posixpath.splitext(path)[1].lower()
    if _NOT_THE_PROJECT.search(path):
        return None
    if _SETTINGS.search(path):
        return "setting"
    if suffix not in CODE_SUFFIXES and suffix not in _ALSO_CODE:
        return None
    role = role_of(path, [b"def test_"], (), _DEFAULTS)
    return None if role is Role.DOC else "source" if role is Role.SOURCE else "test"


def logic_of(path: str, text: str) -> list[str]:
    """Return the lines that are no comments, prose or blanks."""
    bare = (_HASH if path.endswith(_HASH_COMMENTS) else _SLASH).sub(
        lambda found: found[1] or "", text[:_LARGEST]
    )
    lines = (line.strip() for line in bare.splitlines())
    return [line for line in lines if line and not _PROSE.fullmatch(line[:300])]


def logic_lines(path: str, old: str, new: str) -> int:
    """Count the changed lines that could alter behaviour. Comments and reformatting count as 0."""
    before, after = logic_of(path, old), logic_of(path, new)
    squeezed = [re.sub(r"""[\s,;()'"]|\{" "\}""", "", "".join(lines)) for lines in (before, after)]
    if squeezed[0] == squeezed[1]:
        return 0
    return max((Counter(after) - Counter(before)).total(), (Counter(before) - Counter(after)).total(), 1)


def weigh(edit: FileEdit, root: str) -> FileChange | None:
    """Return the edit's kind and size, or None if it is not to code. `root` is the project that holds the file."""
    path = edit.path.removeprefix(root).lstrip("/")
    if edit.kind in ("format", "git"):
        return None
    if edit.path.endswith("/") or "$" in path.rpartition("/")[2]:
        return (
            None
            if _NOT_THE_PROJECT.search(path) or "." in path[-6:]
            else FileChange(edit.path, "source", None)
        )
    if not (kind := kind_of(path)):
        return None
    lines = None if edit.new is None else logic_lines(path, edit.old or "", edit.new)
    return FileChange(edit.path, kind, lines, edit.is_deletion)
