"""Remembers outcomes as they come, so that a later or a resumed run redoes only what an edit can reach."""

import contextlib
from collections.abc import Iterable

import msgspec

from couldfail.core.model import MutantOutcome
from couldfail.core.redaction import redact
from couldfail.engine.lab import surroundings
from couldfail.engine.lab.dependence import Dependence
from couldfail.engine.lab.experiments import Lab
from couldfail.engine.mutation.dependencies import Dependencies
from couldfail.engine.mutation.plan import Mutant
from couldfail.engine.mutation.selection import Selector
from couldfail.system import private, state

MOST_ENTRIES = 50_000


class Entry(msgspec.Struct, array_like=True):
    identity: str
    depends_on: str
    outcome: MutantOutcome
    killed_by: str | None
    confirmed: bool
    is_wide: bool  # it took the whole suite to tell
    entered: list[str] | None


class MutantCache:
    def __init__(self, lab: Lab, selector: Selector) -> None:
        self.selector, self.file = selector, surroundings.shelf("mutants", lab)
        stamp = surroundings.stamp(lab)
        stamp = stamp if stamp and self._revalidate(lab) else None
        self._dependencies = Dependencies(lab, stamp) if stamp else None
        self._entries: dict[str, Entry] = {}
        with contextlib.suppress(OSError):
            lines = self.file.read_bytes().splitlines() if stamp else []
            for line in lines[-MOST_ENTRIES:]:
                with contextlib.suppress(msgspec.DecodeError):  # torn by a kill
                    entry = msgspec.json.decode(line, type=Entry)
                    self._entries[entry.identity] = entry
            if len(lines) > min(2 * len(self._entries), MOST_ENTRIES):
                state.write_atomically(self.file, msgspec.json.Encoder().encode_lines(self._entries.values()))

    def _revalidate(self, lab: Lab) -> bool:
        """Forget the outcomes if anything that their runs read outside the snapshot has changed.
        False: no outcome may be reused or kept."""
        if not (now := surroundings.dependence(lab)):
            return False
        file = surroundings.shelf("mutant-inputs", lab)
        try:
            then = msgspec.msgpack.decode(file.read_bytes(), type=Dependence)
        except (OSError, msgspec.DecodeError):
            then = None
        try:
            if then and not then.what_changed():
                now = now.joined(then)
            else:
                self.file.unlink(missing_ok=True)
            state.write_atomically(file, msgspec.msgpack.encode(now))
        except (OSError, UnicodeEncodeError):
            return False
        return True

    def _depends_on(
        self, mutant: Mutant, killed_by: str | None, is_wide: bool, entered: list[str] | None
    ) -> str:
        assert self._dependencies
        reach = self.selector.reach(mutant)
        if is_wide or entered is None or reach.at_import or (killed_by and killed_by not in reach.watchers):
            return self._dependencies.everything
        return self._dependencies.of([killed_by] if killed_by else self.selector.watchers(mutant), entered)

    def recall(self, mutants: Iterable[Mutant]) -> None:
        for mutant in mutants if self._entries and self._dependencies else ():
            assert self._dependencies
            if not (entry := self._entries.get(self._dependencies.identity(mutant))):
                continue
            if entry.killed_by and entry.killed_by not in self.selector.place:
                continue
            if entry.depends_on == self._depends_on(mutant, entry.killed_by, entry.is_wide, entry.entered):
                mutant.outcome, mutant.killed_by, mutant.confirmed = (
                    entry.outcome,
                    entry.killed_by,
                    entry.confirmed,
                )
                mutant.cached, mutant.is_remembered = True, entry.is_wide
            elif entry.killed_by:  # no result, but a good guess
                self.selector.note_kill(mutant, entry.killed_by)

    def note(self, mutant: Mutant) -> None:
        if not self._dependencies or mutant.cached or mutant.outcome not in ("killed", "timeout", "survived"):
            return
        if mutant.killed_by and redact(mutant.killed_by) != mutant.killed_by:
            return  # without its secret, the id could be another test's
        is_wide = mutant.is_remembered or mutant.needed_others
        entered = None if mutant.entered is None else self._dependencies.under_work(mutant.entered)
        depends_on = self._depends_on(mutant, mutant.killed_by, is_wide, entered)
        entry = Entry(
            self._dependencies.identity(mutant),
            depends_on,
            mutant.outcome,
            mutant.killed_by,
            mutant.confirmed,
            is_wide,
            entered,
        )
        with contextlib.suppress(OSError, UnicodeEncodeError):  # a read-only home costs only speed
            private.make_folder(self.file.parent)
            with open(self.file, "ab", buffering=0, opener=private.opener) as stream:
                stream.write(msgspec.json.encode(entry) + b"\n")
