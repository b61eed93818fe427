"""The acts of `couldfail done` that need a case: pinning, verifying and approving."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from couldfail.core.errors import UserError
from couldfail.engine.done import implements, reading, sources
from couldfail.engine.done.criteria import Criterion, Definition
from couldfail.engine.done.kinds import pixels
from couldfail.engine.done.shelf import Shelf
from couldfail.engine.pipeline.opening import Case, Options
from couldfail.system import repo_paths as places


def options_for(file: Path | None, options: Options) -> Options:
    """Pinned criteria are measured from where they were pinned."""
    place = places.here()
    name = sources.name_of(place, file) if file else None
    pinned = Shelf(place).pinned()
    began = pinned.commit if pinned and name in (None, pinned.path) else None
    return replace(options, done=name, base=options.base or began)


def definition_of(case: Case, only: Sequence[str] = ()) -> Definition:
    """Failing any that can be trusted, the work tree's."""
    path = case.options.done or case.config.done or sources.DEFAULT
    definition = case.definition or reading.require(path, sources.on_disk(case.place, path))
    if unknown := [name for name in only if name not in definition.lines]:
        raise UserError(
            "bad-criterion", f"no criterion has the id {unknown[0]!r}; use {', '.join(definition.lines)}"
        )
    definition.criteria = [criterion for criterion in definition.criteria if not only or criterion.id in only]
    case.definition = definition
    return definition


def pin(case: Case, definition: Definition) -> list[str]:
    """Gives the files that were pinned with it."""
    change = case.change
    paths = {
        path
        for criterion in definition.criteria
        for path in implements.named(
            criterion, change.paths("new"), change.role, lambda path: change.read("new", path)
        )
    }
    Shelf(case.place).pin(
        definition, change.base.commit, {path: change.read("new", path) or b"" for path in sorted(paths)}
    )
    return sorted(paths)


def picture(case: Case, definition: Definition, criterion: Criterion) -> bytes:
    outcome = pixels.photograph(case.verifier.trial(definition, criterion))
    if outcome.status != "holds":
        raise UserError("no-picture", f"there is no picture to approve: {outcome.detail}")
    return outcome.files["screenshot.png"]
