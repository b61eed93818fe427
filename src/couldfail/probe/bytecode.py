"""Compiles modules through a cache keyed by content.

No `.pyc` is written, so none lands in the user's environment, and none goes stale when a file is
replaced within a second by another of the same size.
"""

from __future__ import annotations

import _imp
import marshal
import os
import sys
from importlib.machinery import SourceFileLoader

from . import counters, mapping, tracing
from .order import Real, order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any


def _cached(data: bytes, path: str, flavour: str, build: Callable[[], CodeType]) -> CodeType:
    if order.edited and order.relative(path) in order.edited:
        return build()
    mapped_as = mapping.applies(path) and order.relative(path)
    salt = f"{sys.version}{sys.flags.optimize}{flavour}{order.spots(path)}{mapped_as}".encode()
    file = f"{order.cache}/{_imp.source_hash(0, salt + data).hex()}"
    code = _load(file)
    if code is None:
        code = build()
        _store(file, marshal.dumps(code))
    _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
    return code


def _load(file: str) -> CodeType | None:
    try:
        descriptor = Real.open(file, os.O_RDONLY)
        try:
            stored = b"".join(iter(lambda: Real.read(descriptor, 1 << 20), b""))
        finally:
            Real.close(descriptor)
    except OSError:
        return None
    is_whole = stored[:8] == _imp.source_hash(0, stored[8:])  # or else damaged, or still being written
    return marshal.loads(stored[8:]) if is_whole else None


def _store(file: str, data: bytes) -> None:
    try:
        descriptor = Real.open(file, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        try:
            Real.write(descriptor, _imp.source_hash(0, data) + data)
        finally:
            Real.close(descriptor)
    except OSError:
        return  # a full disk costs only speed


def install() -> None:
    original = SourceFileLoader.source_to_code

    def source_to_code(loader: Any, data: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
        def build() -> Any:
            return original(loader, tracing.instrumented(data, path), path, *args, **kwargs)

        if isinstance(data, bytes) and isinstance(path, str):
            return _cached(data, path, "", build)
        return original(loader, data, path, *args, **kwargs)

    def get_code(loader: Any, name: str) -> Any:
        """A Python that runs without the probe may have left a `.pyc` in the copy."""
        path = loader.get_filename(name)
        if not path.startswith(order.tree + "/") or "/site-packages/" in path:
            return from_any_cache(loader, name)
        return loader.source_to_code(loader.get_data(path), path)

    from_any_cache = SourceFileLoader.get_code
    SourceFileLoader.source_to_code = source_to_code  # type: ignore[assignment]
    SourceFileLoader.get_code = get_code  # type: ignore[assignment]


def hook_pytest(rewrite: Any) -> None:
    """pytest compiles test modules itself, to rewrite their assertions."""
    rewrite_test, rewrite_asserts = rewrite._rewrite_test, rewrite.rewrite_asserts

    def instrument_too(tree: Any, source: bytes, path: str | None = None, *args: Any, **kwargs: Any) -> None:
        if path and (spots := order.spots(path)):
            counters.instrument(tree, spots)
        if path and mapping.applies(path):
            mapping.instrument(tree, order.relative(path) + "::")
        rewrite_asserts(tree, source, path, *args, **kwargs)

    def cached(file: Any, config: Any) -> tuple[os.stat_result, CodeType]:
        with open(file, "rb") as stream:
            data = stream.read()
        flavour = f"{rewrite.PYTEST_TAG}{config.getini('enable_assertion_pass_hook')}"
        return os.stat(file), _cached(data, str(file), flavour, lambda: rewrite_test(file, config)[1])

    rewrite.rewrite_asserts = instrument_too
    rewrite._rewrite_test = cached
