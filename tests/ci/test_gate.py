"""A simulated pull request: GitHub's merge commit in a shallow clone, and its reviews on loopback."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import yaml

from tests.support import Project

ROOT = Path(__file__).parents[2]
CODE = "def fee():\n    return {}\n"
TEST = (
    "import os\nfrom fees import fee\n\ndef test_fee():\n    assert 'COULDFAIL_TOKEN' "
    "not in os.environ\n    assert fee() == {}\n"
)
# What lets pip reach the package index.
NETWORK = {
    k: v
    for k, v in os.environ.items()
    if k.startswith(("PIP_", "SSL_")) or k.upper().endswith(("_PROXY", "_BUNDLE"))
}


def priced(amount, owners):
    return {
        "fees.py": CODE.format(amount),
        "test_fees.py": TEST.format(amount),
        "CODEOWNERS": f"test_*.py {owners}\n",
    }


@pytest.fixture
def reviews():
    return []


@pytest.fixture
def runner(project, tmp_path, reviews):
    project.commit(priced(1, "@Owner")).git("switch", "-qc", "topic")
    head = project.commit(priced(2, "@Owner @author")).git("rev-parse", "HEAD")
    project.git("switch", "-qc", "merged", "main")
    project.git("merge", "-q", "--no-ff", "--no-edit", "topic")
    project.git("clone", "-q", "--depth=1", project.root.as_uri(), str(tmp_path / "clone"))
    (tmp_path / "event.json").write_text(json.dumps({"pull_request": {"number": 7, "head": {"sha": head}}}))

    class Api(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.headers["Authorization"] == "Bearer t" else 401)
            self.end_headers()
            rows = [
                {"user": {"login": who}, "state": state, "commit_id": at or head}
                for who, state, at in reviews
            ]
            self.wfile.write(json.dumps(rows).encode())

    with HTTPServer(("127.0.0.1", 0), Api) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        clone = Project(tmp_path / "clone", tmp_path / "home")
        clone.env |= {
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": f"http://127.0.0.1:{server.server_port}",
            "GITHUB_EVENT_PATH": str(tmp_path / "event.json"),
            "GITHUB_REF": "refs/pull/7/merge",
            "GITHUB_REPOSITORY": "shop/fees",
            "GITHUB_SHA": project.git("rev-parse", "HEAD"),
            "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
        }
        yield clone
        server.shutdown()


def test_only_a_base_owners_standing_approval_of_this_commit_counts(runner, reviews):
    def status(token="t"):
        return runner.couldfail("gate", env={"COULDFAIL_TOKEN": token}).returncode

    reviews += [("author", "APPROVED", None), ("owner", "APPROVED", "0" * 40)]
    assert status() == 3
    reviews += [("owner", "APPROVED", None), ("owner", "COMMENTED", None)]
    assert (status(), status("refused")) == (0, 3)
    reviews += [("owner", "CHANGES_REQUESTED", None)]
    assert status() == 3


def test_the_actions_steps_run(runner, tmp_path):
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    inputs = {"fail-on": "never", "test-command": "", "token": "t", "output": f"sarif={tmp_path}/a b\n"}
    places = {"RUNNER_TEMP": str(tmp_path), "GITHUB_ACTION_PATH": str(ROOT)}
    for step in action["runs"]["steps"]:
        given = {
            name: inputs[text.strip("${} ").removeprefix("inputs.")]
            for name, text in step.get("env", {}).items()
        }
        done = runner.run("bash", "-eo", "pipefail", "-c", step["run"], env=places | (given or NETWORK))
        assert done.returncode == 0, done.stderr
    assert "::warning title=couldfail expectation-changed,file=test_fees.py" in done.stdout
    assert "UNPROVEN" in (tmp_path / "summary.md").read_text()
    assert json.loads((tmp_path / "a b").read_text())["version"] == "2.1.0"


def test_pre_commit_runs_the_hook_with_the_projects_python(project):
    project.commit(priced(1, "@owner")).write({"fees.py": CODE.format(2)}).git("add", "--all")
    done = project.run(
        "pre-commit", "try-repo", str(ROOT), "couldfail", "--hook-stage", "manual", env=NETWORK
    )
    assert done.returncode == 1 and "error[suite-red]" in done.stdout, done.stdout + done.stderr
