"""Lists the changed source that no experiment could measure."""

from pathlib import PurePosixPath

from couldfail.change import settings
from couldfail.change.roles import Role
from couldfail.checks.base import Inquiry, Result
from couldfail.languages import CODE_SUFFIXES
from couldfail.model import Finding, Level, Location
from couldfail.words import some


def check(inquiry: Inquiry) -> Result:
    change = inquiry.change
    paths = [
        file.path for file in change.with_role(Role.SOURCE) if file.new and file.path not in change.edits
    ]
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
    code = [path for path in product if PurePosixPath(path).suffix in CODE_SUFFIXES]
    # Data and templates ride along with code that has evidence. Code in another language does not.
    has_evidence = bool(inquiry.noticing) or any(mutant.is_noticed for mutant in inquiry.mutants)
    is_gap = inquiry.is_green and (bool(code) or (bool(product) and not has_evidence))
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
