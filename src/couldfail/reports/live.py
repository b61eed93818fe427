"""The record's timeline and the doctor's findings, for a person."""

from collections.abc import Iterator
from typing import Any

from couldfail.agents.hooks.doctor import Diagnosis
from couldfail.agents.hooks.settling import explain
from couldfail.agents.record.timeline import SessionLog, Timeline
from couldfail.core.redaction import safe
from couldfail.core.words import count, some
from couldfail.reports.style import style

_ACTIONS = {"observe": "warn would have said", "warn": "told the user", "block": "sent the agent back"}
_COLOURS = {
    **dict.fromkeys(("ok", "pass", "proven", "green"), "green"),
    **dict.fromkeys(("problem", "fail", "contradicted", "red"), "red"),
}


def _word(word: str) -> str:
    return style(word.replace("_", " "), fg=_COLOURS.get(word, "yellow"))


def timeline(report: Timeline) -> str:
    if not report.sessions:
        return "Nothing is recorded for this repository yet. `couldfail doctor` tells whether the hooks fire."
    return "\n\n".join("\n".join(_session(session)) for session in report.sessions)


def _session(session: SessionLog) -> Iterator[str]:
    title = f"{session.client} session {session.id}" if session.id else "runs outside an agent"
    yield style(safe(title), bold=True) + (f", {session.events[0]['time'][:10]}" if session.events else "")
    for event in session.events:
        for label, text in _lines(event):
            yield f"  {event['time'][11:19]}  {label:<8}{text}".rstrip()


def _lines(event: dict[str, Any]) -> Iterator[tuple[str, str]]:
    kind = event["kind"]
    names = safe(f": {some(event['failing'])}") if event.get("failing") else ""
    if kind == "edit":
        yield kind, safe(some(event["paths"], 4))
    elif kind == "run":
        facts = [f"{event[key]} {key}" for key in ("passed", "failed") if event[key]]
        facts += ["under exit status 0"] * event["is_masked"] + ["did not start"] * (not event["started"])
        what = safe(" in ".join(filter(None, [event["runner"] or "tests", event["folder"]])))
        yield kind, f"{_word(event['outcome'])} {', '.join([what, *facts])}{names}"
    elif kind == "claim":
        yield (
            kind,
            f'{_word(event["grade"])} "{"tests pass" if event["claim"] == "tests" else "done"}": {event["reason"]}',
        )
    elif kind == "settled":
        detail = (
            explain(event["cause"]) if event["cause"] else f"{count(event['passed'] or 0, 'test')} passed"
        )
        yield kind, f"{_word(event['outcome'])} {detail}{names}"
    elif kind == "stop":
        yield from (("gate", f"{_ACTIONS[event['action']]}: {safe(text)}") for text in event["objections"])
    elif kind == "refused":
        yield kind, safe(f"an attempt on {event['what']}")
    else:
        yield kind, safe(event.get("rule", ""))


def diagnosis(report: Diagnosis) -> str:
    lines = [f"mode: {report.mode}", f"record: {safe(report.record)}"]
    for item in report.items:
        name, gap = f"{item.client or ''} {item.name}".strip(), " " * (9 - len(item.status))
        lines.append(f"  {_word(item.status)}{gap}{safe(f'{name}: {item.detail}')}")
    return "\n".join(lines)
