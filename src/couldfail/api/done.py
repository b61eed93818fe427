"""The definition of done: writing, linting, pinning, verifying and approving its criteria."""

import getpass
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from couldfail.api.outcome import Outcome
from couldfail.core import config
from couldfail.core.config import Acceptance
from couldfail.core.errors import BadOption, UserError
from couldfail.core.model import CriterionResult, Finding, Level
from couldfail.core.options import CheckOptions, PullRequest
from couldfail.core.progress import Progress
from couldfail.core.redaction import safe
from couldfail.core.words import some
from couldfail.engine.done import evidence, implements, lint, owners, reading, scaffold, sources, tickets
from couldfail.engine.done.approvals import ApprovalStore
from couldfail.engine.done.criteria import Criterion, Definition
from couldfail.engine.done.kinds import pixels
from couldfail.engine.done.task import Task
from couldfail.engine.pipeline.check import CRITERIA, HELD_OUT, examine
from couldfail.engine.pipeline.checker import Checker, open_checker
from couldfail.system import quick_git, repo_paths
from couldfail.system.state import write_atomically


class Drafted(NamedTuple):
    file: Path
    items: int  # of a checklist


class Linted(NamedTuple):
    definitions: list[Definition]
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


def init(file: Path | None, ticket: str | None, given: bytes | None = None) -> Drafted:
    """Write criteria to fill in: one for each item of a ticket's checklist, or else a first one.

    Without `ticket` they go into `file`. With it, `file` or `given` is only the text of the ticket.
    """
    repo = _project()
    target = file or Path(repo.root, sources.DEFAULT)
    if ticket:
        target = Path(repo.root, tickets.file_for(ticket, _ticket_files(repo)) or tickets.new_file(ticket))
        given = sources.on_disk(repo, sources.name_of(repo, file)) if file else given
    has_owner = bool(owners.of(sources.name_of(repo, target), partial(_read, repo)))
    return Drafted(target, scaffold.write(target, given, has_owner=has_owner))


def _read(repo: repo_paths.RepoPaths, path: str) -> bytes | None:
    return Path(repo.root, path).read_bytes() if Path(repo.root, path).is_file() else None


def _ticket_files(repo: repo_paths.RepoPaths) -> list[str]:
    paths = (f"{tickets.FOLDER}/{file.name}" for file in Path(repo.root, tickets.FOLDER).glob("*"))
    return sorted(filter(tickets.of, paths))


def lint_files(file: Path | None, named: Sequence[str] = ()) -> Linted:
    """Find faults in the work tree's criteria, without running them. By default, in all of its files."""
    repo = _project()
    read, paths = partial(_read, repo), _ticket_files(repo)
    if file or named:
        paths = [
            *([sources.name_of(repo, file)] if file else []),
            *tickets.named(paths, named, PullRequest()),
        ]
    elif (
        (root := config.load(read, "in the work tree").done) or not paths or read(sources.DEFAULT) is not None
    ):
        paths.insert(0, root or sources.DEFAULT)
    linted = Linted([], [])
    for path in paths:
        definition, problems = reading.read(path, sources.on_disk(repo, path))
        linted.definitions.append(definition)
        linted.findings.extend(
            Finding(
                rule="criterion-flawed",
                level=Level.ERROR if is_error else Level.WARNING,
                path=path,
                line=line,
                message=message,
            )
            for line, message, is_error in sorted(
                [*problems, *lint.problems(definition, Path(repo.root), read)]
            )
        )
    return linted


def list_faults(findings: Sequence[Finding]) -> str:
    return safe("\n".join(f"{f.path}:{f.line}: {f.level}: {f.message}" for f in findings))


def pin(file: Path | None, named: Sequence[str] = ()) -> Pinned:
    """Store the criteria outside the repository, with the files that implement their checks."""
    repo = repo_paths.here()
    if not file and not named:
        root = config.load(partial(_read, repo), "in the work tree").done or sources.DEFAULT
        file = Path(
            repo.root,
            next(
                iter(tickets.named(_ticket_files(repo), (), PullRequest(quick_git.branch(repo.root)))), root
            ),
        )
    (definition, *more), findings = lint_files(file, named)
    if more:
        raise BadOption("a pin holds one file of criteria")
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
        _choose_criteria(checker, only, may_be_none=bool(checker.held_out) and not only)
        report = examine(checker, accepted, only=(HELD_OUT, CRITERIA))
        return Outcome(report, checker.config.fail_on, checker.change.files)


def status(
    file: Path | None, named: Sequence[str], evidence_folder: Path | None
) -> tuple[str, list[CriterionResult]]:
    """Return the work tree's snapshot, and what the kept evidence says of each criterion."""
    options = CheckOptions(base="HEAD", tickets=named, evidence=evidence_folder)
    with open_checker(_with_criteria(file, options)) as checker:
        folder, snapshot = checker.verifier.evidence_folder, checker.change.snapshot
        return snapshot, [
            evidence.kept_result(folder, criterion, definition.ticket, snapshot)
            for definition, criterion in _choose_criteria(checker).criteria
        ]


def approve(
    ids: Sequence[str], file: Path | None, named: Sequence[str], by: str | None
) -> Iterator[Approved]:
    """Approve criteria that wait for a person, yielding each once it is stored, as a later one may fail."""
    with open_checker(_with_criteria(file, CheckOptions(base="HEAD", tickets=named))) as checker:
        criteria = _choose_criteria(checker, ids).criteria
        waiting = [(home, each) for home, each in criteria if each.check.kind in ("person", "pixels")]
        if len(waiting) != (len(set(ids)) or 1):
            names = ", ".join(criterion.id for _, criterion in waiting) or "there is none"
            raise UserError(
                "bad-criterion",
                f"name a criterion that needs a person or a baseline: {names}; "
                "to agree to criteria as they are written, run `couldfail done pin`",
            )
        user = (checker.change.repository.ask("config", f"user.{key}") for key in ("name", "email"))
        by = by or " ".join(filter(None, user)) or getpass.getuser()
        for definition, criterion in waiting:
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


def _choose_criteria(checker: Checker, only: Sequence[str] = (), *, may_be_none: bool = False) -> Task:
    """Set the checker's criteria, though no work may have begun. `only` narrows them."""
    task = checker.choose_task(is_asked_for=True)
    if task.problems and not task.definitions:
        raise UserError(
            "bad-done", "\n".join(f"{path}:{at.line}: {at.message}" for path, at in task.problems)
        )
    if not task.definitions and not may_be_none:
        if others := [tickets.of(path) or "" for path in _ticket_files(checker.repo)]:
            raise UserError("no-ticket", f"this branch names no ticket; pass --ticket with {some(others, 8)}")
        path = checker.config.done or sources.DEFAULT
        task.definitions = [reading.require(path, sources.on_disk(checker.repo, path))]  # git may ignore it
    known = [criterion.id for _, criterion in task.criteria]
    if unknown := [name for name in only if name not in known]:
        raise UserError("bad-criterion", f"no criterion has the id {unknown[0]!r}; use {', '.join(known)}")
    if only:
        for definition in task.definitions:
            definition.criteria = [criterion for criterion in definition.criteria if criterion.id in only]
        task.definitions, task.others = [each for each in task.definitions if each.criteria], []
    checker.task = task or None
    return task
