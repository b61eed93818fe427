"""Remembers outcomes as they come, so that a later or a resumed run redoes only what an edit can reach."""

import contextlib
from collections.abc import Iterable

import msgspec

from couldfail.core.model import MutantOutcome
from couldfail.core.redaction import redact
from couldfail.engine.lab import surroundings
from couldfail.engine.lab.dependence import digest
from couldfail.engine.lab.lab import Lab
from couldfail.engine.lab.outcome_digests import outcome_digests
from couldfail.engine.mutation.plan import Mutant
from couldfail.engine.mutation.selection import Selector
from couldfail.system import private, state

MOST_ENTRIES = 50_000


class CachedOutcome(msgspec.Struct, array_like=True):
    identity: str
    depends_on: str
    outcome: MutantOutcome
    killed_by: str | None
    confirmed: bool
    is_wide: bool  # it took the whole suite to tell
    entered: list[str] | None


class MutantCache:
    def __init__(self, lab: Lab, selector: Selector) -> None:
        self.selector, self.file = selector, surroundings.cache_file("mutants", lab)
        key = None if selector.unreliable else surroundings.outcome_key(lab)
        self._dependencies = outcome_digests(lab) if key else None
        self._entries: dict[str, CachedOutcome] = {}
        with contextlib.suppress(OSError):
            lines = self.file.read_bytes().splitlines() if key else []
            for line in lines[-MOST_ENTRIES:]:
                with contextlib.suppress(msgspec.DecodeError):  # torn by a kill
                    entry = msgspec.json.decode(line, type=CachedOutcome)
                    self._entries[entry.identity] = entry
            if len(lines) > min(2 * len(self._entries), MOST_ENTRIES):
                state.write_atomically(self.file, msgspec.json.Encoder().encode_lines(self._entries.values()))

    def _identity(self, mutant: Mutant) -> str:
        """Return a key for a mutant that stays the same when other functions are edited."""
        function = mutant.function
        while function and function.outer:
            function = function.outer
        if not function or not self._dependencies or not self._dependencies.is_split(mutant.path, function):
            return mutant.id
        lines = mutant.mutation.data.splitlines()[function.line - 1 : function.end_line + 1]
        return digest(mutant.path, function.name, function.text, mutant.mutation.line - function.line, lines)

    def _depends_on(
        self, mutant: Mutant, killed_by: str | None, is_wide: bool, entered: list[str] | None
    ) -> str:
        assert self._dependencies
        reach = self.selector.reach(mutant)
        if is_wide or entered is None or reach.at_import or (killed_by and killed_by not in reach.watchers):
            return self._dependencies.everything
        return self._dependencies.digest_for(
            [killed_by] if killed_by else self.selector.tests_for(mutant), entered
        )

    def load_outcomes(self, mutants: Iterable[Mutant]) -> None:
        """Give each mutant its cached outcome, if nothing that it depends on has changed."""
        for mutant in mutants if self._entries and self._dependencies else ():
            if not (entry := self._entries.get(self._identity(mutant))):
                continue
            if entry.killed_by and entry.killed_by not in self.selector.position:
                continue
            if entry.depends_on == self._depends_on(mutant, entry.killed_by, entry.is_wide, entry.entered):
                mutant.outcome, mutant.killed_by, mutant.confirmed = (
                    entry.outcome,
                    entry.killed_by,
                    entry.confirmed,
                )
                mutant.cached, mutant.needs_whole_suite = True, entry.is_wide
            elif entry.killed_by:  # no result, but a good guess
                self.selector.note_kill(mutant, entry.killed_by)

    def save(self, mutant: Mutant) -> None:
        """Append a mutant's outcome to the cache file, if it may be reused."""
        if not self._dependencies or mutant.cached or mutant.outcome not in ("killed", "timeout", "survived"):
            return
        if mutant.killed_by and redact(mutant.killed_by) != mutant.killed_by:
            return  # without its secret, the id could be another test's
        is_wide = mutant.needs_whole_suite or mutant.needed_others
        entered = None if mutant.entered is None else self._dependencies.in_changed_files(mutant.entered)
        depends_on = self._depends_on(mutant, mutant.killed_by, is_wide, entered)
        entry = CachedOutcome(
            self._identity(mutant),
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
