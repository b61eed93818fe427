"""An agent's past runs, from its transcripts or from CauterRule's trajectories."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from couldfail.agents.audit import survey
from couldfail.agents.clients import transcripts
from couldfail.agents.clients.events import Edit, Event, Late, Session, Shell
from couldfail.agents.clients.lines import first_row, rows, time_of
from couldfail.agents.rules.failures.signature import Failure, failure_of
from couldfail.core.redaction import PLAIN_MARK, redact, values

_KEPT = 600  # characters from each end of a run's output


@dataclass(slots=True)
class PastRun:
    """A command, redacted."""

    session: str
    key: str
    time: float | None
    command: str
    exit_code: int | None
    failure: Failure | None
    record: str  # a sample of all that was stored with it, to measure what most records hold
    edited: tuple[str, ...] = ()  # the files that were edited since the run before
    # For a failure that the agent recovered from: what it did, by kind, with an example of each.
    repairs: dict[str, str] | None = None
    in_vain: set[str] = field(default_factory=set)  # what was done before it failed in the same way again


def _id(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def run_of(
    session: str, key: str, time: float | None, command: str, output: str, code: int | None, more: str = ""
) -> PastRun:
    failure = failure_of(command, output, code)
    if failure and (hidden := redact(failure.text, random_words=True)) != failure.text:
        failure = failure_of(command, hidden, code)
    sample = output if len(output) < 2 * _KEPT else output[:_KEPT] + output[-_KEPT:]
    return PastRun(
        session,
        _id(session + key),
        time,
        redact(command[:4000], PLAIN_MARK, random_words=True)[:2000],
        code,
        failure,
        f"{more}\n{command[:_KEPT]}\n{sample}".lower(),
    )


def _shells(session: Session) -> Iterator[Event]:
    waiting: dict[str, Shell] = {}
    for event in (event for event in session.events if not event.is_copy):
        if isinstance(event, Shell) and event.state == "running":
            waiting[event.id] = event
        elif (
            isinstance(event, Late) and event.exit_code is not None and (call := waiting.pop(event.id, None))
        ):
            yield replace(call, output=call.output + event.output, exit_code=event.exit_code)
        elif isinstance(event, Edit) or (isinstance(event, Shell) and event.state == "ended"):
            yield event


def _session_runs(session: Session) -> list[tuple[str, PastRun]]:
    """Return each run with its event's key, by which a copy in a forked session is recognised."""
    runs, edited, name = [], list[str](), _id(session.id or session.file)
    for event in _shells(session):
        if isinstance(event, Edit):
            edited.append(event.path.rpartition("/")[2])
        elif isinstance(event, Shell):
            if event.cwd:
                values.known().look_in(event.cwd)
            run = run_of(
                name,
                f"{event.line}{event.key}",
                event.time,
                event.command,
                event.output,
                event.exit_code,
                event.cwd,
            )
            run.edited, edited = tuple(edited), []
            runs.append((event.key, run))
    return runs


def _is_a_trajectory(row: dict[str, Any]) -> bool:
    return isinstance(row.get("steps"), list) and ("trajectory_id" in row or "success" in row)


def _step_input(step: dict[str, Any]) -> str:
    """Return a step's command, or the path of its file."""
    given = step.get("input")
    if isinstance(given, dict):
        given = given.get("command") or given.get("cmd") or given.get("path") or given.get("file_path")
    return str(given or "")


def _step_exit_code(step: dict[str, Any]) -> int:
    state = step.get("state")
    code = str(state.get("exit_code")) if isinstance(state, dict) else ""
    return int(code) if re.fullmatch(r"-?\d{1,10}", code) else int(bool(step.get("error")))


def _trajectory_runs(file: Path) -> Iterator[PastRun]:
    for line, row in (item for item in rows(file, {}) if _is_a_trajectory(item[1])):
        name, edited = _id(f"{row.get('trajectory_id') or f'{file}:{line}'}"), list[str]()
        about = " ".join(str(value) for key, value in row.items() if key != "steps")[:_KEPT]
        for number, step in enumerate((step for step in row["steps"] if isinstance(step, dict)), 1):
            given, tool = _step_input(step), str(step.get("tool", ""))
            if any(word in tool.lower() for word in ("edit", "write", "patch")):
                edited.append(given.partition("\n")[0].rpartition("/")[2][:80])
                continue
            output = "\n".join(str(step[part]) for part in ("output", "error") if step.get(part))
            more = f"{about} {tool} step_number {step.get('step_number')}"
            run = run_of(name, str(number), time_of(row), given or tool, output, _step_exit_code(step), more)
            run.edited, edited = tuple(edited), []
            yield run


def read(selection: survey.SessionFilter) -> list[PastRun]:
    """Return the runs of the selected sessions: session by session, each in order."""
    files = transcripts.find(selection.paths, selection.clients)
    own = [file for file in files if file.is_file() and _is_a_trajectory(first_row(file, bool))]
    runs, seen = [run for file in own for run in _trajectory_runs(file)], survey.SeenKeys()
    if len(own) < len(files) or not own:
        paths = [file for file in files if file not in own] if own else selection.paths
        for found in survey.each(replace(selection, paths=paths), _session_runs):
            runs += [run for key, run in found.results if seen.is_new("run", key)]
    return [run for run in runs if (run.time or selection.since or 0) >= (selection.since or 0)]
