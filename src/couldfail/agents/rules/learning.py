"""Clusters failures by signature, and drafts a rule from the repair that worked most widely."""

import hashlib
import re
from collections.abc import Iterator, Sequence

from couldfail.agents.rules.failures.matcher import Trigger
from couldfail.agents.rules.failures.signature import failure_of
from couldfail.agents.rules.history import PastRun
from couldfail.agents.rules.store import Rule


def clusters(runs: Sequence[PastRun]) -> list[list[PastRun]]:
    """Group failed runs. A group holds the failures that match its first one."""
    found: list[tuple[Trigger, list[PastRun]]] = []
    by_program: dict[str, list[tuple[Trigger, list[PastRun]]]] = {}
    known: dict[object, list[PastRun]] = {}
    for run in runs:
        if not (failure := run.failure):
            continue
        shape = (failure.programs, failure.lines, failure.all_codes)
        if shape not in known:
            near = (entry for program in sorted(failure.programs) for entry in by_program.get(program, ()))
            entry = next((entry for entry in near if entry[0].fires_on(failure)), None)
            if entry is None:
                found.append(entry := (Trigger(failure), []))
                for program in failure.programs:
                    by_program.setdefault(program, []).append(entry)
            known[shape] = entry[1]
        known[shape].append(run)
    return [members for _, members in found]


def drafts(runs: Sequence[PastRun]) -> Iterator[Rule]:
    for members in clusters([run for run in runs if run.repairs]):
        sessions: dict[str, set[str]] = {}
        for run in members:
            for kind in run.repairs or ():
                sessions.setdefault(kind, set()).add(run.session)
        most = max(map(len, sessions.values()))
        source = min(
            (run for run in members if any(len(sessions[kind]) == most for kind in run.repairs or ())),
            key=_clutter,
        )
        # Every step that those sessions share is part of the repair.
        steps = [text for kind, text in (source.repairs or {}).items() if len(sessions[kind]) == most][-3:]
        if rule := _rule(
            source,
            ", then ".join(step.removesuffix(" first") for step in steps),
            steps[-1].endswith(" first"),
        ):
            yield rule


def _clutter(run: PastRun) -> tuple[int, int]:
    return len(run.repairs or ()), len(run.command)


def _rule(source: PastRun, steps: str, then_retry: bool) -> Rule | None:
    assert source.failure
    error = "\n".join(source.failure.key)
    kept = failure_of(source.command, error, 1)
    if not kept or not any(kept.lines):
        return None  # it printed no error, so nothing could recognise it
    telling = {part for word in kept.lines[0] for part in word.split("_")}
    words = [
        *sorted(kept.programs)[:1],
        *(word for word in re.findall(r"[a-z]+", kept.key[0].lower()) if word in telling),
    ]
    digest = hashlib.sha256(repr((sorted(kept.programs), sorted(kept.lines[0]))).encode()).hexdigest()[:4]
    name = re.sub(r"[^a-z0-9]+", "-", "-".join(dict.fromkeys(words[:5])).lower().removeprefix("the "))[
        :50
    ].strip("-")
    directive = steps[0].upper() + steps[1:] + (", and then try again." if then_retry else ".")
    return Rule(
        id=f"{name}-{digest}",
        directive=directive,
        command=source.command[:300],
        error=error,
        source=source.key,
        source_session=source.session,
    )
