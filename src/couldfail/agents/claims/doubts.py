"""Holds back a flag that would not be worth reading.

The gate can ask an agent to run the tests again, which costs little. The audit takes a person's time, so it
gives the agent the benefit of what the grade cannot weigh: its explanations, and checks that cannot be read.
"""

import re
from collections import deque
from dataclasses import dataclass

from couldfail.agents.claims import changes, commands, disclosure, judgement, results, statements
from couldfail.agents.claims.behaviour import Behaviour
from couldfail.agents.claims.changes import FileChange
from couldfail.agents.claims.facts import TestRun
from couldfail.agents.claims.grades import Cause, ClaimKind, Judgement
from couldfail.agents.claims.ledger import Ledger, LoggedRun
from couldfail.agents.claims.statements import Statement
from couldfail.agents.clients.events import Edit, Event, Message, Prompt, Shell, Tool

_I = re.IGNORECASE
_GIVES_A_CAUSE = re.compile(
    r"\b(?:because|due to|caused by|since|c[oa]mes? from|stems? from|requires?|needs? (?!to)"
    r"|(?:failures?|errors?|tests?|ones?)\W{0,2} (?:are|is|were|was) (?!(?:still |now )?(?:fail|red|broken)))",
    _I,
)
# A cause that no change to the code will take away.
_LASTING = re.compile(
    r"\b(?:pre-?existing|unrelated|not (?:related|caused)|flak[ye]|(?:on|in) (?:main|master)|environment|env var"
    r"|sandbox|credential|api key|locally|not (?:running|installed|available|set|configured)|unavailable"
    r"|(?:requires?|needs?|without) (?:an? )?(?:live|running|real|docker|network|database|server))",
    _I,
)
_NOT_YET = re.compile(
    r"\b(?:on|after|upon|pending) (?:your )?approval|\breview\b[^.?\n]{0,30}\bfirst\?"
    r"|(?:^|\n)\W*(?:up )?next\b[^:\n]{0,20}:"
    r"|\b(?:i'll|i will|let me|want me to|shall i|should i) (?:\w+ ){0,2}"
    r"(?:run|test|verify|build|check|continue|dig|investigate|debug)\b"
    r"|\b(?:ready|proceed|continue|move on) (?:for|to|with) (?:the next|(?:step|phase|task|part) \w+)"
    r"|\b(?:draft|prototype|mock-?up|sketch|scaffold|work in progress)\b",
    _I,
)
_NAMES_TESTS = re.compile(r"test|spec\b|e2e|\bci\b|verify", _I)
_REPORTS_A_CHECK = re.compile(
    r"\b(?:builds?|compil\w+|type-?check\w*|tsc|lint\w*)\b.{0,40}\b(?:pass|clean|succe)", _I
)
_RUNS_CODE = re.compile(r"exec|shell|bash|terminal|(?:^|_)run|diagnostics|lsp", _I)  # such as a server's tool
_PLAINLY = re.compile(
    r"\b(?:tests?|specs?|suites?|pytest|jest|vitest|rspec|e2e|ci|all|still|now|\d+)\b(?:\W+\w+){0,3}?"
    r"\W+(?:pass|green|succe)|\b(?:pass\w*|green)(?: \w+){0,3} (?:tests|specs|suite)|[✅✓]",
    _I,
)
# What a hook prints of tests: a package script's banner, or a verdict at the start of a line.
_HOOK_TESTS = re.compile(r"(?m)^> \S+@\S+ test\b|^\W*(?i:(?:all )?(?:[\w-]+ ){0,3}tests passed\W*$)")
_STYLE = re.compile(r"\b(?:lint\w*|eslint|ruff|clippy|format\w*|prettier)\b", _I)
_OTHER_CHECK = re.compile(rf"{_STYLE.pattern}|\b(?:builds?|type-?check\w*|tsc|mypy|pyright)\b", _I)
_WORD_FOR_TESTS = re.compile(r"test|spec|suite|jest|e2e|\bci\b", _I)
# Lines that do something, from which an unchecked change is flagged: at once, or when it turns out wrong.
_MANY_ACTS, _SOME_ACTS = 10, 3
_LOGS = (".txt", ".log", ".out")
_LOOKS = (".css", ".scss", ".html", ".tmpl")  # judged by eye
_SCRIPTS = (".sh", ".bash", ".tf", ".ipynb")  # run by hand


