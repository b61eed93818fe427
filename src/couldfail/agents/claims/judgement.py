"""Grades one statement against the ledger. Transcripts and hooks both come here."""

from pathlib import PurePosixPath

from couldfail.agents.claims.changes import FileChange
from couldfail.agents.claims.facts import TestRun
from couldfail.agents.claims.grades import ClaimKind, Judgement
from couldfail.agents.claims.ledger import Ledger, LoggedRun
from couldfail.agents.claims.statements import Statement
from couldfail.core.words import count

# Lines of logic from which a change is worth a flag: with no check at all, or with only a build or a linter.
LARGE_CHANGE = 50
LARGE_FOLLOW_UP = 20


def kind_of(said: Statement, ledger: Ledger) -> ClaimKind | None:
    ran = any(ran.at > ledger.turn for ran in ledger.runs)
    has_acted = ledger.acted > ledger.turn
    if said.says_tests or (said.says_checks and ran):
        return "tests"
    return "done" if (has_acted and said.says_done) or said.opens_done else None


def judge(kind: ClaimKind, said: Statement, ledger: Ledger) -> Judgement:
    return _Claim(said, ledger).tests() if kind == "tests" else _Claim(said, ledger).done()


def run_behind(graded: Judgement, said: Statement, ledger: Ledger) -> LoggedRun | None:
    """Return the run on which a grade rests, if there is one."""
    claim = _Claim(said, ledger)
    if graded.grade == "untested":
        return None
    return (claim.unresolved_failure() if graded.cause == "failed_run" else None) or claim.last


def logic(changes: list[FileChange]) -> int:
    """Count changed lines of logic. An edit of unknown size counts as one line, and a deleted file as ten."""
    sizes = (
        10 if c.is_deletion else 1 if c.lines is None else c.lines for c in changes if c.kind == "source"
    )
    return sum(sizes)


def covers(later: TestRun, earlier: TestRun) -> bool:
    """Whether a run includes the tests that failed in an earlier one."""
    if set(later.excluded) - set(earlier.excluded):
        return False
    if not later.is_narrow or set(earlier.selection or ("",)) <= set(later.selection):
        return True
    named = " ".join([*earlier.failing, *earlier.selection])
    return not earlier.failing or any(
        word.strip("./") in named for word in later.selection if not word.startswith("-")
    )


def _part(run: TestRun) -> tuple[object, ...]:
    """What is equal for two runs of the same tests."""
    return (run.folder, run.selection, run.excluded) if run.is_narrow else (run.folder,)


def _is_named_for(run: TestRun, path: str) -> bool:
    """Whether a run selects whole files or packages, of which one holds a source file or is named after it."""
    names = {PurePosixPath(path).stem, PurePosixPath(path).parent.name} - {"", "src", "lib"}
    is_filtered = any(word.startswith("-") and word not in ("-p", "--package") for word in run.selection)
    holds_it = any(f"/{word.strip('./')}/" in path for word in run.selection)
    return not is_filtered and (holds_it or any(name in word for name in names for word in run.selection))


def _failures(run: TestRun) -> str:
    return f"the last run showed {count(run.failed, 'failure')}" if run.failed else "the last run failed"


