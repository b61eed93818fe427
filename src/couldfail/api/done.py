"""The definition of done: writing, linting, pinning, verifying and approving its criteria."""

import getpass
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from couldfail.api.outcome import Outcome
from couldfail.core import config
from couldfail.core.config import Acceptance
from couldfail.core.errors import UserError
from couldfail.core.model import CriterionResult, Finding, Level
from couldfail.core.options import CheckOptions
from couldfail.core.progress import Progress
from couldfail.core.redaction import safe
from couldfail.engine.done import evidence, implements, lint, reading, scaffold, sources
from couldfail.engine.done.approvals import ApprovalStore
from couldfail.engine.done.criteria import Criterion, Definition
from couldfail.engine.done.kinds import pixels
from couldfail.engine.pipeline.check import CRITERIA, HELD_OUT, examine
from couldfail.engine.pipeline.checker import Checker, open_checker
from couldfail.system import repo_paths
from couldfail.system.state import write_atomically


class Linted(NamedTuple):
    definition: Definition
    findings: list[Finding]


class Pinned(NamedTuple):
    criteria: int
    commit: str
    files: list[str]  # those that implement the checks


class Approved(NamedTuple):
    criterion: str
    by: str
    snapshot: str
    baseline: Path | None  # where an approved picture is kept


def init(file: Path | None) -> Path:
    """Write a first criterion to fill in, and return its file."""
    file = file or Path(_project().root, sources.DEFAULT)
    scaffold.write(file)
    return file


def lint_file(file: Path | None) -> Linted:
    """Find faults in the work tree's criteria, without running them."""
    repo = _project()

    def read(path: str) -> bytes | None:
        return Path(repo.root, path).read_bytes() if Path(repo.root, path).is_file() else None

    path = (
        sources.name_of(repo, file) if file else config.load(read, "in the work tree").done or sources.DEFAULT
    )
    definition, problems = reading.read(path, sources.on_disk(repo, path))
    findings = [
        Finding(
            rule="criterion-flawed",
            level=Level.ERROR if is_error else Level.WARNING,
            path=path,
            line=line,
            message=message,
        )
        for line, message, is_error in sorted([*problems, *lint.problems(definition, Path(repo.root), read)])
    ]
    return Linted(definition, findings)


def list_faults(findings: Sequence[Finding]) -> str:
    return safe("\n".join(f"{f.path}:{f.line}: {f.level}: {f.message}" for f in findings))


def pin(file: Path | None) -> Pinned:
    """Store the criteria outside the repository, with the files that implement their checks."""
    definition, findings = lint_file(file)
    if errors := [finding for finding in findings if finding.level is Level.ERROR]:
        raise UserError("bad-done", f"nothing was pinned:\n{list_faults(errors)}")
    with open_checker(CheckOptions(base="HEAD")) as checker:
        change = checker.change
        paths = {
            path
            for criterion in definition.criteria
            for path in implements.named(
                criterion, change.paths("new"), change.role, lambda path: change.read("new", path)
            )
        }
        files = {path: change.read("new", path) or b"" for path in sorted(paths)}
        ApprovalStore(checker.repo).pin(definition, change.base.commit, files)
    return Pinned(len(definition.criteria), change.base.commit, list(files))


def unpin() -> bool:
    """Return whether anything was pinned."""
    return ApprovalStore(repo_paths.here()).unpin()


def verify(
    file: Path | None,
    only: Sequence[str],
    options: CheckOptions,
    accepted: Sequence[Acceptance] = (),
    progress: Progress | None = None,
) -> Outcome:
    """Run the held-out tests and each criterion's check. `only` names some of the criteria."""
    with open_checker(_with_criteria(file, options), progress) as checker:
        if file or only or not checker.held_out or Path(checker.repo.root, sources.DEFAULT).exists():
            _choose_criteria(checker, only)
        report = examine(checker, accepted, only=(HELD_OUT, CRITERIA))
        return Outcome(report, checker.config.fail_on, checker.change.files)


def status(file: Path | None, evidence_folder: Path | None) -> tuple[str, list[CriterionResult]]:
    """Return the work tree's snapshot, and what the kept evidence says of each criterion."""
    with open_checker(_with_criteria(file, CheckOptions(base="HEAD", evidence=evidence_folder))) as checker:
        folder, snapshot = checker.verifier.evidence_folder, checker.change.snapshot
        criteria = _choose_criteria(checker).criteria
        return snapshot, [evidence.kept_result(folder, criterion, snapshot) for criterion in criteria]


def approve(ids: Sequence[str], file: Path | None, by: str | None) -> Iterator[Approved]:
    """Approve criteria that wait for a person, yielding each once it is stored, as a later one may fail."""
    with open_checker(_with_criteria(file, CheckOptions(base="HEAD"))) as checker:
        definition = _choose_criteria(checker, ids)
        waiting = [each for each in definition.criteria if each.check.kind in ("person", "pixels")]
        if len(waiting) != (len(set(ids)) or 1):
            names = ", ".join(criterion.id for criterion in waiting) or "there is none"
            raise UserError("bad-criterion", f"name a criterion that needs a person or a baseline: {names}")
        user = (checker.change.repository.ask("config", f"user.{key}") for key in ("name", "email"))
        by = by or " ".join(filter(None, user)) or getpass.getuser()
        for criterion in waiting:
            yield _approve_one(checker, definition, criterion, by)


def _approve_one(checker: Checker, definition: Definition, criterion: Criterion, by: str) -> Approved:
    change, store = checker.change, ApprovalStore(checker.repo)
    picture = _screenshot(checker, definition, criterion) if criterion.check.kind == "pixels" else None
    store.approve(criterion, change.snapshot, by, picture)
    baseline = store.picture_file(store.approvals(criterion)[-1]) if picture else None
    if picture and criterion.check.baseline:
        baseline = change.root / criterion.check.baseline
        baseline.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(baseline, picture)
    return Approved(criterion.id, by, change.snapshot, baseline)


def _screenshot(checker: Checker, definition: Definition, criterion: Criterion) -> bytes:
    outcome = pixels.photograph(checker.verifier.attempt(definition, criterion))
    if outcome.status != "holds":
        raise UserError("no-picture", f"there is no picture to approve: {outcome.detail}")
    return outcome.files["screenshot.png"]


def _project() -> repo_paths.RepoPaths:
    """The repository here, or else the working folder: writing and linting criteria need no repository."""
    return repo_paths.around(".") or repo_paths.RepoPaths(str(Path.cwd()), "", "")


def _with_criteria(file: Path | None, options: CheckOptions) -> CheckOptions:
    """Name the file of criteria. If they are pinned, the default base is the commit they were pinned at."""
    repo = repo_paths.here()
    name = sources.name_of(repo, file) if file else None
    pinned = ApprovalStore(repo).pinned()
    pinned_at = pinned.commit if pinned and name in (None, pinned.path) else None
    return replace(options, done=name, base=options.base or pinned_at)


def _choose_criteria(checker: Checker, only: Sequence[str] = ()) -> Definition:
    """Set the checker's criteria: the pinned ones, else the base's, else the work tree's. `only` narrows them."""
    path = checker.options.done or checker.config.done or sources.DEFAULT
    definition = checker.definition or reading.require(path, sources.on_disk(checker.repo, path))
    if unknown := [name for name in only if name not in definition.lines]:
        raise UserError(
            "bad-criterion", f"no criterion has the id {unknown[0]!r}; use {', '.join(definition.lines)}"
        )
    definition.criteria = [criterion for criterion in definition.criteria if not only or criterion.id in only]
    checker.definition = definition
    return definition
