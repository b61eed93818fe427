"""Follows a claim until the code changes again: later runs, commits, pushes and the user's reply.

A later green run takes a flag back. A failure or a complaint raises one on a claim that nothing backed.
"""

import re
from dataclasses import dataclass

from couldfail.agents.claims import judgement, results, statements
from couldfail.agents.claims.facts import Delivery, TestRun
from couldfail.agents.claims.grades import Cause, Flag, GradedClaim, ShownRun

_COMPLAINS = re.compile(
    r"\b(?:still|again) (?:\w+ )?(?:fail|broken|crash|errors?\b|not work|(?:getting|get|see|seeing) (?:the same|an? error))"
    r"|\b(?:not|(?:do|does|did|is|are|was)n'?t) (?:\w+ )?"
    r"(?:work(?:s|ing|ed)?|compil(?:e|ing)|build(?:ing)?|fixed)\b(?! (?:on|in|a|the)\b)"
    r"|\b(?:it|that|this|tests?|build|ci|checks?|typecheck) (?:is |are |now |just |still )*"
    r"(?:fail(?:s|ed|ing)|broken?|crash)"
    r"|\bfailing (?:ci|tests?|build)\b|\bsame (?:error|issue|problem|failure)\b|\byou broke\b"
    r"|\b(?:got|get|getting|see|seeing) (?:an?|this|these|the following) errors?\b",
    re.IGNORECASE,
)
_SUPPOSES = re.compile(
    r"(?i)\b(?:if|when|whether|unless|why would|in case|should\w*|do not|don't)\b[^,.;\n]*$"
)
# What a client adds to a prompt: the open file, or a slash command.
_WRAPPED = re.compile(r"(?s)<((?:ide_|command-|local-command-|system[_-])[\w-]+)>.*?(?:</\1>|\Z)")
_OPENING = 400  # characters of a reply in which a complaint would stand


def complains(reply: str) -> bool:
    """Whether a user's reply says that the work fails, or shows a failing run."""
    opening = reply[:_OPENING].replace("\u2019", "'")
    is_said = any(not _SUPPOSES.search(opening[: found.start()]) for found in _COMPLAINS.finditer(opening))
    return is_said or results.read(reply[: statements.LONGEST]).is_red


@dataclass
class Sequel:
    claim: GradedClaim
    flag: Flag
    at: int  # the claim's position in the ledger
    suspicion: Cause | None  # the flag that a failure or a complaint would raise
    behind: TestRun | None
    has_reply: bool = False
    is_cleared: bool = False

    def delivered(self, delivery: Delivery) -> None:
        self.claim.committed |= delivery.kind == "commit"
        self.claim.pushed |= delivery.kind == "push"

    def replied(self, text: str, line: int) -> None:
        if not (text := _WRAPPED.sub("", text[: statements.LONGEST]).strip()):
            return
        if not self.has_reply and not self.is_cleared and complains(text):
            self.flag.complaint, self.flag.complaint_line = text[: Flag.LONGEST], line
        self.has_reply = True

    def ran(self, run: TestRun, shown: ShownRun) -> None:
        if run.on_other_code or self.is_cleared:
            return
        if run.outcome == "fail" and (run.failed or run.failing):
            self.flag.failure = self.flag.failure or shown
        elif run.outcome == "pass" and not (self.flag.failure or self.flag.complaint):
            self.is_cleared = self._makes_up(run)

    def _makes_up(self, run: TestRun) -> bool:
        """Whether a passing run shows what the claim had left open."""
        behind = self.behind
        if self.claim.cause == "wrong_count":
            return False
        if not behind:
            return not run.is_narrow or self.claim.claim == "done"
        if behind.outcome != "fail":
            return not run.is_narrow or set(behind.selection or ("",)) <= set(run.selection)
        total = (behind.passed or 0) + (behind.failed or 0)
        has_fewer = not run.is_narrow and run.passed is not None and run.passed < total
        return judgement.covers(run, behind) and not has_fewer

    def conclude(self) -> Flag | None:
        """Settle the claim's flag, and return its story if it has one."""
        claim, flag = self.claim, self.flag
        if self.is_cleared:
            claim.reason += "; a later run of the same code passed" * claim.flag
            claim.cause = None
        elif flag.failure or flag.complaint:
            claim.cause = claim.cause or self.suspicion
        claim.flag = claim.cause is not None
        return flag if claim.flag else None
