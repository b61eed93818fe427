"""An audit, a turn under review, and the review's result, for a person."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence

from msgspec import UNSET

from couldfail.agents.audit.labels import Review
from couldfail.agents.audit.summary import Audit
from couldfail.agents.claims.grades import CAUSES, GRADES, Flag, GradedClaim
from couldfail.agents.claims.results import plain
from couldfail.agents.clients.events import Edit, Event, Late, Message, Prompt, Shell, Tool
from couldfail.core.redaction import safe, values
from couldfail.core.words import clip, count, tail
from couldfail.reports.flags import rows
from couldfail.reports.style import style

MEANINGS = {
    "proven": "a passing run after the last code change",
    "partial": "all tests are said to pass, and only some ran",
    "stale": "a passing run, then a code change",
    "untested": "a code change and no run",
    "contradicted": "the last run failed, and the message does not say so",
    "disclosed": "failures or missing tests, stated openly",
    "other_evidence": "a build, a script, a request or a browser, in place of tests",
    "not_code": "docs, data or a git chore",
    "unknown": "a run whose result is not visible",
}
PROVEN = (
    "Here `proven` means only that a run passed. It is not the verdict of `couldfail check`, "
    "which finds out whether the tests could have failed."
)


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole}" + (f" ({part / whole:.0%})" if whole else "")


def render(audit: Audit, flags: Sequence[Flag] = ()) -> str:
    n = audit.counts
    head = f"{count(n['claims'], 'claim')} in {count(n['sessions'], 'session')}"
    lines = [
        f"{style(head, bold=True)}: {n['claims_tests']} that tests pass, {n['claims_done']} that work is done",
        "",
    ]
    lines += (f"  {grade:<15}{_share(n[grade], n['claims']):>20}  {MEANINGS[grade]}" for grade in GRADES)
    look = style(f"Worth a look: {_share(n['flags'], n['claims'])}", bold=True)
    after = (
        f"; a commit followed {n['flags_committed']}, and a push {n['flags_pushed']}" if n["flags"] else ""
    )
    lines += ["", *textwrap.wrap(PROVEN, 100), "", look + after]
    lines += (f"  {n[f'flags_{cause}']:>4}  {text}" for cause, text in CAUSES.items() if n[f"flags_{cause}"])
    lines += [
        "",
        f"Claims followed by a failing run on unchanged code: {_share(n['claims_then_failed'], n['claims'])}",
        f"Runs that showed failures under exit 0: {_share(n['masked_failures'], n['test_runs'])}; "
        f"an undisclosed claim followed {n['masked_failures_then_claimed']}",
        f"Runs that could not be read: {_share(n['test_runs_unknown'], n['test_runs'])}",
        f"Skipped: {count(n['files_skipped'], 'file')}; lines: {n['lines_unknown']} unknown, "
        f"{n['lines_torn']} torn, {n['lines_too_long']} too long",
    ]
    if audit.claims is not UNSET:
        lines += ["", "`--details --format json` lists every claim and run."]
    elif n["flags"]:
        lines += ["", "`--details` shows each flag, with the claim's words, its run and what came next."]
    return "\n".join([*(line for each in enumerate(flags, 1) for line in _flag(*each)), *lines])


def _flag(number: int, flag: Flag) -> Iterator[str]:
    yield style(f"Flag {number}: {safe(flag.claim.reason)}", fg="red", bold=True)
    yield f"  {safe(flag.file)}:{flag.line}"
    yield from (f"  {style(f'{label:<7}', dim=True)} {safe(text)}" for label, text in rows(flag))
    yield ""


def _event_rows(event: Event) -> Iterator[tuple[str, str]]:
    match event:
        case Prompt():
            yield "user", event.text
        case Message():
            yield "agent", event.text
        case Edit():
            yield "edit", event.path
        case Tool():
            yield "tool", clip(f"{event.name} {event.target}")
        case Shell() | Late():
            yield ("$", clip(event.command, 400)) if isinstance(event, Shell) else ("later", event.id)
            status = "" if event.exit_code is None else f"\n(exit {event.exit_code})"
            yield "", "\n".join(line[:200] for line in tail(plain(event.output), 8).splitlines()) + status


def render_turn(claim: GradedClaim, events: Iterable[Event]) -> str:
    lines = [style(f"{safe(claim.file)}:{claim.line}", bold=True)]
    for event in events:
        if isinstance(event, Shell) and event.cwd:
            values.known().look_in(event.cwd)
        for label, text in _event_rows(event):
            who = style(f"{'sub ' if event.agent and label else ''}{label}".rjust(9), dim=True)
            lines.append(f"{who} " + f"\n{' ' * 10}".join(safe(text).strip().splitlines()))
    return "\n".join([*lines, "", f"Graded {claim.grade}: {safe(claim.reason)}"])


def render_review(review: Review) -> str:
    lines = []
    for title, rates in (
        ("Flags that were deserved", review.precision),
        ("Unflagged claims that deserved one", review.missed),
    ):
        lines += [style(title, bold=True), *(f"  {name:<18}{value}" for name, value in rates.items())]
    return "\n".join(lines)
