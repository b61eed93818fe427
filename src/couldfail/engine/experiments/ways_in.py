"""Finds the branches that no test takes, and that are a user's only way into something new.

The code behind one may be tested directly and well, so that the share of changed statements that ran is high.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from couldfail.change.files import Change
from couldfail.change.test_matching import mentions
from couldfail.core.model import Side
from couldfail.engine.mutation.plan import is_hand_written
from couldfail.languages.base import Function, Statement
from couldfail.languages.effects import split_words

_FLAG = re.compile(r"""["'`\s]--([a-z][\w-]+)""")
_BRANCH = re.compile(r"(else )?if\b")
# A branch for when the option is not given holds the default, and not the new behaviour.
_ABSENT = re.compile(r"if ?\(?(not |!)|\b(is|={2,3}) ?(None|undefined|null|False|false)\b")
_ONLY_NAMES = re.compile(r"(import|from|export ?\{|module\.exports)\b|[^{]*\brequire\(")


class WayIn(NamedTuple):
    path: str
    statement: Statement
    leads_to: str


def untaken(change: Change, has_run: Mapping[Statement, bool]) -> list[WayIn]:
    """`has_run` leaves out the functions that no test calls, which have their own finding."""
    changed = [
        (path, statement)
        for path, edits in change.edits.items()
        if is_hand_written(change, path)
        for statement in edits.statements
    ]
    missed = [
        (path, statement)
        for path, statement in changed
        if statement.kind == "logic" and statement.function and has_run.get(statement) is False
    ]
    if not missed:
        return []
    found = [*_behind_options(change, changed, missed), *_to_functions(change, changed, missed, has_run)]
    return list({way.leads_to: way for way in reversed(found)}.values())[::-1]


def _behind_options(
    change: Change, changed: list[tuple[str, Statement]], missed: list[tuple[str, Statement]]
) -> Iterator[WayIn]:
    flags = _flags(change, "new") - _flags(change, "old")
    for (path, branch), first in pairwise(changed):
        is_untaken = first in missed and (path, branch) not in missed and branch.function is first[1].function
        if not is_untaken or not _BRANCH.match(branch.code) or _ABSENT.search(branch.code):
            continue
        assert branch.function
        was = change.edits[path].predecessors.get(branch.function)
        words = re.findall(r"[\w$]+(?:-\w+)*", branch.code)
        by_spelling = {_squeezed(flag): f"--{flag}" for flag in flags}
        options = [by_spelling[_squeezed(word)] for word in words if _squeezed(word) in by_spelling]
        options += [word for word in words if was and _is_new_parameter(word, branch.function, was)]
        if options:
            yield WayIn(*first, f"the new option `{options[0]}`")


def _flags(change: Change, side: Side) -> set[str]:
    versions = (file.at(side) for path in change.edits if (file := change.file(path)))
    return {flag for version in versions if version for flag in _FLAG.findall(version.text)}


def _squeezed(word: str) -> str:
    """Equal for `dry-run`, `dry_run` and `dryRun`."""
    return re.sub("[-_]", "", word).lower()


def _is_new_parameter(word: str, function: Function, was: Function) -> bool:
    return (
        word.isidentifier()
        and mentions(function.signature, word)
        and not mentions(was.signature + was.text, word)
    )


def _to_functions(
    change: Change,
    changed: list[tuple[str, Statement]],
    missed: list[tuple[str, Statement]],
    has_run: Mapping[Statement, bool],
) -> Iterator[WayIn]:
    for edits in change.edits.values():
        for function in edits.functions:
            owner, _, name = function.name.rpartition(".")
            if function in edits.predecessors or function.outer or not any(map(has_run.get, function.body)):
                continue
            if owner and len(split_words(name)) < 2:
                continue  # such as `write`, which code that we cannot see may call
            uses = [
                (path, statement)
                for path, statement in changed
                if statement.function is not function and mentions(statement.code, name)
                if not _ONLY_NAMES.match(statement.code)
            ]
            if uses and all(use in missed for use in uses):
                yield WayIn(*uses[0], f"the new {function.name}()")
