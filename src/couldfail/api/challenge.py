"""Has a second author write tests from the task alone, and reports on those tests."""

from functools import partial
from pathlib import Path

from couldfail.api.outcome import Outcome
from couldfail.core import limits
from couldfail.core.errors import BadOption, UserError
from couldfail.core.model import Report, verdict_of
from couldfail.core.options import CheckOptions
from couldfail.core.progress import Progress
from couldfail.core.text import decode_text
from couldfail.engine.challenge import author, brief, trial
from couldfail.engine.done import held_out
from couldfail.engine.lab.lab import Lab
from couldfail.engine.pipeline.check import completed, run_one
from couldfail.engine.pipeline.checker import Checker, open_checker


def brief_for(task_file: Path, options: CheckOptions) -> str:
    """What an author would be sent. It runs nothing."""
    task = _read(task_file)
    with open_checker(options) as checker:
        return brief.write(checker.change, _lab(checker), task).text


def challenge(
    task_file: Path, command: str | None, options: CheckOptions, progress: Progress | None = None
) -> Outcome:
    """With no command, the tests that an author wrote for this task before are run again."""
    task = _read(task_file)
    with open_checker(options, progress) as checker:
        lab, kept = _lab(checker), author.folder_for(checker.repo, task)
        if command:
            told = brief.write(checker.change, lab, task)
            if progress:
                progress.stage("waiting for the second author")
            author.ask(command, told, kept)
        elif not kept.is_dir():
            raise BadOption("name the second author with --author, or see what it would be sent with --brief")
        if progress:
            progress.stage("running the second author's tests")
        again = checker.context_for(next(iter(lab.change.edits), None)).command(
            "challenge", "--task", str(task_file)
        )
        placed = held_out.versions(held_out.files_below(kept))
        result, output = run_one(
            "challenge", partial(trial.judge, lab, placed, task, again), lambda is_budget: again
        )
        findings, environment = completed(output.findings, checker.change), lab.runner.environment()
        report = Report(
            verdict=verdict_of(findings),
            change=checker.change.summary(),
            environment=environment,
            environments=[environment],
            checks=[result],
            findings=findings,
        )
        return Outcome(report, checker.config.fail_on, checker.change.files)


def _lab(checker: Checker) -> Lab:
    """That of the package with the most changed code."""
    return max(
        checker.contexts, key=lambda each: sum(len(e.statements) for e in each.change.edits.values())
    ).lab


def _read(file: Path) -> str:
    with file.open("rb") as stream:
        data = stream.read(limits.DEFINITION_BYTES + 1)
    if len(data) > limits.DEFINITION_BYTES:
        raise UserError("bad-task", f"{file} is larger than 1 MB; name a file with the task alone")
    try:
        task = decode_text(data)
    except UnicodeDecodeError:
        raise UserError("bad-task", f"{file} is not UTF-8 text; save it as that") from None
    if not task.strip():
        raise UserError("bad-task", f"{file} is empty; write the task in it, as the first agent got it")
    return task
