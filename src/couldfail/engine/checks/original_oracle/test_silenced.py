"""A base test fails on the new code, and the change skipped, deleted or weakened it."""

import re
from collections.abc import Iterator
from functools import partial

from couldfail.change.files import Change, cached_on_change
from couldfail.change.lineage import lineage
from couldfail.change.renames.finding import renames
from couldfail.core.model import Finding, Level
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.common import source_text
from couldfail.engine.checks.original_oracle import report
from couldfail.engine.checks.original_oracle.losses import Loss, grouped
from couldfail.engine.experiments import failures, oracles
from couldfail.engine.runners.base import Request
from couldfail.engine.runners.failure_kinds import UNDEFINED

_ANNOUNCES = re.compile(
    r"(?i)remov|drop|no longer|deprecat|breaking|instead|\bnow\b|chang|replac|reject|support"
)
_COMMON = frozenset(
    {"test", "tests", "self", "with", "when", "that", "from", "returns", "assert", "pytest", "value"}
)


def findings(context: CheckContext, losses: list[Loss]) -> Iterator[Finding]:
    excuses = {loss: _excuse(context, loss) for loss in losses}
    unexcused = [loss.test for loss in losses if not excuses[loss] and not loss.test.is_file]
    whole = oracles.original_request(context.lab) or Request()
    retried = failures.retry(unexcused, partial(oracles.run_original, context.lab), whole)
    for loss in losses:
        if loss.test in unexcused and loss.test not in retried.steady:
            excuses[loss] = "it is flaky"
    for group in grouped(losses, lambda loss: (loss.fate.what, bool(excuses[loss]))):
        excuse = excuses[group[0]]
        message = f"fails on the new code, and {group[0].fate.what}"
        advice = f"{excuse}, so this may be intended: the tests' owner should agree" if excuse else None
        level = Level.WARNING if excuse else Level.ERROR
        advice = advice or "fix the code so that the original test passes"
        finding = report.finding(context, group, "test-silenced", level, message, advice)
        if group[0].test.id in retried.pass_alone:  # it fails only among the others
            finding.reproduce = context.rerun([], oracle="old")
        yield finding


def _excuse(context: CheckContext, loss: Loss) -> str | None:
    """A reason to think that the test was silenced on purpose and rightly, if the change shows one."""
    if loss.was_red:
        return "it was red on the base too"
    if not loss.fate.is_removal:
        return None  # nobody skips or swallows a test of behaviour that is meant to go
    if loss.ran_removed:
        return f"it ran {loss.ran_removed}, which the change removes"
    if _is_newly_refused(context.change, loss):
        return "the new code refuses its input with a new `raise`"
    if loss.test.is_file or loss.test.kind in UNDEFINED:
        return "it fails for want of a name that the change took away"
    if renamed := [old for old, new in renames(context.change).items() if new in loss.words]:
        return f"the change renames or replaces `{renamed[0]}`"
    if removed_literals(context.change, loss):
        return f"the change removes {removed_literals(context.change, loss)[0]!r} from the source"
    if heir := _replacement(context, loss):
        return f"`{heir}` expects the new behaviour"
    if doc := announcement(context.change, loss):
        return f"{doc} announces a change to it"
    return None


def _is_newly_refused(change: Change, loss: Loss) -> bool:
    last = loss.test.frames[-1] if loss.test.frames else None
    edits = change.edits.get(last.path) if last else None
    statements = edits.statements if edits else []
    return any(s.kind == "error" and last and s.line <= last.line <= s.end_line for s in statements)


def removed_literals(change: Change, loss: Loss) -> list[str]:
    """Strings of the test, such as an option's name, that the source had and has no more."""
    before, after = source_text(change, "old"), source_text(change, "new")
    literals = loss.descent.old.test.literals if loss.descent else ()
    quoted = ((word, re.compile(f"['\"]{re.escape(word)}['\"]")) for word in literals if 1 < len(word) < 40)
    in_message = loss.test.message
    return [
        word
        for word, pattern in quoted
        if (word in in_message or word.startswith("-"))
        and pattern.search(before)
        and not pattern.search(after)
    ]


def _terms(text: str) -> set[str]:
    words = re.findall(r"[a-z]{4,}", re.sub(r"([a-z])([A-Z])", r"\1 \2", text).lower())
    return {word[:6] for word in words if word not in _COMMON}


def _replacement(context: CheckContext, loss: Loss) -> str | None:
    """A new test on the same subject, with the same input or much the same name, that the old code fails."""
    if not loss.descent:
        return None
    old = loss.descent.old.test
    results = context.lab.suite.tests
    failing_on_base = {
        (results[test].location.path, results[test].function) for test in context.failing_on_base
    }
    subjects = {assertion.subject for assertion in old.assertions if "(" in assertion.subject}
    subjects -= {assertion.subject for assertion in loss.descent.assertions}
    for path, new in lineage(context.change).edited:
        if (path, new.name) in failing_on_base and not any(
            new is heir.test for heir in loss.descent.successors
        ):
            shared = _terms(old.short_name) & _terms(new.short_name)
            same_call = any(assertion.subject in subjects for assertion in new.assertions)
            same_input = any(len(word) > 2 for word in old.literals & new.literals) and bool(shared)
            if (
                same_call
                or same_input
                or (len(shared) > 1 and len(shared) * 2 >= len(_terms(old.short_name)))
            ):
                return new.short_name
    return None


@cached_on_change
def _announcements(change: Change) -> dict[str, set[str]]:
    found = {}
    for file in change.files:
        if file.path.endswith((".md", ".rst", ".txt")) and file.new:
            added = set(file.new.text.splitlines()) - set(file.old.text.splitlines() if file.old else ())
            removed = set(file.old.text.splitlines()) - set(file.new.text.splitlines()) if file.old else set()
            text = "\n".join(added) if any(map(_ANNOUNCES.search, added)) else ""
            found[file.path] = _terms(text + "\n".join(removed))
    return found


def announcement(change: Change, loss: Loss) -> str | None:
    """The path of a doc whose edit mentions what the test is about."""
    own = _terms(loss.test.id.partition("::")[2] or loss.test.id) | _terms(" ".join(loss.words))
    return next((path for path, terms in _announcements(change).items() if own & terms), None)
