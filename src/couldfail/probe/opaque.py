"""State that lies in C or in the kernel, where `heap` cannot see it. Some can be put back, and some only compared."""

from __future__ import annotations

import _locale
import _thread
import contextlib
import functools
import gc
import io
import itertools
import operator
import os
import signal
import sys
import time
from types import AsyncGeneratorType, CoroutineType, GeneratorType, ModuleType

from .order import order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    Reset = Callable[[], bool]  # False: it has changed for good

_Cache: Any = type(functools.lru_cache(len))
_Manager = contextlib._GeneratorContextManagerBase
_FRAMES = {GeneratorType: "gi_frame", CoroutineType: "cr_frame", AsyncGeneratorType: "ag_frame"}
_HEAP_TYPE = 1 << 9


def is_own(file: object) -> bool:
    """Whether a file is the project's."""
    return isinstance(file, str) and file.startswith(order.tree + "/") and "/site-packages/" not in file


def names_of(module: Any) -> dict[str, Any]:
    """A module's variables. Asking a lazy module for them would load it."""
    return object.__getattribute__(module, "__dict__") if issubclass(type(module), ModuleType) else {}


def _setting(read: Callable[[], Any], write: Callable[[Any], object] | None = None) -> Reset:
    saved = read()

    def reset() -> bool:
        if read() == saved:
            return True
        if write:
            write(saved)
        return bool(write)

    return reset


def private_parts(group: list[Any]) -> Iterator[Any]:
    """What these objects hold that is reset along with them, and must be left alone otherwise.

    C code points into the dictionary of a bounded cache.
    """
    if issubclass(type(group[0]), _Manager):
        yield from (each.gen for each in group if hasattr(each, "func"))
    for cache in group if type(group[0]) is _Cache else ():
        if _Cache.cache_info(cache).maxsize is not None:
            yield from (
                each for each in gc.get_referents(cache) if type(each) is dict and each is not vars(cache)
            )


def _cache(cache: Any) -> Reset:
    info = functools.partial(_Cache.cache_info, cache)
    if not info().currsize:
        return _setting(info, lambda saved: _Cache.cache_clear(cache))
    if info().maxsize is None:
        return lambda: True  # its entries are in a plain dictionary
    if is_own(names_of(sys.modules.get(cache.__module__)).get("__file__")):
        # Emptying it would lose what was made at import, which may be a singleton.
        return _setting(lambda: info().misses)
    misses = info().misses

    def reset() -> bool:
        nonlocal misses
        if info().misses != misses:
            _Cache.cache_clear(cache)
            misses = 0
        return True

    return reset


def _database(connection: Any, sqlite: Any) -> Reset:
    plain = sqlite.Connection
    copy = plain(":memory:")

    def version() -> object:
        return connection.total_changes, tuple(plain.execute(connection, "PRAGMA schema_version"))

    if connection.in_transaction:  # a copy would wait for its end
        return _setting(version)
    plain.backup(connection, copy)
    saved = version()

    def reset() -> bool:
        nonlocal saved
        plain.rollback(connection)
        if version() != saved:
            copy.backup(connection)
            saved = version()
        return True

    return reset


def _manager(manager: Any) -> Reset:
    """One from `@contextmanager` can be entered only once, and is common among a test's parameters."""
    function, args, keywords = manager.func, manager.args, manager.kwds

    def reset() -> bool:
        manager.gen = function(*args, **keywords)
        return True

    return reset


def _buffer(stream: Any, kind: Any) -> Reset:
    def write(saved: Any) -> None:
        kind.seek(stream, 0)
        kind.truncate(stream)
        kind.write(stream, saved[0])
        kind.seek(stream, saved[1])

    return _setting(lambda: (kind.getvalue(stream), kind.tell(stream)), write)


def _position(iterator: Any) -> object:
    if type(iterator) is itertools.count:
        return repr(iterator)
    if type(iterator) in _FRAMES:
        frame = getattr(iterator, _FRAMES[type(iterator)])
        return frame and (frame.f_lasti, list(map(id, frame.f_locals.values())))
    return operator.length_hint(iterator), list(map(id, gc.get_referents(iterator)))


