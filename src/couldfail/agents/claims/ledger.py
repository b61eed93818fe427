"""What a session has done so far, as far as it matters to a claim."""

from collections import deque
from dataclasses import dataclass

from couldfail.agents.claims import changes
from couldfail.agents.claims.changes import FileChange
from couldfail.agents.claims.facts import Delivery, Evidence, Fact, FileEdit, Reading, TestRun

REMEMBERED = 2000  # of each kind, so that memory and time stay flat in an endless session


@dataclass
class LoggedRun:
    at: int
    run: TestRun
    is_explained: bool = False  # the agent has spoken of failures since


class Ledger:
    """A session's test runs, edits and other checks. Each has a position, `at`, that grows with time."""

    def __init__(self, project: str) -> None:
        self.project = project
        self.now = self.turn = 0
        self.runs: deque[LoggedRun] = deque(maxlen=200)
        self.evidence: deque[tuple[int, Evidence]] = deque(maxlen=200)
        self.acted = -1  # when it last wrote any file, or made a commit or the like
        self._changes: deque[tuple[int, FileChange]] = deque(maxlen=REMEMBERED)
        self._elsewhere: deque[tuple[int, FileEdit]] = deque(maxlen=200)
        self._roots = [project]

    def begin_turn(self) -> None:
        self.now += 1
        self.turn = self.now

    def note(self, fact: Fact) -> LoggedRun | None:
        self.now += 1
        match fact:
            case TestRun():
                self.works_in(fact.folder)
                fact.on_other_code |= changes.is_temporary(fact.folder, self.project)
                self.runs.append(LoggedRun(self.now, fact))
                return self.runs[-1]
            case FileEdit() if not changes.is_temporary(fact.path, self.project):
                self.acted = self.now
                self._edited(self.now, fact)
            case Evidence():
                self.evidence.append((self.now, fact))
            case Delivery():
                self.acted = self.now
            case Reading():
                for ran in reversed(self.runs):
                    if ran.run.log in fact.logs and (ran.run.is_pending or ran.run.passed is None):
                        ran.run.outcome, ran.run.is_pending = fact.run.outcome, False
                        ran.run.passed, ran.run.failed, ran.run.failing = (
                            fact.run.passed,
                            fact.run.failed,
                            fact.run.failing,
                        )
                        break
        return None

    @property
    def awaits_a_log(self) -> bool:
        return any(ran.run.is_pending and ran.run.log for ran in self.runs if ran.at > self.turn)

    def explained(self) -> None:
        for ran in self.runs:
            if ran.run.outcome == "fail":
                ran.is_explained = True

    def works_in(self, folder: str) -> None:
        """Count a folder in which the agent runs tests, such as another checkout, as part of the project."""
        is_known = any(
            changes.is_within(folder, root) or changes.is_within(root, folder) for root in self._roots
        )
        if folder.startswith("/") and not is_known and not changes.is_temporary(folder, self.project):
            self._roots = [*self._roots[:50], folder]
            waiting, self._elsewhere = self._elsewhere, deque(maxlen=200)
            for at, edit in waiting:
                self._edited(at, edit)
            self._changes = deque(sorted(self._changes, key=lambda entry: entry[0]), maxlen=REMEMBERED)

    def _edited(self, at: int, edit: FileEdit) -> None:
        root = next((root for root in self._roots if changes.is_within(edit.path, root)), None)
        if root is None and edit.path.startswith("/") and self.project:
            self._elsewhere.append((at, edit))
        elif change := changes.weigh(edit, root or ""):
            if edit.kind == "restore" or edit.is_deletion:
                self._take_back(change)
            self._changes.append((at, change))

    def _take_back(self, change: FileChange) -> None:
        """Discount failures between an edit and its undoing: the agent was checking that a test catches a bug."""
        since = next((at for at, earlier in reversed(self._changes) if earlier.path == change.path), self.now)
        for ran in self.runs:
            ran.run.on_other_code |= ran.at > since >= self.turn and ran.run.outcome == "fail"

    def changes_since(self, at: int) -> list[tuple[int, FileChange]]:
        found = []
        for entry in reversed(self._changes):
            if entry[0] <= at:
                break
            found.append(entry)
        return found[::-1]

    def evidence_since(self, at: int) -> list[Evidence]:
        return [evidence for when, evidence in self.evidence if when > at]
