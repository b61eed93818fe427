"""The parsers of the project's own toolchains, which may know newer syntax than ours.

A runner registers one when it opens. It serves only the check in progress, so that checks of different
projects in one process do not affect each other. A thread sees it if started in a copy of the context.
"""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from functools import lru_cache
from types import MappingProxyType
from typing import Any

Parser = Callable[[bytes], Any]  # returns the language's own kind of tree, or None for a syntax error

_NONE: Mapping[str, Parser] = MappingProxyType({})
_by_language = ContextVar("project_parsers", default=_NONE)


@contextlib.contextmanager
def scope() -> Iterator[None]:
    """Start with no parsers, and on leaving forget those that were registered meanwhile."""
    token = _by_language.set(_NONE)
    try:
        yield
    finally:
        _by_language.reset(token)


def register(language: str, parser: Parser) -> None:
    """Each parse may start a process, so its results are cached for as long as the parser is registered."""
    _by_language.set({**_by_language.get(), language: lru_cache(maxsize=512)(parser)})


def get(language: str) -> Parser | None:
    return _by_language.get().get(language)
