"""A check that gates a pull request."""

from collections.abc import Sequence
from dataclasses import replace

from couldfail.api.outcome import Outcome
from couldfail.change import ci_event
from couldfail.ci import authors, github, history
from couldfail.ci.github_api import GitHub
from couldfail.core.errors import UserError
from couldfail.core.options import CheckOptions
from couldfail.core.redaction import values
from couldfail.system.log import warn


def prepare(options: CheckOptions, token: str) -> CheckOptions:
    """Fetch the history that the check needs. With a GitHub token, add what was said on the pull request."""
    values.known().add([("COULDFAIL_TOKEN", token)])
    history.fetch()
    if not options.base:
        history.fetch_default_branch()
    options = github.with_what_was_said(options, GitHub(token), warn) if token else options
    if token and not options.request and ci_event.github("merge_group") and history.has_tickets():
        raise UserError(
            "github-failed", "the queued pull request could not be read, so its tickets are not known"
        )
    return replace(options, request=options.request or ci_event.pull_request(options.start))


def is_an_agents(options: CheckOptions, outcome: Outcome, patterns: Sequence[str]) -> bool:
    """Whether the verdict binds, for a team that enforces it only on agents. It says why."""
    assert options.request and outcome.report.change
    sign = authors.sign_of_an_agent(options.request, str(options.start), outcome.report.change.base, patterns)
    warn(
        f"the verdict is enforced, as this is an agent's pull request: {sign}"
        if sign
        else "the verdict is only advice, as nothing shows this to be an agent's pull request"
    )
    return bool(sign)
