"""A stand-in for GitHub on loopback, with one pull request."""

import io
import itertools
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlparse

import pytest

from tests.support import Project


class GitHub:
    def __init__(self, folder):
        self.folder, self.env = folder, {}
        self.request = {
            "number": 7,
            "state": "open",
            "user": {"login": "author"},
            "head": {"sha": "a" * 40, "ref": "b"},
        }
        self.reviews, self.comments, self.runs, self.artifacts, self.writes = [], [], [], [], []
        self.on_rerun = None
        self._clock = (f"2026-01-01T00:{minute:02}:00Z" for minute in itertools.count())

    def event(self, **payload):
        (self.folder / "event.json").write_text(json.dumps(payload))

    def open(self, project):
        """Make a pull request of the project's branch, and return the job's shallow clone of its merge."""
        branch = project.git("branch", "--show-current")
        base, head = project.git("rev-parse", "main", "HEAD").split()
        project.git("switch", "-qc", "merged", "main")
        project.git("merge", "-q", "--no-ff", "--no-edit", branch)
        project.git("clone", "-q", "--depth=1", project.root.as_uri(), str(self.folder / "clone"))
        self.request |= {"base": {"sha": base}, "head": {"sha": head, "ref": branch}}
        self.event(pull_request=self.request)
        clone = Project(self.folder / "clone", self.folder / "home")
        clone.env |= self.env | {
            "GITHUB_REF": "refs/pull/7/merge",
            "GITHUB_SHA": project.git("rev-parse", "HEAD"),
        }
        project.git("switch", "-q", branch)
        return clone

    def review(self, who, state, commit=None):
        at = {"commit_id": commit or self.request["head"]["sha"], "submitted_at": next(self._clock)}
        self.reviews.append({"user": {"login": who}, "state": state, **at})

    def comment(self, who, body):
        user, now = {"login": who, "type": "Bot" if "[bot]" in who else "User"}, next(self._clock)
        self.comments.append(
            {"id": len(self.comments), "user": user, "body": body, "created_at": now, "updated_at": now}
        )
        return self.comments[-1]

    def finish(self, conclusion, report):
        """End an attempt of the gate's run, which kept this report or else none."""
        head, attempt = self.request["head"], self.runs[0]["run_attempt"] + 1 if self.runs else 1
        run = {
            "id": 5,
            "event": "pull_request",
            "head_sha": head["sha"],
            "head_branch": head["ref"],
            "html_url": "URL",
        }
        self.runs = [run | {"status": "completed", "conclusion": conclusion, "run_attempt": attempt}]
        self.runs[0]["run_started_at"] = next(self._clock)
        if report:
            with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
                archive.writestr("couldfail.json", report)
            self.artifacts.append(
                {"id": len(self.artifacts), "created_at": next(self._clock), "expired": False}
            )
            self.archive = stream.getvalue()

    def answer(self, method, path, query, body):
        path = path.removeprefix("/repos/shop/fees/")
        if method != "GET":
            self.writes.append(f"{method} {path}")
            if path == "issues/7/comments":
                return self.comment("github-actions[bot]", body["body"])
            if path.startswith("issues/comments/"):
                return self.comments[int(path.split("/")[-1])].update(body) or {}
            return self.finish(*self.on_rerun()) or {} if path == "actions/runs/5/rerun" else None
        if path == f"actions/artifacts/{len(self.artifacts) - 1}/zip":
            return self.archive
        runs = [run for run in self.runs if [run["head_sha"]] == query.get("head_sha")]
        found = {
            "pulls": [self.request],
            "pulls/7": self.request,
            "pulls/7/reviews": self.reviews,
            "issues/7/comments": self.comments,
            "actions/workflows/couldfail.yml/runs": {"workflow_runs": runs},
            "actions/runs/5": next(iter(self.runs), None),
            "actions/runs/5/artifacts": {"artifacts": self.artifacts},
            "/orgs/shop/teams/authors/members": [{"login": "author"}],
            "/orgs/shop/teams/qa/members": [*({"login": f"u{n}"} for n in range(100)), {"login": "tester"}],
        }.get(path)
        page = int(query.get("page", ["1"])[0])
        return found[(page - 1) * 100 : page * 100] if isinstance(found, list) else found


@pytest.fixture
def github(tmp_path):
    state = GitHub(tmp_path)

    class Api(BaseHTTPRequestHandler):
        def do_GET(self):
            address, is_known = urlparse(self.path), self.headers["Authorization"] == "Bearer t"
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
            found = (
                state.answer(self.command, address.path, parse_qs(address.query), body) if is_known else None
            )
            self.send_response(401 if not is_known else 404 if found is None else 200)
            self.end_headers()
            self.wfile.write(found if isinstance(found, bytes) else json.dumps(found).encode())

        do_POST = do_PATCH = do_GET

    with HTTPServer(("127.0.0.1", 0), Api) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        state.env = {
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": f"http://127.0.0.1:{server.server_port}",
            "GITHUB_EVENT_PATH": str(tmp_path / "event.json"),
            "GITHUB_REPOSITORY": "shop/fees",
            "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
        }
        yield state
        server.shutdown()
