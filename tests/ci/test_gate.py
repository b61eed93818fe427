"""Simulated pull requests in shallow clones, with GitHub's reviews and teams on loopback."""

import json
import os
import re
import tempfile
from pathlib import Path

import pytest
import yaml

from tests.engine.done.support import criterion
from tests.support import BIN, Project, Report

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
def runner(project, github):
    project.commit(priced(1, "@Owner @shop/hidden @Shop/QA")).git("switch", "-qc", "topic")
    return github.open(project.commit(priced(2, "@Owner @author @shop/authors")))


def test_only_a_base_owners_standing_approval_of_this_commit_counts(runner, github):
    def status(token="t"):
        return runner.couldfail("gate", env={"COULDFAIL_TOKEN": token}).returncode

    github.review("author", "APPROVED")
    github.review("owner", "APPROVED", "0" * 40)
    assert status() == 3
    github.review("owner", "APPROVED")
    github.review("owner", "COMMENTED")
    assert (status(), status("refused")) == (0, 3)
    github.review("owner", "CHANGES_REQUESTED")
    assert status() == 3


def test_a_member_approves_for_an_owning_team_and_an_unreadable_team_is_named(runner, github):
    github.review("tester", "APPROVED")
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
    # The action's test makes a real install, by the same commands.
    (Path(clone.env["TMPDIR"]) / "ci-couldfail").symlink_to(BIN.parent)
    script = "\n".join(line for line in job["script"] if not re.search("-m venv|pip.? install", line))
    done = clone.run("bash", "-eo", "pipefail", "-c", script, env=job["variables"] | given)
    assert done.returncode == 0 and "warning[expectation-changed]" in done.stdout, done.stdout + done.stderr
    kept = [*job["artifacts"]["paths"], job["artifacts"]["reports"]["junit"]]
    assert all("expectation-changed" in (clone.root / name).read_text() for name in kept)


def test_the_actions_steps_run(runner, tmp_path):
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    inputs = {
        "enforce": "all",
        "fail-on": "never",
        "test-command": "",
        "token": "t",
        "output": f"sarif={tmp_path}/a b\n",
    }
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


def test_a_merge_queue_checks_all_its_commits_and_keeps_the_approval(project, runner, github):
    base = project.git("rev-parse", "main")
    project.git("switch", "-qc", "queue", "topic")
    head = project.commit({"README.md": "Fees."}).git("rev-parse", "HEAD")
    runner.git("fetch", "-q", "--depth=1", "origin", "queue")
    runner.git("switch", "-q", "--detach", head)
    ref = f"refs/heads/gh-readonly-queue/main/pr-7-{base}"
    group = {"base_sha": base, "head_sha": head, "head_ref": ref}
    github.event(merge_group=group)
    github.review("owner", "APPROVED")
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


def test_a_job_for_an_event_that_checks_out_the_base_is_refused(runner, project):
    runner.git("fetch", "-q", "origin", "main")
    runner.git("switch", "-q", "--detach", "FETCH_HEAD")
    done = runner.couldfail("gate", env={"GITHUB_SHA": project.git("rev-parse", "main")})
    assert (done.returncode, "[head-missing]" in done.stderr) == (2, True)


def test_an_owner_accepts_one_finding_in_a_comment_and_nobody_else_can(runner, github):
    def gate():
        done = runner.couldfail("gate", "--format", "json", env={"COULDFAIL_TOKEN": "t"})
        return done.returncode, Report(json.loads(done.stdout)).finding("expectation-changed")

    asking = f"/couldfail accept {gate()[1]['fingerprint']} the new tariff"
    github.request["user"]["login"] = "tester"  # an owner too, by a team
    github.event(pull_request=github.request)
    github.comment("tester", asking)
    github.comment("stranger", asking)
    github.comment("owner", asking)["updated_at"] = "2030-01-01T00:00:00Z"
    github.comment("owner", f"> {asking}\n\n```\n{asking}\n```\n/couldfail accept expectations all of them")
    status, finding = gate()
    assert (status, finding["help"].startswith("@stranger cannot accept this")) == (3, True)
    github.comment("u7", f"Fine.\r\n{asking}\r\n")
    status, finding = gate()
    assert (status, finding["accepted"]) == (0, "by @u7: the new tariff")


def test_only_an_agents_pull_request_is_failed_where_the_team_asks_for_that(runner, github):
    def gate(*flags):
        done = runner.couldfail("gate", "--enforce", "agents", *flags)
        assert "UNPROVEN" in done.stdout
        return done.returncode, done.stderr

    assert gate()[0] == 0 and gate("--agent", "top*")[0] == 3
    github.request["user"]["login"] = "Copilot"
    github.event(pull_request=github.request)
    assert gate() == (
        3,
        "couldfail: the verdict is enforced, as this is an agent's pull request: its author is Copilot\n",
    )


def test_a_queued_pull_request_still_answers_to_the_ticket_that_its_text_names(project, github):
    project.commit(priced(1, "@owner") | {".couldfail/done/FEE-2.toml": criterion('"grep -q 3 fees.py"')})
    project.git("switch", "-qc", "topic")
    runner, (base, head) = (
        github.open(project.commit(priced(2, "@owner"))),
        project.git("rev-parse", "main", "HEAD").split(),
    )
    github.request["body"] = "Closes FEE-2."
    github.event(
        merge_group={"base_sha": base, "head_sha": head, "head_ref": f"gh-readonly-queue/main/pr-7-{base}"}
    )
    done = runner.couldfail("gate", env={"COULDFAIL_TOKEN": "t"})
    assert (done.returncode, "criterion-unmet" in done.stdout) == (1, True)
    assert runner.couldfail("gate", env={"COULDFAIL_TOKEN": "refused"}).returncode == 2


def test_the_workflow_fetches_held_out_tests_that_the_pull_request_never_had(project, github, tmp_path):
    hidden = Project(tmp_path / "private", tmp_path / "home")
    hidden.commit({"FEE-2/test_hidden.py": "from fees import fee\n\ndef test_it():\n    assert fee() == 3\n"})
    project.commit(
        priced(1, "@owner") | {".couldfail/done/FEE-2.toml": criterion('{ held_out = "~/held/FEE-2" }')}
    )
    assert "COULDFAIL_HELD_OUT_URL" in project.couldfail("init", "--from", "./x", "--enforce", "all").stdout
    project.commit().git("switch", "-qc", "fee-2")
    runner = github.open(project.commit(priced(2, "@owner")))
    steps = yaml.safe_load((project.root / ".github/workflows/couldfail.yml").read_text())["jobs"][
        "couldfail"
    ]["steps"]
    fetch, gate = steps[0], next(step for step in steps if step.get("name") == "couldfail")
    assert [step for step in steps if "secrets." in str(step)] == [fetch]

    def job(secret):
        temporary = Path(tempfile.mkdtemp(dir=tmp_path))
        (temporary / "couldfail").symlink_to(BIN.parent)  # in place of the install
        env = {"RUNNER_TEMP": str(temporary)}
        runner.run("bash", "-ec", fetch["run"], env=env | {"COULDFAIL_HELD_OUT_URL": secret})
        assert not list(temporary.glob("*-held-out/.git"))
        runner.run("bash", "-ec", gate["run"].splitlines()[-1], env=env)
        return json.loads((temporary / "couldfail.json").read_text())["criteria"][0]

    assert job(hidden.root.as_uri())["detail"] == "visible 1/1, held-out 0/1"
    assert job("")["status"] == "not_measured"  # as for a fork