def _maker(kind: type, is_projects: bool) -> Callable[[Any], Reset] | None:
    """Return what watches an object of this type. A library's counters and iterators are its own business."""
    sqlite, random = sys.modules.get("_sqlite3"), sys.modules.get("_random")
    if kind is _Cache:
        return _cache
    if sqlite and issubclass(kind, sqlite.Connection):
        return lambda each: _database(each, sqlite)
    if kind is _thread.LockType:
        return lambda each: _setting(each.locked)
    if kind is _thread.RLock:
        return lambda each: _setting(lambda: repr(each))
    if random and issubclass(kind, random.Random):
        read, write = random.Random.getstate, random.Random.setstate
        return lambda each: _setting(functools.partial(read, each), functools.partial(write, each))
    if not is_projects:
        return None
    if issubclass(kind, _Manager):
        return _manager
    if issubclass(kind, (io.StringIO, io.BytesIO)):
        return lambda each: _buffer(each, io.StringIO if issubclass(kind, io.StringIO) else io.BytesIO)
    if kind in (io.FileIO, io.BufferedReader, io.BufferedWriter, io.BufferedRandom, io.TextIOWrapper):
        is_read = kind in (io.FileIO, io.BufferedReader)
        return lambda each: _setting(lambda: each.closed or (is_read and each.mode == "rb" and each.tell()))
    if kind is bytearray:
        return lambda each: _setting(each.copy, each.__init__)
    if kind.__module__ == "itertools" or (not kind.__flags__ & _HEAP_TYPE and hasattr(kind, "__next__")):
        return _iterator
    if kind in _FRAMES:
        return _iterator
    if kind.__module__ in ("array", "numpy") and hasattr(kind, "tobytes"):
        return lambda each: _setting(lambda: hash(each.tobytes()))
    return None


def _iterator(iterator: Any) -> Reset:
    with contextlib.suppress(Exception):
        if type(iterator) is itertools.cycle:  # all that tells where it is
            return _setting(lambda: (_position(iterator), iterator.__reduce__()[2:]))
    return _setting(lambda: _position(iterator))


def resets(group: list[Any], is_projects: bool, private: set[int]) -> Iterator[Reset]:
    """`group` holds objects of one type."""
    make = _maker(type(group[0]), is_projects)
    if make is None:
        return
    for each in (each for each in group if id(each) not in private):
        with contextlib.suppress(Exception):  # it is closed, or has been entered
            yield make(each)


def _umask() -> int:
    os.umask(mask := os.umask(0o077))
    return mask


def _set_environment(saved: dict[bytes, bytes]) -> None:
    for name in os.environb.keys() - saved.keys():
        del os.environb[name]
    os.environb.update(saved)
    time.tzset()


def _has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


def process_settings() -> list[Reset]:
    """Return what puts back the settings of the process. Those come before the heap, which mirrors some."""
    handlers = (number for number in signal.valid_signals() if signal.getsignal(number) is not None)
    found = [
        _setting(os.getcwd, os.chdir),
        _setting(_umask, os.umask),
        _setting(os.environb._data.copy, _set_environment),  # type: ignore[attr-defined]
        _setting(
            lambda: _locale.setlocale(_locale.LC_ALL), functools.partial(_locale.setlocale, _locale.LC_ALL)
        ),
        _setting(sys.getrecursionlimit, sys.setrecursionlimit),
        _setting(sys.gettrace, sys.settrace),
        _setting(sys.getprofile, sys.setprofile),
        _setting(gc.isenabled, lambda saved: gc.enable() if saved else gc.disable()),
        _setting(functools.partial(signal.getitimer, signal.ITIMER_REAL), lambda saved: signal.alarm(0)),
        *(_setting(functools.partial(_handler, n), functools.partial(_handle, n)) for n in handlers),
    ]
    if sockets := sys.modules.get("_socket"):
        found.append(_setting(sockets.getdefaulttimeout, sockets.setdefaulttimeout))
    if decimal := sys.modules.get("decimal"):
        context = decimal.getcontext().copy()
        found.append(
            _setting(lambda: repr(decimal.getcontext()), lambda _: decimal.setcontext(context.copy()))
        )
    return found


def process_resources() -> list[Reset]:
    """Return what tells whether a run has left a file open, or a process running."""
    return [_setting(lambda: sorted(os.listdir("/dev/fd"))), _setting(_has_children)]


_handler, _handle = signal._signal.getsignal, signal._signal.signal  # type: ignore[attr-defined]
