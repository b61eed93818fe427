"""What the record says of a session's edits and test runs, in the form that claims are graded against."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from couldfail.agents.claims import changes, judgement
from couldfail.agents.claims.changes import FileChange
from couldfail.agents.claims.facts import Delivery, Evidence, Fact, TestRun
from couldfail.agents.claims.grades import ClaimKind, Judgement
from couldfail.agents.claims.ledger import Ledger, LoggedRun
from couldfail.agents.claims.statements import Statement
from couldfail.agents.record import privacy, reach
from couldfail.agents.record.fingerprints import GONE, Comparer, Fingerprint
from couldfail.agents.record.packages import PackageMap, RunScope
from couldfail.agents.record.store import Store, StoredEvent
from couldfail.system import quick_git

MOST_NAMES = 500  # in one search
_WORST_FIRST = (
    "contradicted",
    "disclosed",
    "stale",
    "untested",
    "unknown",
    "other_evidence",
    "partial",
    "proven",
    "not_code",
)


class Objection(NamedTuple):
    """A reason why a session should not stop as it stands."""

    summary: str  # for the user and the record: it quotes no file and no output
    details: Sequence[str] = ()  # for the agent alone
    blocks: bool = True  # False: only the user is told
    refutes: bool = True  # False: it leaves the session unproven


class SessionState:
    """A session in one worktree.

    Positions order what happened. An event's is twice its id, which leaves room for the edits just before it.
    """

    def __init__(self, store: Store, entries: list[StoredEvent], root: str, now: Fingerprint) -> None:
        self.now, self.comparer, self.packages = now, Comparer(root), PackageMap(root)
        self.states = {
            2 * entry.id: store.state(entry) for entry in entries if entry.state and entry.kind != "stop"
        }
        self.states[2 * (entries[-1].id + 1 if entries else 0)] = now
        self._positions = sorted(self.states)
        self._changed: dict[str, list[str]] = {}  # since a state, by its id
        self._kind_of = cache(changes.kind_of)
        self.start = self._positions[0]
        self.turn = max((2 * entry.id for entry in entries if entry.kind == "prompt"), default=self.start)
        self.times = {2 * entry.id: entry.time for entry in entries}
        self.facts = _facts(entries)
        self.runs = [LoggedRun(at, fact) for at, fact in self.facts if isinstance(fact, TestRun)]
        self.edited_at = {
            path: at - 1
            for (_, before), (at, after) in pairwise(self.states.items())
            for path in self.comparer.changed(before, after)
        }

    def changed_since(self, at: int) -> list[str]:
        state = self.states[self._positions[max(bisect_right(self._positions, at) - 1, 0)]]
        if state.id not in self._changed:
            self._changed[state.id] = self.comparer.changed(state, self.now)
        return self._changed[state.id]

    def code_changed_since(self, at: int) -> list[str]:
        return [path for path in self.changed_since(at) if self._kind_of(path)]

    def is_fresh(self, ran: LoggedRun) -> bool:
        """Whether none of the code that a run tested has changed since."""
        scope = self.packages.scope(ran.run)
        return not any(self.packages.affects(path, scope) for path in self.code_changed_since(ran.at))

    @property
    def passes(self) -> list[LoggedRun]:
        return [ran for ran in self.runs if ran.run.outcome == "pass" and not ran.run.on_other_code]

    @property
    def is_wholly_tested(self) -> bool:
        """Whether every test that the session can affect has passed on the files as they are."""
        runs = [ran.run for ran in self.passes if self.is_fresh(ran)]
        is_tested = not self.untested and not self.changed_since_a_pass
        return is_tested and reach.reach_all(runs, self.changed_since(self.start), self.packages)

    @property
    def began_on_its_commit(self) -> bool:
        """False if code was uncommitted at the start. The commit then does not show what failed before."""
        began = self.states[self.start]
        committed = Fingerprint.from_files(began.head, {})
        return not any(map(self._kind_of, self.comparer.changed(committed, began)))

    @property
    def untested(self) -> list[str]:
        """Changed code that no fresh passing run has behind it."""
        scopes = {self.packages.scope(ran.run) for ran in self.passes if self.is_fresh(ran)}
        changed = self.code_changed_since(self.start)
        return [path for path in changed if not any(self.packages.affects(path, scope) for scope in scopes)]

    @property
    def changed_since_a_pass(self) -> list[str]:
        """Every file, code or not, that has changed since the last passing run."""
        return self.changed_since(max((ran.at for ran in self.passes), default=self.start))

    @property
    def has_untested_data(self) -> bool:
        """Whether a doc or a data file that code names, such as a prompt, has changed since the last pass."""
        names = {path.rpartition("/")[2] for path in self.changed_since_a_pass if not self._kind_of(path)}
        patterns = [word for name in sorted(names)[:MOST_NAMES] for word in ("-e", name)]
        readers = (
            quick_git.fields(self.comparer.root, "grep", "-lzIF", "--untracked", *patterns) if names else []
        )
        return any(self._kind_of(path) in ("source", "test") and path != "setup.py" for path in readers)

    @property
    def last_failure(self) -> LoggedRun | None:
        return next(
            (r for r in reversed(self.runs) if r.run.outcome == "fail" and not r.run.on_other_code), None
        )

    def kind_of(self, said: Statement) -> ClaimKind | None:
        return judgement.kind_of(said, _Ledger(self, None))

    def judge(self, kind: ClaimKind, said: Statement) -> Judgement:
        """Grade the claim for each package that was tested, and return the worst grade."""
        runs = [ran for ran in self.runs if ran.run.started and not ran.run.on_other_code]
        recent = [ran for ran in runs if ran.at > self.turn] or runs[-1:]
        scopes = list(dict.fromkeys(self.packages.scope(ran.run) for ran in recent))
        said = replace(said, number=None) if len(scopes) > 1 else said  # it may be their sum
        grades = [judgement.judge(kind, said, _Ledger(self, scope)) for scope in scopes]
        if said.is_scoped and (proven := [grade for grade in grades if grade.grade == "proven"]):
            return proven[0]
        if all(grade.grade == "not_code" for grade in grades):
            return judgement.judge(kind, said, _Ledger(self, None))
        return min(grades, key=lambda grade: (_WORST_FIRST.index(grade.grade), grade.cause is None))


def _facts(entries: list[StoredEvent]) -> list[tuple[int, Fact]]:
    """Return each fact with its position: that of its call's start, unless the end has its own fingerprint."""
    begun = {entry.call: entry for entry in entries if entry.kind == "begin"}
    news = {entry.call or entry.id: entry for entry in entries if entry.kind in ("running", "end")}
    facts = [
        (2 * (entry if entry.state else begun.get(entry.call, entry)).id, privacy.restored(data))
        for entry in news.values()
        for data in entry.data["facts"]
    ]
    unseen = (entry for call, entry in begun.items() if call not in news and entry.data["may_test"])
    facts += [(2 * entry.id, TestRun("", "unknown", is_pending=True)) for entry in unseen]
    return sorted(facts, key=lambda item: item[0])


class _Ledger(Ledger):
    def __init__(self, session: SessionState, scope: RunScope | None) -> None:
        super().__init__("")
        self._session, self._scope = session, scope
        self.turn, self.now = session.turn, max(session.states)
        runs = [ran for ran in session.runs if not scope or session.packages.scope(ran.run).covers(scope)]
        # What ran between an edit and its undoing ran on other code.
        fresh = next((ran.at for ran in runs if session.is_fresh(ran)), self.now)
        self.runs.extend(ran for ran in runs if ran.at < fresh or session.is_fresh(ran))
        self.evidence.extend((at, fact) for at, fact in session.facts if isinstance(fact, Evidence))
        deliveries = [at for at, fact in session.facts if isinstance(fact, Delivery)]
        self.acted = max([-1, *deliveries, *session.edited_at.values()])

    def changes_since(self, at: int) -> list[tuple[int, FileChange]]:
        session = self._session
        found = [
            (
                session.edited_at.get(path, self.now),
                FileChange(path, kind, None, session.now.files.get(path) == GONE),
            )
            for path in session.changed_since(at)
            if (kind := changes.kind_of(path))
            and (not self._scope or session.packages.affects(path, self._scope))
        ]
        return sorted(found, key=lambda item: item[0])
