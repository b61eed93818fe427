"""The acts of `couldfail done` that need a checker: pinning, verifying and approving."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from couldfail.core.errors import UserError
from couldfail.engine.done import implements, reading, sources
from couldfail.engine.done.approvals import ApprovalStore
from couldfail.engine.done.criteria import Criterion, Definition
from couldfail.engine.done.kinds import pixels
from couldfail.engine.pipeline.checker import Checker, Options
from couldfail.system import repo_paths


def options_for(file: Path | None, options: Options) -> Options:
    """Pinned criteria are measured from where they were pinned."""
    place = repo_paths.here()
    name = sources.name_of(place, file) if file else None
    pinned = ApprovalStore(place).pinned()
    began = pinned.commit if pinned and name in (None, pinned.path) else None
    return replace(options, done=name, base=options.base or began)


def definition_of(checker: Checker, only: Sequence[str] = ()) -> Definition:
    """Failing any that can be trusted, the work tree's."""
    path = checker.options.done or checker.config.done or sources.DEFAULT
    definition = checker.definition or reading.require(path, sources.on_disk(checker.place, path))
    if unknown := [name for name in only if name not in definition.lines]:
        raise UserError(
            "bad-criterion", f"no criterion has the id {unknown[0]!r}; use {', '.join(definition.lines)}"
        )
    definition.criteria = [criterion for criterion in definition.criteria if not only or criterion.id in only]
    checker.definition = definition
    return definition


def pin(checker: Checker, definition: Definition) -> list[str]:
    """Gives the files that were pinned with it."""
    change = checker.change
    paths = {
        path
        for criterion in definition.criteria
        for path in implements.named(
            criterion, change.paths("new"), change.role, lambda path: change.read("new", path)
        )
    }
    ApprovalStore(checker.place).pin(
        definition, change.base.commit, {path: change.read("new", path) or b"" for path in sorted(paths)}
    )
    return sorted(paths)


def picture(checker: Checker, definition: Definition, criterion: Criterion) -> bytes:
    outcome = pixels.photograph(checker.verifier.trial(definition, criterion))
    if outcome.status != "holds":
        raise UserError("no-picture", f"there is no picture to approve: {outcome.detail}")
    return outcome.files["screenshot.png"]
