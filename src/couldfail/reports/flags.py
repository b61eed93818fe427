"""A flag's story, as the rows that the text and the page both show."""

from collections.abc import Iterator
from pathlib import Path

from couldfail.agents.claims.grades import Flag, ShownRun
from couldfail.core.redaction import redact, values
from couldfail.core.words import clip, some


def _short(text: str, most: int = 160) -> str:
    """Redact before cutting, since half a secret is not recognised."""
    return clip(redact(text), most)


def _run(run: ShownRun, flag: Flag) -> str:
    place = f"line {run.line}" if run.file == flag.file else f"{Path(run.file).name}:{run.line}"
    counts = [
        f"{number} {word}" for number, word in ((run.passed, "passed"), (run.failed, "failed")) if number
    ]
    if run.outcome != "unknown" and not (run.failed if run.outcome == "fail" else run.passed):
        counts.append("it failed" if run.outcome == "fail" else "it passed")
    names = f" ({some([_short(name, 80) for name in run.failing], 2)})" if run.failing else ""
    return f"`{_short(run.command, 120)}` ({place}): {', '.join(counts) or 'no visible result'}{names}"


def _sequel(flag: Flag) -> Iterator[str]:
    if flag.failure:
        yield f"the same code failed in {_run(flag.failure, flag)}"
    if flag.complaint:
        yield f'the user wrote (line {flag.complaint_line}): "{_short(flag.complaint)}"'
    if shipped := " and ".join(["committed"] * flag.is_committed + ["pushed"] * flag.is_pushed):
        yield f"this code was {shipped}"


def rows(flag: Flag) -> list[tuple[str, str]]:
    if flag.project:
        values.known().look_in(flag.project)
    found = [("said", f'"{_short(flag.words, 240)}"'), ("run", _run(flag.run, flag) if flag.run else "none")]
    if flag.edited:
        files = [path.removeprefix(f"{flag.project}/") or "unknown files" for path in flag.edited]
        found.append(("edited", some(files, 2) + ", after that run" * bool(flag.run)))
    followed = list(_sequel(flag)) or ["no failure, commit, push or complaint on this code"]
    return [*found, *(("next", text) for text in followed)]
