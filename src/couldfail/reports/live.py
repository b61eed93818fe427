"""The record's timeline and the doctor's findings, for a person."""

from collections.abc import Iterator
from typing import Any

from couldfail.agents.hooks.doctor import Diagnosis
from couldfail.agents.hooks.settling import explain
from couldfail.agents.record.tally import Tally
from couldfail.agents.record.timeline import SessionLog, Timeline
from couldfail.core.redaction import safe
from couldfail.core.words import count, some
from couldfail.reports.style import style

_ACTIONS = {"observe": "warn would have said", "warn": "told the user", "block": "sent the agent back"}
_NOTHING = "Nothing is recorded for this repository yet. `couldfail doctor` tells whether the hooks fire."
_COLOURS = {
    **dict.fromkeys(("ok", "pass", "proven", "green"), "green"),
    **dict.fromkeys(("problem", "fail", "contradicted", "red"), "red"),
}


def _word(word: str) -> str:
    return style(word.replace("_", " "), fg=_COLOURS.get(word, "yellow"))


def timeline(report: Timeline) -> str:
    if not report.sessions:
        return _NOTHING
    return "\n\n".join("\n".join(_session(session)) for session in report.sessions)


def summary(tally: Tally) -> str:
    if not tally.sessions:
        return _NOTHING
    would = "were" if tally.mode == "enforce" else "would have been"
    rows = [
        (tally.stopped, f"{would} stopped"),
        (tally.confirmed, "of those were confirmed by a run of that code"),
        (tally.told, f"{would} let through, with a line to you"),
        (tally.unsettled, "had too little behind them, and were not settled"),
    ]
    title = f"{count(tally.claims, 'claim')} in {count(tally.sessions, 'session')}; the mode is {tally.mode}"
    return "\n".join([title, *(f"{number:>6} {text}" for number, text in rows)])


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
        facts += ["some tests only"] * event["is_narrow"]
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
