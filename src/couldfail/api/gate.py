"""Prepares a check that gates a pull request."""

from dataclasses import replace

from couldfail.ci import github, history
from couldfail.core.options import CheckOptions
from couldfail.core.redaction import values
from couldfail.system.log import warn


def prepare(options: CheckOptions, token: str) -> CheckOptions:
    """Fetch the history that the check needs. With a GitHub token, add those who approved this commit."""
    values.known().add([("COULDFAIL_TOKEN", token)])
    history.fetch()
    if not options.base:
        history.fetch_default_branch()
    if not token:
        return options
    return replace(options, approved_by=(*options.approved_by, *github.approvers(token, warn)))
