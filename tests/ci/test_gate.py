"""Simulated pull requests in shallow clones, with GitHub's reviews and teams on loopback."""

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
} | {"PIP_COMPILE": "false"}  # most of an install's time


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
    base = project.commit(priced(1, "@Owner @shop/hidden @Shop/QA")).git("rev-parse", "HEAD")
    project.git("switch", "-qc", "topic")
    head = project.commit(priced(2, "@Owner @author @shop/authors")).git("rev-parse", "HEAD")
    project.git("switch", "-qc", "merged", "main")
    project.git("merge", "-q", "--no-ff", "--no-edit", "topic")
    project.git("clone", "-q", "--depth=1", project.root.as_uri(), str(tmp_path / "clone"))
    request = {"number": 7, "base": {"sha": base}, "head": {"sha": head}}
    (tmp_path / "event.json").write_text(json.dumps({"pull_request": request}))

    class Api(BaseHTTPRequestHandler):
        def do_GET(self):
            rows = [
                {"user": {"login": who}, "state": state, "commit_id": at or head}
                for who, state, at in reviews
            ]
            pages = {
                "/repos/shop/fees/pulls/7": request,
                "/repos/shop/fees/pulls/7/reviews?per_page=100&page=1": rows,
                "/orgs/shop/teams/authors/members?per_page=100&page=1": [{"login": "author"}],
                "/orgs/shop/teams/qa/members?per_page=100&page=1": [{"login": f"u{n}"} for n in range(100)],
                "/orgs/shop/teams/qa/members?per_page=100&page=2": [{"login": "tester"}],
            }
            is_known = self.headers["Authorization"] == "Bearer t"
            self.send_response(401 if not is_known else 200 if self.path in pages else 404)
            self.end_headers()
            self.wfile.write(json.dumps(pages.get(self.path)).encode())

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


def test_a_member_approves_for_an_owning_team_and_an_unreadable_team_is_named(runner, reviews):
    reviews += [("tester", "APPROVED", None)]
    done = runner.couldfail("gate", "--format", "text", "--verbose", env={"COULDFAIL_TOKEN": "t"})
    assert (done.returncode, "accepted: approved by @shop/qa" in done.stdout) == (0, True)
    assert "no approval counts for @shop/hidden," in done.stderr


def test_the_gitlab_jobs_script_runs_on_a_merge_request_in_a_shallow_clone(project, tmp_path):
    assert project.commit().couldfail("init", "--ci", "gitlab", "--from", str(ROOT)).returncode == 0
    base = project.commit(priced(1, "@owner")).git("rev-parse", "HEAD")
    project.git("switch", "-qc", "topic")
    project.commit(priced(2, "@owner")).commit({"README.md": "Fees."})
    project.git("clone", "-q", "--depth=1", project.root.as_uri(), str(tmp_path / "clone"))
    clone = Project(tmp_path / "clone", tmp_path / "home")
    job = yaml.safe_load((clone.root / ".gitlab-ci.yml").read_text())["couldfail"]
    given = {"CI": "true", "CI_MERGE_REQUEST_DIFF_BASE_SHA": base}
    script = "\n".join(job["script"])
    done = clone.run("bash", "-eo", "pipefail", "-c", script, env=NETWORK | job["variables"] | given)
    assert done.returncode == 0 and "warning[expectation-changed]" in done.stdout, done.stdout + done.stderr
    kept = [*job["artifacts"]["paths"], job["artifacts"]["reports"]["junit"]]
    assert all("expectation-changed" in (clone.root / name).read_text() for name in kept)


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


def test_a_merge_queue_checks_all_its_commits_and_keeps_the_approval(project, runner, reviews, tmp_path):
    base = project.git("rev-parse", "main")
    project.git("switch", "-qc", "queue", "topic")
    head = project.commit({"README.md": "Fees."}).git("rev-parse", "HEAD")
    runner.git("fetch", "-q", "--depth=1", "origin", "queue")
    runner.git("switch", "-q", "--detach", head)
    ref = f"refs/heads/gh-readonly-queue/main/pr-7-{base}"
    group = {"base_sha": base, "head_sha": head, "head_ref": ref}
    (tmp_path / "event.json").write_text(json.dumps({"merge_group": group}))
    reviews += [("owner", "APPROVED", None)]
    given = {"GITHUB_REF": ref, "GITHUB_SHA": head, "COULDFAIL_TOKEN": "t"}
    done = runner.couldfail("gate", "--format", "text", "--verbose", env=given)
    assert (done.returncode, "accepted: approved by @owner" in done.stdout) == (0, True), done.stderr


def test_a_gitlab_branch_pipeline_checks_the_whole_branch(project, tmp_path):
    base = project.commit(priced(1, "@owner")).git("rev-parse", "HEAD")
    project.git("branch", "-m", "stable")
    project.git("switch", "-qc", "topic")
    project.commit(priced(2, "@owner")).commit({"README.md": "Fees."})
    project.git("clone", "-q", "--depth=1", project.root.as_uri(), str(tmp_path / "clone"))
    clone = Project(tmp_path / "clone", tmp_path / "home")
    given = {"CI_COMMIT_BRANCH": "topic", "CI_DEFAULT_BRANCH": "gone"}
    assert "[bad-base]" in clone.couldfail("gate", "--static", env=given).stderr
    done = clone.couldfail(
        "gate", "--static", "--format", "json", env=given | {"CI_DEFAULT_BRANCH": "stable"}
    )
    assert json.loads(done.stdout)["change"]["base"] == base