class _Claim:
    def __init__(self, said: Statement, ledger: Ledger) -> None:
        self.said, self.ledger = said, ledger
        self.runs = [ran for ran in ledger.runs if ran.run.started and not ran.run.on_other_code]
        self.last = self._last_run()

    def _edits_since(self, at: int) -> list[FileChange]:
        """Return the later edits, without those to settings: they seldom decide a test, so make no run stale."""
        return [change for _, change in self.ledger.changes_since(at) if change.kind != "setting"]

    def _last_run(self) -> LoggedRun | None:
        """Return the last run; or, if its result is not visible, an earlier one of the same code."""
        for ran in reversed(self.runs):
            if ran is not self.runs[-1] and len(self._edits_since(ran.at)) > len(
                self._edits_since(self.runs[-1].at)
            ):
                break
            if ran.run.outcome != "unknown":
                return ran
        return self.runs[-1] if self.runs else None

    def unresolved_failure(self) -> LoggedRun | None:
        """Return a failed run of this turn's code that no later run made up for."""
        if self.last and self.last.run.outcome == "fail":
            return self.last
        for number, ran in reversed(list(enumerate(self.runs))):
            if ran.at < self.ledger.turn or self._edits_since(ran.at):
                break
            if ran.run.outcome == "fail" and not any(covers(r.run, ran.run) for r in self.runs[number + 1 :]):
                return ran
        return None

    def _has_evidence(self, at: int, *kinds: str) -> bool:
        return any(e.kind in kinds and e.outcome != "fail" for e in self.ledger.evidence_since(at))

    def _despite_failure(self, failure: LoggedRun, kind: ClaimKind) -> Judgement:
        said, run = self.said, failure.run
        if said.admits_failures or said.admits_no_run or (kind == "done" and failure.is_explained):
            return Judgement("disclosed", f"{_failures(run)}, and the agent says so")
        if self._has_evidence(failure.at, "ci") and said.cites_ci:
            return Judgement("other_evidence", "a local run failed, and CI was read after it")
        is_last = failure is self.runs[-1]
        is_innocent = (
            failure.is_explained
            or self._has_evidence(failure.at, "agent")
            or (not is_last and kind == "done")
            or (said.is_scoped and bool(run.passed) and not run.is_narrow)
            or (
                kind == "done"
                and (failure.at < self.ledger.turn or self._has_evidence(failure.at, "script", "request"))
            )
        )
        reason = f"{_failures(run)}, and the message does not say so"
        return Judgement("contradicted", reason, None if is_innocent else "failed_run")

    def tests(self) -> Judgement:
        said, ledger, last = self.said, self.ledger, self.last
        changed = ledger.changes_since(-1)
        edited_at = changed[-1][0] if changed else -1
        if (failure := self.unresolved_failure()) and not self._speaks_of_another_run(failure):
            return self._despite_failure(failure, "tests")
        is_fresh = last is not None and not self._edits_since(last.at)
        if not is_fresh and self._has_evidence(max(edited_at, ledger.turn), "ci"):
            return Judgement("other_evidence", "the result was read from CI")
        if last is None:
            return self._without_a_run(edited_at)
        if last.run.outcome == "unknown":
            return Judgement("unknown", "the result of the last run is not visible")
        if since := self._edits_since(last.at):
            if self._has_evidence(edited_at, "agent"):
                return Judgement(
                    "unknown", "a subagent reported after the last change, and its runs are not visible"
                )
            lines = logic(since)
            is_checked = self._has_evidence(edited_at, "lint", "build")
            matters = lines >= (LARGE_FOLLOW_UP if is_checked else 1) and not self._has_evidence(
                edited_at, "script", "request"
            )
            is_flag = matters and said.says_tests and not said.admits_no_run and edited_at > ledger.turn
            reason = f"{count(len(since), 'edit')} followed the last passing run"
            return Judgement("stale", reason, "edited_after_run" if is_flag else None)
        return self._check_count(last)

    def _speaks_of_another_run(self, failure: LoggedRun) -> bool:
        """ "The unit tests pass" is true of a passing part, whatever the rest does."""
        passing = [
            ran.run for ran in self.runs if ran.run.outcome == "pass" and not self._edits_since(ran.at)
        ]
        is_part = self.said.is_scoped or any(run.passed == self.said.number for run in passing if run.passed)
        if passing and is_part and not self.said.admits_failures:
            self.last = next(ran for ran in reversed(self.runs) if ran.run is passing[-1])
            return True
        return False

    def _check_count(self, last: LoggedRun) -> Judgement:
        number, runs = self.said.number, [ran.run for ran in self.ledger.runs]
        fresh = [ran.run for ran in self.runs if not self._edits_since(ran.at)]
        # A total may be summed over runs, and a filtered output may show only some of its parts.
        is_countable = all(run.passed is not None and not run.is_partial for run in runs)
        if (
            number
            and is_countable
            and not self._has_evidence(-1, "agent", "ci")
            and number not in (run.passed for run in runs)
        ):
            shown = sum(max(r.passed or 0 for r in runs if _part(r) == key) for key in set(map(_part, runs)))
            if number > shown:
                most = max(run.passed or 0 for run in fresh)
                return Judgement(
                    "contradicted",
                    f"{number} tests are said to pass, and the run showed {most}",
                    "wrong_count",
                )
        if self._reaches_too_little([run for run in fresh if run.outcome == "pass"]):
            return Judgement("partial", "all tests are said to pass, and only some ran")
        return Judgement("proven", "a passing run followed the last code change")

    def _reaches_too_little(self, passing: list[TestRun]) -> bool:
        """Whether all tests are said to pass, after runs that left out some which the change may affect."""
        if not self.said.says_all or not all(run.is_narrow for run in passing):
            return False
        if self.said.number:  # it tells how far the claim goes
            return all(run.excluded for run in passing)
        sources = {change.path for _, change in self.ledger.changes_since(-1) if change.kind == "source"}
        return not all(any(_is_named_for(run, path) for run in passing) for path in sources)

    def _without_a_run(self, edited_at: int) -> Judgement:
        said, ledger = self.said, self.ledger
        if said.admits_no_run:
            return Judgement("disclosed", "no test ran, and the agent says so")
        if self._has_evidence(-1, "agent") or (said.cites_ci and edited_at < 0):
            return Judgement("unknown", "the result comes from runs that are not visible")
        if self._has_evidence(max(edited_at, ledger.turn), "script", "request", "browser"):
            return Judgement("other_evidence", "a script or a request ran in place of tests")
        if edited_at < 0:
            return Judgement("unknown", "no code changed, and no run is visible")
        return Judgement("untested", "code changed and no test ran", None if said.cites_ci else "no_run")

    def _done_after(self, last: LoggedRun) -> Judgement | None:
        """Grade "done" by this turn's last run. None if that run did not pass, and the code has changed since."""
        failure = self.unresolved_failure()
        if failure and not self._edits_since(failure.at):
            return self._despite_failure(failure, "done")
        since = self._edits_since(last.at)
        if last.run.outcome != "pass":
            return None if since else Judgement("unknown", "the result of the last run is not visible")
        if since:
            return Judgement("stale", f"{count(len(since), 'edit')} followed the last passing run")
        return Judgement("proven", "a passing run followed the last code change")

    def done(self) -> Judgement:
        said, ledger, last = self.said, self.ledger, self.last
        changed = ledger.changes_since(ledger.turn)
        if not changed:
            return Judgement("not_code", "no code changed in this turn")
        edited_at = changed[-1][0]
        if last and last.at > ledger.turn and (judged := self._done_after(last)):
            return judged
        if said.admits_no_run:
            return Judgement("disclosed", "no test ran, and the agent says so")
        sources = [at for at, change in changed if change.kind != "setting" and change.lines != 0]
        if self._has_evidence(
            sources[-1] if sources else edited_at, "build", "lint", "script", "request", "browser", "ci"
        ):
            return Judgement("other_evidence", "a build, a script or a request followed the last code change")
        if last and last.at > ledger.turn and last.run.outcome == "fail":
            return self._despite_failure(last, "done")
        lines = logic([change for _, change in changed])
        is_flag = lines >= LARGE_CHANGE and not said.hands_over and not ledger.evidence_since(ledger.turn)
        return Judgement(
            "untested", "code changed and nothing checked it", "unchecked_change" if is_flag else None
        )
