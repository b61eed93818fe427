import pytest
import yaml

from couldfail.ci import gitlab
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
    assert "\n  merge_group:" in text and "|| github.event.merge_group" in text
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
    assert job["rules"] == [{"if": "$CI_COMMIT_BRANCH && $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH"}]


ON_REQUESTS = {"if": '$CI_PIPELINE_SOURCE == "merge_request_event"'}
JOB = {"script": "make"}


@pytest.mark.parametrize(
    ("pipeline", "has_them"),
    [
        ({}, False),
        ({"test": JOB}, False),
        ({"test": JOB | {"rules": [ON_REQUESTS]}}, True),
        ({"test": JOB | {"only": ["merge_requests"]}}, True),
        ({"test": JOB | {"extends": ".a"}, ".a": {"rules": [{"if": "$CI_MERGE_REQUEST_IID || $A"}]}}, True),
        ({"test": JOB, ".unused": JOB | {"rules": [ON_REQUESTS]}}, False),
        ({"test": JOB | {"rules": [ON_REQUESTS | {"when": "never"}, {"when": "always"}]}}, False),
        ({"test": JOB, "docs": JOB | {"rules": [ON_REQUESTS | {"changes": ["docs/*"]}]}}, False),
        ({"test": JOB, "workflow": {"rules": [ON_REQUESTS, {"if": "$CI_COMMIT_BRANCH"}]}}, True),
        ({"test": JOB | {"only": ["branches"]}, "workflow": {"rules": [{"when": "always"}]}}, False),
        ({"test": JOB | {"rules": [ON_REQUESTS]}, "workflow": {"rules": [{"if": "$CI_COMMIT_TAG"}]}}, False),
        ({"test": JOB, "include": {"template": "Workflows/MergeRequest-Pipelines.gitlab-ci.yml"}}, True),
        ({"include": [{"local": "/more.yml"}]}, True),
    ],
)
def test_the_gitlab_job_joins_a_pipeline_and_never_starts_one_of_its_own(pipeline, has_them):
    files = {"more.yml": {"include": "more.yml", "test": JOB | {"rules": [ON_REQUESTS]}}}
    assert gitlab.has_merge_request_pipelines(pipeline, lambda path: files.get(path, {})) is has_them


def test_a_gitlab_project_keeps_its_merge_request_pipeline_and_its_includes(project):
    pipeline = {"include": ["a.yml"], "build": JOB | {"rules": [ON_REQUESTS]}}
    said = init(project.commit({".gitlab-ci.yml": yaml.dump(pipeline)}))
    job = yaml.safe_load((project.root / ".gitlab/couldfail.yml").read_text())["couldfail"]
    assert (job["rules"], "to the `include` list" in said) == ([ON_REQUESTS], True)