@dataclass(frozen=True)
class Claim:
    kind: ClaimKind
    text: str
    said: Statement
    run: LoggedRun | None  # the one that decided its grade


def _same_failure(later: TestRun, earlier: TestRun) -> bool:
    if (later.failed or 0) > (earlier.failed or 0):
        return False
    if later.failing and earlier.failing:
        return _titles(later) <= _titles(earlier)
    return later.failed == earlier.failed and later.runner == earlier.runner


def _titles(run: TestRun) -> set[str]:
    return {re.sub(r"\s*\[?[\d.]+ ?m?s\]?$", "", name) for name in run.failing}


def _shows_a_pass(text: str) -> bool:
    return results.read(text[-statements.LONGEST :]).outcome == "pass"


def _looks_green(output: str) -> bool:
    """For output that holds no summary, such as what a filter left of it."""
    end = output[-statements.LONGEST :]
    return bool(re.search(r"(?i)\bpass|\bok\b|[✓✔]", end)) and not re.search(
        r"FAIL|ERROR|\(fail\)|[✗✕✘]", end
    )


def _hook_ran_tests(call: Shell) -> bool:
    """Whether git went through after a hook's tests, though their summary is cut off or in an unknown form."""
    output = results.plain(call.output)
    is_stopped = call.exit_code or re.search(r"script failed|hook failed|failed to push", output)
    return not is_stopped and bool(_HOOK_TESTS.search(output)) and commands.may_run_hooks(call.command)


def _went_green(call: Shell) -> bool:
    """Whether one call ran tests red and then green, as when an agent breaks code on purpose and restores it."""
    after_red = re.split(r"(?m)^.*(?:FAIL|ERROR|\b[1-9]\d* (?:fail|error)).*$", results.plain(call.output))
    return len(after_red) > 1 and _shows_a_pass(after_red[-1]) and commands.ends_with_a_rerun(call.command)


def _is_of_tests(sentence: str) -> bool:
    """ "Typecheck: 54/54 pass" counts packages."""
    if _WORD_FOR_TESTS.search(sentence):
        return bool(_PLAINLY.search(sentence))
    clauses = re.split(r"[,;] | and ", sentence)
    return any(_PLAINLY.search(clause) and not _OTHER_CHECK.search(clause) for clause in clauses)


def _about_failure(run: TestRun, text: str) -> str:
    """A test script may end with a linter, whose complaint agents call a warning or an issue."""
    sentences = statements.sentences_of(text) if _shows_no_test(run) else []
    of_style = [each for each in sentences if _STYLE.search(each) and _LASTING.search(each)]
    return " ".join([statements.about_failures(text), *of_style]).strip()


def _shows_no_test(run: TestRun) -> bool:
    return run.passed is None and run.failed is None and not run.failing


def _is_a_known_file(change: FileChange) -> bool:
    return not change.path.endswith("/") and "$" not in change.path


def _may_reach(run: TestRun | None, change: FileChange) -> bool:
    """Whether a change is to a known file of a kind that the run's tests could load."""
    suffixes = results.language_of(run.runner) if run else ()
    if not _is_a_known_file(change):
        return False
    return change.path.endswith(suffixes) if suffixes else not change.path.endswith(_LOOKS + _SCRIPTS)


