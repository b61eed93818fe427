"""Lists the changed source that no experiment could measure."""

import re
from pathlib import PurePosixPath

from couldfail.change import settings
from couldfail.change.roles import Role
from couldfail.core.model import Finding, Level, Location
from couldfail.core.words import some
from couldfail.engine.checks.base import Inquiry, Result
from couldfail.engine.runners.base import Site
from couldfail.languages import CODE_SUFFIXES

# How coverage tools for other languages are told to leave code out. Their reports then say nothing of it.
_EXCLUDES = re.compile(
    rb":nocov:|simplecov:disable|_EXCL_(LINE|START)|@codeCoverageIgnore|ExcludeFromCodeCoverage|coverage:ignore"
)


def check(inquiry: Inquiry) -> Result:
    change = inquiry.change
    paths = [
        file.path for file in change.with_role(Role.SOURCE) if file.new and file.path not in change.edits
    ]
    blind = _blind(inquiry) if inquiry.is_green else []
    paths += blind
    paths += [
        file.path
        for file in change.with_role(Role.CONFIG)
        if settings.dependencies(file.path, file.data("old"))
        != settings.dependencies(file.path, file.data("new"))
    ]
    inquiry.unchecked = paths
    if not paths or not inquiry.laboratory:
        return Result()
    product = [path for path in paths if not change.is_auxiliary(path)]
    code = [path for path in product if PurePosixPath(path).suffix in CODE_SUFFIXES and path not in blind]
    # Data and templates ride along with code that has evidence. Code in another language does not.
    has_evidence = bool(inquiry.noticing) or any(mutant.is_noticed for mutant in inquiry.mutants)
    is_gap = inquiry.is_green and (bool(code) or bool(blind) or (bool(product) and not has_evidence))
    first, *others = dict.fromkeys([*code, *product, *paths])
    finding = Finding(
        rule="unchecked-file",
        level=Level.WARNING if is_gap else Level.NOTE,
        path=first,
        related=[Location(path) for path in others],
        message=f"changed, but not measured: {some([first, *others])}",
        witness="no test was seen to fail without this change" if is_gap and not code else None,
        help="add a test that fails without it, or review it by hand" if is_gap else None,
        reproduce=inquiry.command("check"),
    )
    return Result([finding], counts={"files": len(paths)})


def _blind(inquiry: Inquiry) -> list[str]:
    """Changed logic with no mutant that was judged, in a language or under a runner that gives little else."""
    judged = {mutant.path for mutant in inquiry.mutants if mutant.outcome != "not_run"}
    return [
        path
        for path in inquiry.change.edits
        if (path not in judged and _needs_mutants(inquiry, path))
        or (inquiry.lab.suite.is_traced and _is_mostly_unknown(inquiry, path))
    ]


def _needs_mutants(inquiry: Inquiry, path: str) -> bool:
    """Whether coverage and the new tests, by themselves, say too little about a file's changed logic."""
    lab, statements = inquiry.lab, inquiry.change.edits[path].statements
    logic = [statement for statement in statements if statement.kind == "logic"]
    if not any(statement.function or statement.node is None for statement in logic):
        return False
    if any(statement.node is None for statement in statements):  # a language that is read as lines
        return not lab.suite.is_traced or not inquiry.noticing or _adds_exclusion(inquiry, path)
    is_unplaced = all(lab.reach(Site(path, statement.spot)).is_guess for statement in logic)
    return (not lab.suite.is_traced or is_unplaced) and not inquiry.noticing


def _is_mostly_unknown(inquiry: Inquiry, path: str) -> bool:
    """Whether coverage could not place so much of a file's changed logic, which no mutant showed to run either."""
    logic = [Site(path, s.spot) for s in inquiry.change.edits[path].statements if s.kind == "logic"]
    unknown = {site for site in logic if inquiry.lab.reach(site).is_guess}
    unknown -= {mutant.site for mutant in inquiry.mutants if mutant.is_noticed}
    survived = unknown & {mutant.site for mutant in inquiry.mutants if mutant.outcome == "survived"}
    return len(survived) > 1 and 1 - len(unknown) / len(logic) < inquiry.config.min_diff_coverage


def _adds_exclusion(inquiry: Inquiry, path: str) -> bool:
    file = inquiry.change.file(path)
    assert file
    return len(_EXCLUDES.findall(file.data("new"))) > len(_EXCLUDES.findall(file.data("old")))
