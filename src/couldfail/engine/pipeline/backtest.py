"""Replays a repository's history through the checks that only read, or through all of them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from couldfail.change.base import Base
from couldfail.change.files import Change
from couldfail.change.git import Repository
from couldfail.change.snapshot import snapshot_of_commit
from couldfail.core import config as configuration
from couldfail.core.config import Config
from couldfail.core.errors import NotMeasured, UserError
from couldfail.core.model import Finding, Level, Report, Verdict, redacted
from couldfail.core.options import CheckOptions
from couldfail.core.progress import Progress
from couldfail.engine.checks import CHECKS
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.lab.scratch import scratch_folder
from couldfail.engine.pipeline import acceptance
from couldfail.engine.pipeline.check import completed, examine, run_checks
from couldfail.engine.pipeline.checker import Checker
from couldfail.languages import project_parsers
from couldfail.system.log import warn

EXAMPLES = 3
_BASE_REASON = "the commit's first parent"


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


class CommitVerdict(Struct):
    commit: str
    subject: str
    verdict: Verdict
    rules: list[str]  # of its errors and warnings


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
    verdicts: list[CommitVerdict] | None = None  # newest first; None if the commits were only read


def replay_history(
    repository: Repository, last: int, run: CheckOptions | None = None, progress: Progress | None = None
) -> Backtest:
    """Judge each of the last first-parent commits against its parent, by the configuration at HEAD.

    With `run`, each gets the whole check, with those options. Otherwise it is only read."""
    replayed, omitted, verdicts = [], [], []
    head = repository.commit("HEAD")
    if head is None:
        raise UserError("no-commits", "this repository has no commits, so there is nothing to replay")
    config = configuration.load(lambda path: repository.read(head, path), "in HEAD")
    if run and (config.setup or config.teardown):
        warn("`setup` and `teardown` are left out, as they would run old code unconfined")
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
            if run:
                report = _check(commit, config, run)
                findings = sorted(report.findings, key=lambda finding: finding.level.rank)
                verdicts.append(_verdict(commit, report.verdict, findings))
            else:
                findings = replay(repository, commit, config)
            replayed.append((commit, findings))
        except (UserError, NotMeasured) as error:
            if isinstance(error, UserError) and error.slug == "bad-python":
                raise  # no commit could run
            omitted.append(Omission(commit.id, str(error)))
    return Backtest(
        requested=last,
        replayed=len(replayed),
        commits=_tally([findings for _, findings in replayed]),
        rules=sorted(
            _records(replayed), key=lambda r: (-r.commits.error, -r.commits.warning, -r.commits.note, r.rule)
        ),
        omitted=omitted,
        verdicts=verdicts if run else None,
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
    change = Change(repository, Base(commit.parent, _BASE_REASON), commit.id)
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


def _check(commit: Commit, config: Config, options: CheckOptions) -> Report:
    """Run every check on a commit, with the checkout's environment. Raises NotMeasured if its suite cannot run.

    The criteria and held-out tests are left out, as they describe today's task."""
    assert commit.parent
    with project_parsers.scope(), scratch_folder() as scratch:
        repository = Repository(options.start, scratch / "git")
        snapshot = snapshot_of_commit(repository, commit.id)
        change = Change(repository, Base(commit.parent, _BASE_REASON), snapshot.tree, snapshot)
        change.config = replace(config, setup=None, teardown=None, cache=False, full=True)
        checker = Checker(change, options, scratch)
        with checker.closing:
            report = examine(checker, only=[check.id for check in CHECKS])
    for result in report.checks:
        if result.id == "suite" and result.status == "failed_to_run":
            raise NotMeasured(f"its tests could not run: {result.reason}")
    return redacted(report)


def _verdict(commit: Commit, verdict: Verdict, findings: Sequence[Finding]) -> CommitVerdict:
    rules = dict.fromkeys(finding.rule for finding in findings if finding.level is not Level.NOTE)
    return CommitVerdict(commit.id, commit.subject, verdict, list(rules))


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