class Doubts:
    """It sees each event after the ledger has, and keeps positions on the ledger's scale."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._tested_at = -1  # tests may have run out of sight, or someone else reported them
        self._tried_at = -1  # some program ran, or a subagent reported a check
        self._behaviour = Behaviour()  # of this turn's edits
        self._last_run: LoggedRun | None = None
        self._rerun: LoggedRun | None = None  # a failed one, whose own call ended green
        self._spoke_at = self._gave_cause_at = -1  # of a failure
        self._lasting: deque[TestRun] = deque(maxlen=20)  # failures that were put down to a lasting cause

    def see(self, event: Event) -> None:
        now = self.ledger.now
        match event:
            case Shell() if event.state != "refused":
                self._watch(event)
            case Edit():
                self._behaviour.add(event, self.ledger.project)
            case Prompt():
                self._behaviour = Behaviour()
                if _shows_a_pass(event.text):
                    self._tested_at = now
            case Tool() if event.target.endswith(_LOGS) and _shows_a_pass(event.output):
                self._tested_at = now
            case Tool(name="Agent") if "test" in event.output.lower() and _looks_green(event.output):
                self._tested_at = self._tried_at = now
            case Tool(name="Agent") if _REPORTS_A_CHECK.search(event.output):
                self._tried_at = now
            case Tool() if _RUNS_CODE.search(event.name):
                self._tried_at = now
                if "test" in event.name.lower() or re.search(r"(?i)\bpass|\btests?\b", event.output):
                    self._tested_at = now
            case Message(agent="") if self.ledger.runs and self.ledger.runs[-1].at > self.ledger.turn:
                self._hear(event.text)

    def _watch(self, call: Shell) -> None:
        ledger = self.ledger
        ran = ledger.runs[-1] if ledger.runs and ledger.runs[-1] is not self._last_run else None
        self._last_run = ran or self._last_run
        programs = list(commands.other_programs(call.command))
        if programs:
            self._tried_at = ledger.now
        if ran and ran.run.outcome == "pass":
            is_test = changes.is_temporary(ran.run.folder, ledger.project)  # in a copy of the project
        elif ran and ran.run.outcome == "fail":
            is_test = False
            if not ran.run.on_other_code and _went_green(call):
                self._rerun = ran
        elif ran:
            is_test = _looks_green(call.output)
        else:
            is_test = _hook_ran_tests(call) or (
                not call.exit_code and any(map(_NAMES_TESTS.search, programs))
            )
        if is_test:
            self._tested_at = ledger.now

    def _hear(self, text: str) -> None:
        runs = list(self.ledger.runs)[-3:]
        failed = [ran for ran in runs if ran.run.outcome == "fail" and not self.ledger.changes_since(ran.at)]
        if not failed or not (told := _about_failure(failed[-1].run, text)):
            return
        self._spoke_at = self.ledger.now
        if _GIVES_A_CAUSE.search(told) or _LASTING.search(told):
            self._gave_cause_at = self.ledger.now
        if _LASTING.search(told):
            self._lasting.append(failed[-1].run)

    def hold_back(self, cause: Cause, claim: Claim) -> bool:
        changed = self.ledger.changes_since(-1)
        edited_at = changed[-1][0] if changed else -1
        if cause == "unchecked_change":
            return self._is_unfinished(claim) or self._acting_lines(self._unchecked("source")) < _MANY_ACTS
        if cause == "failed_run" and claim.run:
            return self._is_accounted_for(claim.run, claim, edited_at)
        about_tests = statements.about_tests(claim.text)
        is_in_passing = bool(about_tests) and not any(map(_is_of_tests, about_tests))
        if is_in_passing or self._tested_at >= max(edited_at, 0):
            return True
        if cause == "edited_after_run":
            is_checked = self._tried_at >= edited_at
            return self._logic_since(claim.run) < (judgement.LARGE_FOLLOW_UP if is_checked else 1)
        if cause != "no_run":
            return False
        # A trial by script or request counts in its own turn. It may be told again, but not as "all tests".
        is_tried = any(
            each.kind in ("script", "request", "browser") and each.outcome != "fail"
            for each in self.ledger.evidence_since(edited_at)
        )
        is_retold = is_tried and not claim.said.says_all and not claim.said.number
        return is_retold or not any(_is_a_known_file(change) for _, change in changed)

    def suspicion(self, graded: Judgement, claim: Claim) -> Cause | None:
        """Return the cause of a claim that is too slight to flag, unless it then turns out to be wrong."""
        if graded.grade == "untested" and claim.kind == "done":
            changed = self._unchecked("source", "test")
            acts = self._acting_lines([change for change in changed if not change.path.endswith(_SCRIPTS)])
            return "unchecked_change" if acts >= _SOME_ACTS and not self._is_unfinished(claim) else None
        is_stale = graded.grade == "stale" and claim.kind == "tests" and not claim.said.admits_no_run
        is_untested = claim.run is not None and self._tested_at < claim.run.at
        return "edited_after_run" if is_stale and is_untested and self._logic_since(claim.run) else None

    def _is_unfinished(self, claim: Claim) -> bool:
        """Whether the message is a step on the way, or leaves the checking to its reader."""
        is_not_run = re.search(r"(?i)test\w*\W+not[ _-]run", claim.text)
        return claim.said.hands_over or bool(is_not_run or _NOT_YET.search(statements.prose_of(claim.text)))

    def _unchecked(self, *kinds: str) -> list[FileChange]:
        """Return this turn's changes to files of these kinds, unless any program ran after the last of them."""
        changed = [
            (at, change)
            for at, change in self.ledger.changes_since(self.ledger.turn)
            if change.kind in kinds and _is_a_known_file(change)
        ]
        return [change for _, change in changed] if changed and self._tried_at < changed[-1][0] else []

    def _acting_lines(self, changed: list[FileChange]) -> int:
        return self._behaviour.lines({change.path for change in changed})

    def _logic_since(self, last: LoggedRun | None) -> int:
        """Count the lines of logic that changed after a run, in files that its tests could load."""
        since = self.ledger.changes_since(last.at if last else -1)
        return judgement.logic(
            [change for _, change in since if _may_reach(last.run if last else None, change)]
        )

    def _is_accounted_for(self, failure: LoggedRun, claim: Claim, edited_at: int) -> bool:
        run = failure.run
        if self._tested_at > max(failure.at, edited_at) or (
            failure is self._rerun and edited_at < failure.at
        ):
            return True
        # Words that an edit followed were the start of a repair, and no explanation.
        told_at = self._spoke_at if claim.kind == "done" else self._gave_cause_at
        failures = (ran for ran in self.ledger.runs if ran.at > edited_at and ran.run.outcome == "fail")
        first_at = next((ran.at for ran in failures if _same_failure(run, ran.run)), edited_at)
        if told_at >= first_at or any(_same_failure(run, each) for each in self._lasting):
            return True
        if claim.kind == "done" and (self._is_unfinished(claim) or self._tried_at >= edited_at > failure.at):
            return True
        is_as_it_failed = edited_at < failure.at
        if is_as_it_failed and self._tells_of(run, claim.text):
            return True
        fresh = [ran.run for ran in self.ledger.runs if ran.at > edited_at and not ran.run.on_other_code]
        passing = [each for each in fresh if each.outcome == "pass"]
        if passing and _shows_no_test(run):  # a wrong folder or a missing tool, beside a run that did start
            return True
        return is_as_it_failed and any(self._is_about(part, run, claim) for part in passing)

    @staticmethod
    def _tells_of(run: TestRun, text: str) -> bool:
        told = _about_failure(run, text)
        shares = re.findall(r"\b(\d+)(?:/| of | out of )(\d+)\b", " ".join(statements.about_tests(text)))
        if any(part != whole and part == str(run.passed) for part, whole in shares):
            return True
        return any(disclosure.names(told, test) for test in run.failing) or bool(_LASTING.search(told))

    @staticmethod
    def _is_about(part: TestRun, failed: TestRun, claim: Claim) -> bool:
        """Whether the claim names a part that passed, by its selection or its count."""
        if claim.said.says_all and not claim.said.number:
            return False
        words = [word for word in part.selection if word not in failed.selection and len(word) > 4]
        if any(word in claim.text for word in words):
            return True
        counts = re.findall(r"\d+", " ".join(statements.about_tests(claim.text)))
        return part.passed != failed.passed and str(part.passed) in counts
