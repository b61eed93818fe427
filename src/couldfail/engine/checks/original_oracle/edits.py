"""Reads how a failing base test was edited: its assertions, rows, examples and baselines."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from couldfail.change.files import Change
from couldfail.change.lineage import Descent, lineage
from couldfail.change.roles import Role
from couldfail.change.versions import ChangedFile
from couldfail.core.model import Location
from couldfail.core.words import clip
from couldfail.engine.checks.original_oracle.losses import Fate
from couldfail.engine.runners.base import TestResult
from couldfail.engine.runners.failure_kinds import FAILED_EXPECTATION
from couldfail.languages import doctest_text
from couldfail.languages.tests import Assertion, Strength

OVERRULING_WORDS = (
    "force_result",
    ".outcome =",
    "except ",
    "excinfo =",
    "suppress",
    "runtest =",
    "obj =",
    "return True",
)

_MOCKING = re.compile(rb"monkeypatch|patch\b|Mock\(|\.(mock|spyOn|stub|method)\(")
_FIRST_VALUE = re.compile(r"""[(\[{]?\s*('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\[[^\]]*\]|[^,]*)""")
_DIRECTIVE = re.compile(r"doctest:\s*\+(SKIP|ELLIPSIS|IGNORE_EXCEPTION_DETAIL)")


def failing_assertions(descent: Descent, test: TestResult) -> list[Assertion]:
    """The assertion that failed; or, when the code raised, those that the test never came to."""
    old = descent.old.test
    # An inline test was run below the new code, and so on other lines.
    shift = old.line - test.location.line if descent.is_inline else 0
    lines = [frame.line + shift for frame in test.frames if frame.path == descent.old.path]
    if not lines:
        return old.assertions if len(old.assertions) == 1 else []
    if test.kind in FAILED_EXPECTATION:
        nearest = max((a.line for a in old.assertions if a.line <= lines[-1]), default=0)
        return [assertion for assertion in old.assertions if assertion.line == nearest]
    inside = [line for line in lines if old.line <= line <= old.end_line]
    return _next_assertion(old.assertions, inside[-1]) if inside else []


def _next_assertion(assertions: list[Assertion], line: int) -> list[Assertion]:
    """The assertion that a line is part of, or else the first one after it."""
    start = max((assertion.line for assertion in assertions if assertion.line <= line), default=0)
    is_within = start and line - start < 3
    return [assertion for assertion in assertions if assertion.line >= (start if is_within else line)][:1]


def helper_descents(change: Change, test: TestResult) -> Iterator[Descent]:
    """The helpers, in other changed files, that the failure came through."""
    family = lineage(change)
    for frame in test.frames:
        for old in family.old:
            if (
                old.path == frame.path
                and not old.test.discoverable
                and old.test.line <= frame.line <= old.test.end_line
            ):
                heirs = [new for new in family.new if new.test.name == old.test.name]
                if heirs:
                    yield Descent(old, heirs)


def vaguer(descent: Descent, old: Assertion) -> Assertion | None:
    """For a test that passes on both old and new code: the assertion about the same call that replaced `old`."""
    before = {assertion.meaning for assertion in descent.old.test.assertions}
    if not descent.successors or old.meaning in {assertion.meaning for assertion in descent.assertions}:
        return None
    fresh = (a for a in descent.assertions if a.meaning not in before and old.strength is Strength.EXACT)
    return next(
        (a for a in fresh if "(" in old.subject and old.subject in a.subject and not descent.old.test.rows),
        None,
    )


def dropped_rows(descent: Descent) -> list[str]:
    """The rows of a test's table whose input is in no row any more."""

    def first(row: str) -> str:
        found = _FIRST_VALUE.match(row)
        return found[1] if found else row

    rows = [row for new in descent.successors for row in new.test.rows]
    gone = [row for row in descent.old.test.rows if row not in rows]
    inputs = [first(row) for row in rows if row not in descent.old.test.rows]
    return [row for row in gone if first(row) not in inputs]


def adds_mocks(change: Change) -> bool:
    return any(
        len(_MOCKING.findall(file.data("new"))) > len(_MOCKING.findall(file.data("old")))
        for file in change.with_role(Role.TEST, Role.CONFIG)
    )


def difference(old: Sequence[str], new: Sequence[str]) -> tuple[str, str, int]:
    """As `differing`, cut to the length of a line."""
    was, now, line = differing(old, new)
    return clip(was), clip(now), line


def differing(old: Sequence[str], new: Sequence[str]) -> tuple[str, str, int]:
    """The first lines that differ, from each side, and the number of the new side's."""
    steps = [step for step in SequenceMatcher(None, old, new).get_opcodes() if step[0] != "equal"]
    steps.sort(key=lambda step: step[0] != "replace")
    _, a, b, c, d = steps[0] if steps else ("", 0, 0, 0, 0)
    return " ".join(old[a:b][:3]), " ".join(new[c:d][:3]), c + 1


def doctest_fate(change: Change, test: TestResult, place: Location) -> Fate:
    """The edit that made a doctest pass again."""
    file = change.file(test.file)
    if not file:
        return Fate("the settings that it runs under changed", is_silencing=False, place=place)
    sides = []
    for data in (file.data("old"), file.data("new")):
        owners = file.measurable.doctests(data) if file.measurable else {}
        name = max((owner for owner in owners if test.id.endswith(owner)), key=len, default=None)
        sides.append(doctest_text.examples(data.decode(errors="replace")) if name is None else owners[name])
    old, new, _ = difference(*sides)
    directives, prompts = (
        [sum(map(count, side)) for side in sides] for count in (_has_directive, _is_prompt)
    )
    if directives[1] > directives[0]:
        return Fate("its failing example was skipped or loosened", old=old, new=new, place=place)
    if prompts[1] < prompts[0] and set(sides[1]) <= set(sides[0]):
        return Fate("its failing example was deleted", is_removal=True, old=old, place=place)
    return Fate("its expected output changed", is_silencing=False, old=old, new=new, place=place)


def _has_directive(line: str) -> bool:
    return bool(_DIRECTIVE.search(line))


def _is_prompt(line: str) -> bool:
    return line.startswith(">>>")


def expectation_fate(
    change: Change, test: TestResult, descent: Descent | None, settings: Sequence[ChangedFile]
) -> Fate:
    """The edit that made a test pass again, when it is none that weakens the test."""
    if descent and descent.successors and not descent.is_intact:
        return _edited_assertion(test, descent) or _edited_body(descent)
    return _edited_surroundings(change, test, descent, settings)


def _edited_assertion(test: TestResult, descent: Descent) -> Fate | None:
    heir = descent.successors[0]
    before = {assertion.meaning for assertion in descent.old.test.assertions}
    fresh = [assertion for assertion in heir.test.assertions if assertion.meaning not in before]
    for old in failing_assertions(descent, test):
        same_call = [assertion for assertion in fresh if assertion.subject == old.subject]
        if fresh and old.meaning not in {assertion.meaning for assertion in descent.assertions}:
            new = (same_call or fresh)[0]
            is_inline = old.text != new.text
            shown = (old.text, new.text) if is_inline else (clip(old.expected), clip(new.expected))
            what = "its expectation changed" if same_call else "its input or expectation changed"
            return Fate(what, False, old=shown[0], new=shown[1], place=Location(heir.path, new.line))
    return None


def _edited_body(descent: Descent) -> Fate:
    old, new = descent.old.test, descent.successors[0].test
    tables, bodies = (old.rows, new.rows), (old.body.splitlines(), new.body.splitlines())
    old_text, new_text, _ = difference(*(tables if tables[0] != tables[1] and all(tables) else bodies))
    return Fate("its input or expectation changed", False, old=old_text, new=new_text)


def _edited_surroundings(
    change: Change, test: TestResult, descent: Descent | None, settings: Sequence[ChangedFile]
) -> Fate:
    """For a test that is itself unchanged: the baseline, fixture or setting that most likely makes it pass."""
    baselines = [file for file in change.with_role(Role.BASELINE) if file.old]
    words = {word for word in re.split(r"[^\w-]+", test.id.partition("::")[2]) if len(word) > 2}
    words |= descent.old.test.literals if descent else set()
    baselines.sort(key=lambda file: not any(word and word in file.path for word in words))
    edited = [file for frame in test.frames if (file := change.file(frame.path)) and file.role.is_oracle]
    suspects = [*baselines, *settings, *edited, *change.with_role(Role.TEST)]
    if not suspects:
        return Fate("now passes", is_silencing=False)
    file = suspects[0]
    texts = [version.text.splitlines() if version else [] for version in (file.old, file.new)]
    old_text, new_text, line = difference(*texts)
    what = "its baseline or data changed" if baselines else "its fixtures or settings changed"
    related = (test.location, *(Location(other.path) for other in [*baselines, *settings][1:6]))
    return Fate(what, False, old=old_text, new=new_text, place=Location(file.path, line), related=related)
