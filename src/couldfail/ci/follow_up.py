"""After a gate's run, a review or a comment: runs the gate again if an owner has spoken, and fetches its report.

This holds a token that can write, so it runs none of the pull request's code. The report comes from a job
that did, and is only data.
"""

import io
import time
import urllib.error
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from couldfail.change import ci_event
from couldfail.ci import github as said
from couldfail.ci.github_api import GitHub
from couldfail.core import limits
from couldfail.core.model import Level, Report

ARTIFACT, REPORT = "couldfail", "couldfail.json"
MARK = "<!-- couldfail -->"
PAUSE_SECONDS = 15
_MOST_PAUSES = 140


class Result(NamedTuple):
    run: Any
    report: Report | None


def pull_requests(github: GitHub) -> Iterator[Any]:
    """The open pull requests that the event is about. GitHub does not name a fork's, so they are searched."""
    if ci_event.github("issue", "pull_request"):
        request = github.get(f"pulls/{int(ci_event.github('issue', 'number'))}")
        yield from [request] if request["state"] == "open" else []
    elif commit := ci_event.github("workflow_run", "head_sha"):
        requests = github.listed("pulls?state=open&sort=updated&direction=desc")
        yield from (request for request in requests if request["head"]["sha"] == commit)


@dataclass
class FollowUp:
    github: GitHub
    request: Any
    workflow: str  # the name of the gate's file

    def result(self) -> Result | None:
        """None while a run is under way that will call again, or if there is none for this commit."""
        run = self._latest_run()
        while (
            run and run["status"] == "completed" and run["conclusion"] not in ("cancelled", "action_required")
        ):
            report = self._report(run)
            if not report or not self._has_news(run, report):
                is_current = (
                    self.github.get(f"pulls/{self.request['number']}")["head"]["sha"] == run["head_sha"]
                )
                return Result(run, report) if is_current else None
            run = self._run_again(run)
        return None

    def _latest_run(self) -> Any:
        query = f"event=pull_request&head_sha={self.request['head']['sha']}"
        runs = self.github.get(f"actions/workflows/{self.workflow}/runs?{query}")["workflow_runs"]
        own = (run for run in runs if run["head_branch"] == self.request["head"]["ref"])
        return max(own, key=lambda run: int(run["id"]), default=None)

    def _comments(self) -> list[Any]:
        return list(self.github.listed(f"issues/{self.request['number']}/comments"))

    def _has_news(self, run: Any, report: Report) -> bool:
        """Whether something that could alter the verdict was said after the run began."""
        open_to_owners = [each for each in report.findings if each.level is not Level.NOTE or each.accepted]
        if not open_to_owners and not any(
            each.origin == "approved" or each.kind == "person" for each in report.criteria
        ):
            return False
        ids = {report.expectations_fingerprint, *(finding.fingerprint for finding in open_to_owners)}
        reviews = self.github.listed(f"pulls/{self.request['number']}/reviews")
        times = [
            *(
                review["submitted_at"]
                for review in reviews
                if review["state"] not in ("COMMENTED", "PENDING")
            ),
            *(
                each.time
                for each in said.acceptances(self._comments(), self.request)
                if each.fingerprint in ids
            ),
        ]
        if (
            ci_event.github("workflow_run", "event") == "pull_request_review"
        ):  # a dismissal has no time of its own
            times.append(ci_event.github("workflow_run", "created_at"))
        return any(moment > run["run_started_at"] for moment in times)

    def _run_again(self, run: Any) -> Any:
        """Start the same run again, as only that replaces its check. Its end starts no workflow, so wait for it."""
        path = f"actions/runs/{run['id']}"
        try:
            self.github.download(f"{path}/rerun", "POST", {})
        except urllib.error.HTTPError:
            if (
                self.github.get(path)["run_attempt"] == run["run_attempt"]
            ):  # or else another job has started it
                raise
        for _ in range(_MOST_PAUSES):
            now = self.github.get(path)
            if now["run_attempt"] > run["run_attempt"] and now["status"] == "completed":
                return now
            time.sleep(PAUSE_SECONDS)
        return None

    def _report(self, run: Any) -> Report | None:
        """None if this attempt left none that can be read."""
        listed = self.github.get(f"actions/runs/{run['id']}/artifacts?name={ARTIFACT}")["artifacts"]
        fresh = [
            each for each in listed if each["created_at"] >= run["run_started_at"] and not each["expired"]
        ]
        if not fresh:
            return None
        data = self.github.download(f"actions/artifacts/{max(int(each['id']) for each in fresh)}/zip")
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive, archive.open(REPORT) as stream:
                return msgspec.json.decode(stream.read(limits.ANSWER_BYTES), type=Report)
        except (KeyError, NotImplementedError, RuntimeError, zipfile.BadZipFile, msgspec.DecodeError):
            return None

    def say(self, text: str) -> None:
        """Write the pull request's one comment. A person's comment with our mark is not it."""
        body = {"body": f"{MARK}\n{text}"}
        own = (
            each
            for each in self._comments()
            if each["user"]["type"] == "Bot" and each["body"].startswith(MARK)
        )
        if not (comment := next(own, None)):
            self.github.download(f"issues/{self.request['number']}/comments", "POST", body)
        elif comment["body"] != body["body"]:
            self.github.download(f"issues/comments/{comment['id']}", "PATCH", body)
