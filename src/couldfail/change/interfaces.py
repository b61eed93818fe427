"""Finds the names that a change took away or gave another shape, on which untouched code may rely."""

from pathlib import PurePosixPath

from couldfail.change.files import Change, cached_on_change
from couldfail.change.roles import Role
from couldfail.change.versions import ChangedFile
from couldfail.languages.base import Statement


@cached_on_change
def altered_names(change: Change) -> set[str]:
    """The modules, functions and other names that are gone, and the functions that have another signature."""
    names: set[str] = set()
    for file in change.with_role(Role.SOURCE):
        if not (file.old and file.language and change.measures(file.path)):
            continue
        if file.status != "modified":
            path = PurePosixPath(file.old.path)
            names.add(path.parent.name if path.stem in ("__init__", "index") else path.stem)
        names |= file.language.defined_names(file.data("old")) - file.language.defined_names(file.data("new"))
        before, after = file.outline("old"), file.outline("new")
        kept = {(function.name, function.signature) for function in after.functions} if after else set()
        for function in before.functions if before else ():
            if not function.outer and (function.name, function.signature) not in kept:
                owner, _, name = function.name.rpartition(".")
                names.add(owner.rpartition(".")[2] if name in ("__init__", "constructor") else name)
    return names - {""}


def outside_functions(change: Change, file: ChangedFile) -> list[Statement]:
    """A file's changed statements that run when it is loaded."""
    edits = change.edits.get(file.path)
    return [statement for statement in edits.statements if not statement.function] if edits else []
