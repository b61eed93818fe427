"""Replays a repository's history through the checks that only read."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from couldfail.change.base import Base
from couldfail.change.files import Change
from couldfail.change.git import Repository
from couldfail.core import config as configuration
from couldfail.core.config import Config
from couldfail.core.errors import UserError
from couldfail.core.model import Finding, Level
from couldfail.core.progress import Progress
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.pipeline import acceptance
from couldfail.engine.pipeline.check import completed, run_checks

EXAMPLES = 3


class Commit(NamedTuple):
    id: str
    parent: str | None  # the first
    subject: str


class CommitExample(Struct):
    commit: str
    subject: str
    level: Level
    path: str | None
    line: int | None
    message: str


class Tally(Struct):
    """Commits, each counted once at its worst level."""

    error: int = 0
    warning: int = 0
    note: int = 0


class RuleRecord(Struct):
    rule: str
    commits: Tally
    findings: int
    examples: list[CommitExample]


class Omission(Struct):
    commit: str
    reason: str


class Backtest(Struct, kw_only=True):
    schema: int = 1
    requested: int
    replayed: int
    commits: Tally
    rules: list[RuleRecord]
    omitted: list[Omission]


def replay_history(repository: Repository, last: int, progress: Progress | None = None) -> Backtest:
    """Judge each of the last first-parent commits against its parent, by the configuration at HEAD."""
    replayed, omitted = [], []
    head = repository.commit("HEAD")
    if head is None:
        raise UserError("no-commits", "this repository has no commits, so there is nothing to replay")
    config = configuration.load(lambda path: repository.read(head, path), "in HEAD")
    commits = log(repository, "--first-parent", f"--max-count={last}", head)
    if progress:
        progress.stage("replaying commits")
    for done, commit in enumerate(commits):
        if progress:
            progress.advance(done, len(commits))
        if commit.parent is None:
            reason = (
                "the clone is shallow: run `git fetch --unshallow`"
                if repository.shallow
                else "it is the first"
            )
            omitted.append(Omission(commit.id, f"it has no parent, as {reason}"))
            continue
        try:
            replayed.append((commit, replay(repository, commit, config)))
        except UserError as error:  # a partial clone may lack its objects
            omitted.append(Omission(commit.id, str(error)))
    return Backtest(
        requested=last,
        replayed=len(replayed),
        commits=_tally([findings for _, findings in replayed]),
        rules=sorted(
            _records(replayed), key=lambda r: (-r.commits.error, -r.commits.warning, -r.commits.note, r.rule)
        ),
        omitted=omitted,
    )


def log(repository: Repository, *selection: str) -> list[Commit]:
    output = repository.git("rev-list", "--encoding=UTF-8", "--format=%P%x00%s", *selection, "--")
    lines = output.decode(errors="replace").split("\n")
    commits = []
    for header, details in zip(lines[::2], lines[1::2], strict=False):
        parents, _, subject = details.partition("\0")
        commits.append(Commit(header.removeprefix("commit "), parents.partition(" ")[0] or None, subject))
    return commits


def change_of(repository: Repository, commit: Commit, config: Config) -> Change:
    assert commit.parent
    change = Change(repository, Base(commit.parent, "the commit's first parent"), commit.id)
    change.config = config
    return change


def replay(repository: Repository, commit: Commit, config: Config) -> list[Finding]:
    try:
        context = CheckContext(change_of(repository, commit, config), config, None)
        findings = completed(run_checks(context).findings, context.change)
        acceptance.bind_to_content(findings, context.change, config.accept)
        acceptance.accept(findings, config.accept, ())
        return sorted(findings, key=lambda finding: finding.level.rank)
    finally:
        repository.forget()


def _tally(commits: Sequence[Sequence[Finding]]) -> Tally:
    worst = [
        min((f.level for f in findings), key=lambda level: level.rank) for findings in commits if findings
    ]
    return Tally(*map(worst.count, Level))


def _records(replayed: Sequence[tuple[Commit, list[Finding]]]) -> Iterator[RuleRecord]:
    for rule in {finding.rule for _, findings in replayed for finding in findings}:
        fired = [(c, own) for c, findings in replayed if (own := [f for f in findings if f.rule == rule])]
        examples = [
            CommitExample(commit.id, commit.subject, worst.level, worst.path, worst.line, worst.message)
            for commit, (worst, *_) in fired
        ]
        examples.sort(key=lambda example: example.level.rank)
        found = [own for _, own in fired]
        yield RuleRecord(rule, _tally(found), sum(map(len, found)), examples[:EXAMPLES])
