"""A shell command, judged by its status and by any status that it masks."""

import shlex
import signal
from pathlib import Path

from couldfail.core.errors import Refused
from couldfail.core.words import clip, tail
from couldfail.engine.done import evidence, lint, statuses
from couldfail.engine.done.criterion_run import CriterionOutcome, CriterionRun
from couldfail.languages import shell


def _noting(text: str, lost: list[shell.Command], file: Path) -> str:
    """The command, with each masked part writing its number and status to a file."""
    at = 0
    for number, command in enumerate(lost):
        start = text.find(command.text, at)
        if start >= 0 and "nested" not in command.context and "\n" not in command.text and "<<" not in text:
            note = f"echo {number} $couldfail_status >> {shlex.quote(str(file))}"
            group = f"{{ couldfail_status=0; {command.text} || couldfail_status=$?; {note}; (exit $couldfail_status); }}"
            text, at = text[:start] + group + text[start + len(command.text) :], start + len(group)
    return text


def run(attempt: CriterionRun) -> CriterionOutcome:
    text, limit = attempt.criterion.check.command or "", attempt.criterion.timeout
    if lint.is_placeholder(text):
        return CriterionOutcome("pending", "its check is still a placeholder; write one")
    lost = [command for command, _ in statuses.masked(shell.parse(text))]
    with attempt.copy() as worker:
        (notes := worker.workspace.folder / "statuses").write_text("")
        with worker.executor.command(
            _noting(text, lost, notes), {}, is_users_own=True, watch=attempt.is_watched
        ) as started:
            status = started.child.wait(limit)
        if status != 0 and started.refused:
            raise Refused(started.refused[0])
        output = worker.executor.output()
        files = {"log.txt": output.encode(), **evidence.artefacts(attempt.criterion, worker.workspace.tree)}
    outcome = CriterionOutcome(
        "holds",
        f"`{clip(text, 80)}` exits {status}",
        tail(output, 4),
        command=text,
        exit_status=status,
        files=files,
    )
    noted = [
        (lost[int(number)], int(code)) for number, code in map(str.split, notes.read_text().splitlines())
    ]
    if status is None:
        outcome.status, outcome.detail = (
            "no_answer",
            f"`{clip(text, 80)}` was stopped after {limit:g} s without finishing",
        )
    elif status:
        outcome.status = "no_answer" if status in (126, 127) and _is_a_missing_tool(output) else "fails"
    elif failed := next((item for item in noted if item[1]), None):
        is_cut_off = failed[1] == 128 + signal.SIGPIPE
        outcome.status, outcome.masked_status = "pending" if is_cut_off else "fails", failed[1]
        outcome.detail += f", but `{failed[0].text}` within it " + (
            "was cut off by the pipe" if is_cut_off else f"exits {failed[1]}"
        )
    return outcome


def _is_a_missing_tool(output: str) -> bool:
    """A program that is not installed, as against a file that the work should have made."""
    return "command not found" in output or output.rstrip().endswith(": not found")
