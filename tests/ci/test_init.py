import pytest
import yaml

from tests.support import require_program

WORKFLOW = ".github/workflows/couldfail.yml"
MIXED = {
    "pyproject.toml": "[project]\nname = 'a'\n[project.optional-dependencies]\ntest = []\n",
    "package.json": "{}",
    "package-lock.json": "{}",
    "go.mod": "module a\n",
    "tests/test_a.py": "",
    "src/a.ts": "",
    "src/a.test.ts": "",
}


def init(project, *flags):
    done = project.couldfail("init", *flags)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("flags", [(), ("--from", "git+https://example.com/couldfail.git@v1")])
def test_the_workflow_only_reports_reads_only_and_passes_actionlint(project, flags):
    said = init(project.commit(MIXED), *flags)
    linted = project.run(require_program("actionlint"))
    assert linted.returncode == 0, linted.stdout
    text = (project.root / WORKFLOW).read_text()
    assert set(yaml.safe_load(text)["permissions"].values()) == {"read"}
    assert all(part in text for part in ("gate --fail-on never", "-e '.[test]'", "npm ci", "setup-go"))
    assert {"/tests/ @owner", "*.test.ts @owner", "/.github/ @owner"} <= set(said.splitlines())
    assert ("COULDFAIL_SOURCE" in said) == (not flags)


def test_a_job_that_runs_the_tests_is_offered_a_step(project):
    jobs = {"lint": {"steps": [{"run": "pip install pytest"}]}, "unit": {"steps": [{"run": "pytest -q"}]}}
    said = init(
        project.commit({".github/workflows/ci.yml": yaml.dump({"on": ["pull_request"], "jobs": jobs})})
    )
    assert "The job 'unit'" in said and "- name: couldfail" in said
    assert not project.git("status", "--porcelain")
    jobs["unit"]["steps"] += yaml.safe_load(said.split("\n\n")[1])
    whole = {"on": "pull_request", "jobs": {"unit": jobs["unit"] | {"runs-on": "ubuntu-latest"}}}
    linted = project.write({".github/workflows/ci.yml": yaml.dump(whole)}).run(require_program("actionlint"))
    assert linted.returncode == 0, linted.stdout


def test_a_job_that_no_pull_request_starts_is_passed_over_and_codeowners_guards_itself(project):
    nightly = {"on": {"schedule": []}, "jobs": {"unit": {"steps": [{"run": "pytest"}]}}}
    said = init(project.commit({".github/workflows/ci.yml": yaml.dump(nightly), "CODEOWNERS": ""}))
    assert f"Wrote {WORKFLOW}" in said and "/CODEOWNERS @owner" in said.splitlines()


def test_a_login_is_never_written_into_a_workflow(project):
    done = project.commit().couldfail("init", "--from", "git+https://me:word@example.com/couldfail.git")
    assert (done.returncode, project.git("status", "--porcelain")) == (2, "")


def test_nothing_is_overwritten(project):
    assert "left alone" in init(project.commit({WORKFLOW: "mine: [\n"}))
    assert "include" in init(
        project.commit({".gitlab-ci.yml": "stages: [.pre, verify]\n.base:\n  script: pytest\n"}),
        "--ci",
        "gitlab",
    )
    assert project.git("status", "--porcelain") == "?? .gitlab/"
    job = yaml.safe_load((project.root / ".gitlab/couldfail.yml").read_text())["couldfail"]
    assert job["variables"]["GIT_DEPTH"] == "0" and "gate --fail-on never" in job["script"][-1]
    assert job["stage"] == "verify"
