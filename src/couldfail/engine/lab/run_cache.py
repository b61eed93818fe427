"""Keeps the experiments' runs and answers from one check to the next, for as long as no edit can have reached them."""

import contextlib
import hashlib
from collections.abc import Collection
from dataclasses import fields, replace
from functools import cached_property
from typing import TypeVar

import msgspec

from couldfail.core.redaction import redact
from couldfail.engine.lab import surroundings
from couldfail.engine.lab.dependence import digest
from couldfail.engine.lab.lab import Lab
from couldfail.engine.lab.outcome_digests import outcome_digests
from couldfail.engine.lab.workspace import Overlay
from couldfail.engine.runners.base import Request, Run
from couldfail.system import state

T = TypeVar("T")

MOST_TESTS = 5000  # in a run that is kept
# These are worked out from the suite's times, and a run that they cut short is not kept.
_LIMITS = ("patience", "limits", "stall", "deadline", "on_failure")


class _Kept(msgspec.Struct, array_like=True):
    depends_on: str
    entered: list[str] | None  # the changed files' functions that it ran; None if it depends on every file
    value: msgspec.Raw


class RunCache:
    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self._used: dict[str, _Kept] = {}

    @cached_property
    def _key(self) -> str | None:
        """Why a suite is red is always found out afresh."""
        suite = self.lab.suite
        return surroundings.outcome_key(self.lab) if suite.status == 0 and not suite.red else None

    @cached_property
    def _kept(self) -> dict[str, _Kept]:
        with contextlib.suppress(OSError, msgspec.DecodeError):
            return msgspec.msgpack.decode(
                surroundings.cache_file("runs", self.lab).read_bytes(), type=dict[str, _Kept]
            )
        return {}

    def as_kept(self, request: Request, overlay: Overlay) -> Request:
        """A run of the snapshot itself notes the functions that it enters. Other tests may read any file."""
        return replace(request, mapping=True) if self._key and not overlay and not request.undo else request

    def find(self, request: Request, overlay: Overlay) -> Run | None:
        return self._find(_name(request, overlay), overlay, Run)

    def keep(self, request: Request, overlay: Overlay, run: Run) -> None:
        """Recorded calls are not kept: looking through them for secrets costs more than recording them."""
        is_by_chance = not run.finished or run.timed_out or run.blocked or any(test.hung for test in run.red)
        is_too_large = bool(run.calls) or len(run.tests) > MOST_TESTS
        if not self._key or is_by_chance or run.foreign or is_too_large or _has_a_secret(run):
            return
        # A place in a changed file would go stale when an edit moves it.
        places = {frame.path for test in run.tests.values() for frame in (test.location, *test.frames)}
        has_places = run.observations or not places.isdisjoint(self.lab.change.edits)
        entered = {*run.entries.everywhere, *run.entries.tests} if run.entries else set()
        is_by_function = request.mapping and not overlay and not has_places
        self._keep(
            _name(request, overlay), overlay, entered if is_by_function else None, replace(run, entries=None)
        )

    def recall(self, question: object, kind: type[T]) -> T | None:
        return self._find(digest(question), {}, kind)

    def remember(self, question: object, functions: Collection[str], answer: object) -> None:
        if self._key:
            self._keep(digest(question), {}, functions, answer)

    def _find(self, name: str, overlay: Overlay, kind: type[T]) -> T | None:
        kept = self._kept.get(name) if self._key else None
        if kept and kept.depends_on == self._digest(overlay, kept.entered):
            with contextlib.suppress(msgspec.DecodeError):
                value = msgspec.msgpack.decode(kept.value, type=kind)
                self._used[name] = kept
                return value
        return None

    def _keep(self, name: str, overlay: Overlay, functions: Collection[str] | None, value: object) -> None:
        entered = None if functions is None else outcome_digests(self.lab).in_changed_files(functions)
        with contextlib.suppress(UnicodeEncodeError):
            self._used[name] = _Kept(
                self._digest(overlay, entered), entered, msgspec.Raw(msgspec.msgpack.encode(value))
            )

    def _digest(self, overlay: Overlay, entered: list[str] | None) -> str:
        if entered is not None:
            return outcome_digests(self.lab).with_every_test(entered)
        return digest(
            self._key, [entry for path, entry in self.lab.change.paths("new").items() if path not in overlay]
        )

    def save(self) -> None:
        """Only this check's runs are kept, as the next edit starts from its code."""
        if self._used:
            with contextlib.suppress(OSError):
                state.write_atomically(
                    surroundings.cache_file("runs", self.lab), msgspec.msgpack.encode(self._used)
                )


def _name(request: Request, overlay: Overlay) -> str:
    asked = [getattr(request, each.name) for each in fields(request) if each.name not in _LIMITS]
    files = {path: v and (v.mode, hashlib.sha256(v.data).hexdigest()) for path, v in overlay.items()}
    return digest(asked, sorted(files.items()))


def _has_a_secret(run: Run) -> bool:
    """Redacted, such a run would not be the one that was made."""
    texts = [run.output, *(f"{test.id}\n{test.message}\n{test.cause}" for test in run.tests.values())]
    text = "\n".join([*texts, *(each.message for each in run.observations)])
    return redact(text) != text
