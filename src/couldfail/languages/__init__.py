"""The registry of languages. Each reads files of its own syntax, and is loaded on first use."""

from functools import cache
from importlib import import_module
from pathlib import PurePosixPath
from typing import cast

from couldfail.languages.base import Language, Measurable, Parts

__all__ = ["CODE_SUFFIXES", "Language", "language_of", "measurable_of", "parts_of", "support_for"]

_MODULES = {
    **dict.fromkeys((".py", ".pyi"), "python"),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".tsx", ".mts", ".cts"), "javascript:TYPESCRIPT"),
    **dict.fromkeys((".d.ts", ".d.mts", ".d.cts"), "javascript:DECLARATIONS"),
    ".vue": "javascript:VUE",
    ".svelte": "javascript:SVELTE",
    **dict.fromkeys((".rb", ".php", ".cs", ".kt", ".scala", ".swift"), "lines"),
    ".go": "go",
    ".rs": "rust",
    ".java": "java",
}
_PACKAGES = ("python", "javascript")

CODE_SUFFIXES = frozenset(
    {".py", ".pyi", ".pyx", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte"}
    | {".go", ".rs", ".java", ".kt", ".scala", ".rb", ".php", ".cs", ".swift", ".c", ".h", ".cc", ".cpp"}
)


@cache
def _load(name: str) -> Language:
    module, _, attribute = name.partition(":")
    return cast(Language, getattr(import_module(f"couldfail.languages.{module}"), attribute or "LANGUAGE"))


def language_of(path: str) -> Language | None:
    """The language of a file, by its suffix. None for one that we cannot read."""
    pure = PurePosixPath(path)
    name = _MODULES.get("".join(pure.suffixes[-2:])) or _MODULES.get(pure.suffix)
    return _load(name) if name else None


def support_for(path: str, topic: str) -> object | None:
    """The module of that name in the package of a file's language, if there is one."""
    package = _MODULES.get(PurePosixPath(path).suffix, "").partition(":")[0]
    return import_module(f"couldfail.languages.{package}.{topic}") if package in _PACKAGES else None


def measurable_of(path: str) -> Measurable | None:
    """A file's language, if code in that language can be run and mutated."""
    language = language_of(path)
    return language if isinstance(language, Measurable) else None


def parts_of(path: str, data: bytes) -> Parts | None:
    """Digests of a source file's functions and other statements. None when they cannot be had."""
    language = measurable_of(path)
    return language.parts(data) if language else None
