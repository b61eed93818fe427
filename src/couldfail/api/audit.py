"""Grades the claims in agents' transcripts, and keeps a person's labels of them."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from couldfail.agents.audit import labels, summary, survey
from couldfail.agents.audit.survey import SessionFilter as SessionFilter
from couldfail.agents.claims.grades import Flag, GradedClaim, Result
from couldfail.reports.audit import render_turn


class Audited(NamedTuple):
    report: summary.Audit
    html: str = ""
    flags: Sequence[Flag] = ()  # with details; the weightiest first


def audit_sessions(
    sessions: SessionFilter, on_skip: Callable[[Path, str], None], *, details: bool, with_html: bool
) -> Audited:
    """`on_skip` is given each file that cannot be read, and why. The page is filled as the files are read."""
    flags: list[Flag] = []

    def graded() -> Iterator[survey.Surveyed[Result]]:
        for found in survey.graded(sessions):
            if found.problem:
                on_skip(found.file, found.problem)
            flags.extend(result for result in found.results if details and isinstance(result, Flag))
            yield found
        flags.sort(key=lambda flag: flag.weight, reverse=True)

    if not with_html:
        return Audited(summary.summarise(graded(), details=details), flags=flags)
    from couldfail.reports.html.audit import Page

    page = Page(details=details)
    report = summary.summarise(page.watch(graded()), details=details)
    return Audited(report, page.render(report.counts, flags), flags)


def add_up(files: Sequence[Path]) -> Audited:
    """Add up the counts in the JSON reports of earlier audits."""
    return Audited(summary.add_up(files))


def review_claims(sessions: SessionFilter, sample: int, ask: Callable[[str, int, int], str]) -> labels.Review:
    """Have a person label a sample of claims, and return how well the flags agree with all labels so far.

    `ask` is given the text of a claim's turn, its number and the total. It answers y, n, s to skip, or q to quit.
    """
    graded = survey.graded(sessions) if sample else ()
    claims = [result for found in graded for result in found.results if isinstance(result, GradedClaim)]
    chosen = labels.sample(claims, sample)
    for number, claim in enumerate(chosen, 1):
        answer = ask(render_turn(claim, labels.turn_of(claim)), number, len(chosen))
        if answer == "q":
            break
        if answer != "s":
            labels.store(claim, deserves_flag=answer == "y")
    return labels.review()
