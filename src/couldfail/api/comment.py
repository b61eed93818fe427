"""Keeps a pull request's check and its one comment up to date."""

from collections.abc import Iterator

from couldfail.ci import follow_up
from couldfail.ci.github_api import FAILURES, GitHub
from couldfail.core.errors import UserError
from couldfail.core.redaction import values
from couldfail.reports import comment


def update(workflow: str, token: str) -> Iterator[str]:
    """Act on the event that started this job, and yield what was done. `workflow` is the gate's file."""
    if not token:
        raise UserError(
            "no-token", "set COULDFAIL_TOKEN; this runs in the workflow that `couldfail init` writes"
        )
    values.known().add([("COULDFAIL_TOKEN", token)])
    github = GitHub(token)
    try:
        for request in follow_up.pull_requests(github):
            thread = follow_up.FollowUp(github, request, workflow)
            if not (result := thread.result()):
                yield f"Pull request {request['number']} has no finished run for its commit."
                continue
            run = result.run
            has_passed = run["conclusion"] == "success"
            thread.say(
                comment.render(
                    result.report, commit=run["head_sha"], has_passed=has_passed, log=run["html_url"]
                )
            )
            yield f"The comment on pull request {request['number']} is up to date."
    except FAILURES as error:
        raise UserError(
            "github-failed",
            f"GitHub did not answer as expected ({error!r}); the job needs `actions: write` and `pull-requests: write`",
        ) from None
