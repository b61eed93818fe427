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
from couldfail.agents.clients.lines import rows, time_of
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
    repairs: dict[str, str] | None = (
        None  # for a failure that was got over: what was done, by kind, with an example
    )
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


def _of_session(session: Session) -> list[tuple[str, PastRun]]:
    """Each with the key by which a fork's copy of it is known."""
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


def _of_trajectories(file: Path) -> Iterator[PastRun]:
    for line, row in (item for item in rows(file, {}) if _is_a_trajectory(item[1])):
        name, edited = _id(f"{row.get('trajectory_id') or f'{file}:{line}'}"), list[str]()
        about = " ".join(str(value) for key, value in row.items() if key != "steps")[:_KEPT]
        for number, step in enumerate((step for step in row["steps"] if isinstance(step, dict)), 1):
            given, tool, state = step.get("input") or "", str(step.get("tool", "")), step.get("state")
            given = (
                given.get("command") or given.get("cmd") or given.get("path") or given.get("file_path") or ""
                if isinstance(given, dict)
                else given
            )
            if any(word in tool.lower() for word in ("edit", "write", "patch")):
                edited.append(str(given).partition("\n")[0].rpartition("/")[2][:80])
                continue
            code = state.get("exit_code") if isinstance(state, dict) else None
            code = (
                int(code)
                if re.fullmatch(r"-?\d{1,10}", str(code)) and code is not None
                else int(bool(step.get("error")))
            )
            output = "\n".join(str(step[part]) for part in ("output", "error") if step.get(part))
            more = f"{about} {tool} step_number {step.get('step_number')}"
            run = run_of(name, str(number), time_of(row), str(given or tool), output, code, more)
            run.edited, edited = tuple(edited), []
            yield run


def read(selection: survey.SessionFilter) -> list[PastRun]:
    """Session by session, each in order."""
    files = transcripts.find(selection.paths, selection.clients)
    own = [file for file in files if _is_a_trajectory(next((row for _, row in rows(file, {})), {}))]
    runs, once = [run for file in own for run in _of_trajectories(file)], survey.Once()
    if len(own) < len(files) or not own:
        paths = [file for file in files if file not in own] if own else selection.paths
        for found in survey.each(replace(selection, paths=paths), _of_session):
            runs += [run for key, run in found.results if once.is_new("run", key)]
    return [run for run in runs if (run.time or selection.since or 0) >= (selection.since or 0)]
