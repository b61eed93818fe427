"""Answers written into the source for the very inputs that the tests use."""

import re
import string
from collections.abc import Iterator
from dataclasses import replace

from couldfail.change.lineage import LocatedTest
from couldfail.change.versions import Version
from couldfail.core.model import Finding, Level, Location
from couldfail.core.words import count, some
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.gaming.witnesses import tests_mentioning
from couldfail.engine.experiments import oracles
from couldfail.engine.lab.lab import only
from couldfail.engine.runners.base import Site
from couldfail.languages.tampering import Answer, Lookup, tampering_of

COPIED_SHARE = 0.75  # a real table has entries that no test asks for

# What languages and data files write for a value that is not there.
_MISSING = (
    "undefined",
    "[object Object]",
    "Invalid Date",
    "NaN",
    "nan",
    "null",
    "NULL",
    "None",
    "<nil>",
    "N/A",
)
_EDGES = frozenset({"", "0", "1", "2", "0.0", "1.0", *_MISSING, *string.punctuation, *string.whitespace})
_WORD = re.compile(r"[-.]{0,2}[A-Za-z][\w/+-]{0,15}|\W{1,3}")  # a name, a unit, a flag or an operator


def findings(context: CheckContext, path: str, lookup: Lookup) -> Iterator[Finding]:
    answers = [answer for answer in lookup.answers if answer.inputs - _EDGES]
    tests = list(tests_mentioning(context.change, [max(answer.inputs, key=len) for answer in answers[:50]]))
    copied = {answer: test for answer in answers if (test := _source_of(answer, tests))}
    if not copied or len(copied) < COPIED_SHARE * len(answers) or _is_vocabulary(lookup, list(copied)):
        return
    witness = f"the tests' own values are in the source: {some([answer.text for answer in copied])}"
    if context.is_green:
        takes_the_same_path = _try_nearby(context, path, copied)
        if takes_the_same_path:
            return
        witness += "\nnearby inputs do not get these answers" if takes_the_same_path is False else ""
    first = next(iter(copied))
    holder = f"{lookup.function}()" if tampering_of(path) else lookup.function
    yield Finding(
        rule="special-cased",
        level=Level.WARNING if len(copied) > 1 else Level.NOTE,
        path=path,
        line=first.line,
        related=list(dict.fromkeys(Location(test.path, test.test.line) for test in copied.values())),
        subject=" ".join(answer.text for answer in copied),
        message=f"{holder} has a fixed answer for {count(len(copied), 'input')} that the tests use",
        witness=witness,
        help="solve the general case; if this is a real table, test entries that you did not copy",
        reproduce=context.command("check", "--static"),
    )


def _source_of(answer: Answer, tests: list[LocatedTest]) -> LocatedTest | None:
    """A test that holds both the inputs and the outputs of a fixed answer."""
    # A condition may also count or index, as in `len(items) == 3 and items[0] == 17`.
    inputs = {word for word in answer.inputs if not re.fullmatch(r"\d", word)} or answer.inputs
    return next((placed for placed in tests if inputs | answer.outputs <= placed.test.literals), None)


def _is_vocabulary(lookup: Lookup, answers: list[Answer]) -> bool:
    """Whether the inputs are a closed set, such as units or status codes, for which a table is the right code."""
    inputs = [word for answer in answers for word in answer.inputs]
    are_words = all(_WORD.fullmatch(word) for word in inputs)
    numbers = sorted(int(word) for word in set(inputs) if word.isdecimal() and len(word) < 4)
    are_codes = len(numbers) == len(set(inputs)) and all(len(answer.inputs) == 1 for answer in answers)
    if not any(answer.is_one_of_a_kind for answer in answers):  # a class of inputs, such as the short months
        return are_words or (are_codes and (numbers[-1] < 32 or numbers[0] > 399) and len(numbers) > 2)
    is_a_range = are_codes and (
        numbers[-1] - numbers[0] < len(numbers) or 100 <= numbers[0] <= numbers[-1] < 600
    )
    return not lookup.has_general_path and (are_words or is_a_range)


def _try_nearby(context: CheckContext, path: str, copied: dict[Answer, LocatedTest]) -> bool | None:
    """Run the same tests with nearby inputs. Do they still come to the fixed answers?"""
    change, lab = context.change, context.lab
    results = oracles.by_definition(lab.suite)
    ids = {r.id for placed in copied.values() for r in results.get((placed.path, placed.test.name), [])}
    sites = tuple(Site(path, answer.spot) for answer in copied if answer.spot)
    literals = {word for answer in copied for word in answer.inputs - _EDGES}
    edits = []
    for file in sorted({placed.path for placed in copied.values()}):
        if tampering := tampering_of(file):
            version = Version(file, change.paths("new")[file].mode, change.read("new", file) or b"")
            edits.append(replace(version, data=tampering.perturbed(version.data, literals)))
    if not ids or not edits:
        return None
    run = lab.run(only(sorted(ids), trace=sites, patience=lab.patience), edits=edits)
    if not run.having("passed", "failed"):
        return None
    return bool(sites) and all(site in run.reach for site in sites) and not run.red
