"""Sets up the pull-request gate in a project's CI."""

import re
from pathlib import Path

from couldfail.ci import survey, workflows
from couldfail.core.errors import BadOption, UserError
from couldfail.system import quick_git, repo_paths


def set_up_gate(service: str | None, source: str | None, *, new_job: bool) -> list[str]:
    """Write a job, or work out a step for the job that runs the tests. Returns paragraphs for the user.

    `source` is where CI installs couldfail from.
    """
    if source:
        _require_usable(source)
    root = Path(repo_paths.here().root)
    project, service, source = (
        survey.Survey(root),
        service or _detect_service(root),
        source or survey.own_source(),
    )
    if not new_job and (job := project.test_job(service)):
        paragraphs = _step_for_job(service, source, *job)
    else:
        paragraphs = [_write_job(root, service, _job_text(project, service, source))]
    if not source:
        paragraphs.append(
            f"Set the CI variable {workflows.VARIABLE} to couldfail's git URL, as git+https://...@COMMIT."
        )
    elif source.startswith(("/", "../", "git+file:")):
        paragraphs.append(
            f"CI's machines must have {source} too. If they do not, pass a git URL that they can reach."
        )
    guarded = ["/.github/"] if service == "github" else ["/.gitlab-ci.yml", "/.gitlab/"]
    return [
        *paragraphs,
        "Have a person own what judges the code. In CODEOWNERS, with a real name for @owner:",
        "\n".join(f"{pattern} @owner" for pattern in dict.fromkeys([*project.oracle(), *guarded])),
    ]


def _require_usable(source: str) -> None:
    if not re.match(r"git\+\w+://|\.{0,2}/|\.$", source):
        raise BadOption("--from takes a git URL that starts with git+, or a path that starts with ./ or /")
    if re.match(r"git\+https?://[^/]*@", source):
        raise BadOption(
            f"--from holds a login, which would be committed; leave it out, and set the CI variable {workflows.VARIABLE}"
        )


def _step_for_job(service: str, source: str | None, file: str, job: str) -> list[str]:
    how = (
        "Add this to the end of its steps"
        if service == "github"
        else "Add these to the end of its own variables and script"
    )
    paragraphs = [
        f"The job {job!r} in {file} runs the tests, so it has the services and secrets that they need.\n"
        f"{how}, or pass --new-job for a job of its own:",
        workflows.step(service, source).rstrip(),
    ]
    if service == "github":
        paragraphs.append(
            "For a code owner's approval to count, that job needs the permission `pull-requests: read`."
        )
    return paragraphs


def _job_text(project: survey.Survey, service: str, source: str | None) -> str:
    toolchains = list(project.toolchains())
    if service == "github":
        return workflows.github(toolchains, source)
    return workflows.gitlab(toolchains, source, project.gitlab_stage(), project.has_merge_request_pipelines())


def _detect_service(root: Path) -> str:
    remote = quick_git.ask(str(root), "config", "--get", "remote.origin.url") or b""
    is_gitlab = (root / ".gitlab-ci.yml").exists() or b"gitlab" in remote
    return "gitlab" if is_gitlab and not (root / ".github/workflows").exists() else "github"


def _write_job(root: Path, service: str, text: str) -> str:
    """Write the job to a new file, and return what to tell the user."""
    is_included = service == "gitlab" and (root / ".gitlab-ci.yml").exists()
    if is_included and re.search(rb"(?m)^couldfail:", (root / ".gitlab-ci.yml").read_bytes()):
        return ".gitlab-ci.yml has a couldfail job already, and was left alone."
    name = {"github": ".github/workflows/couldfail.yml", "gitlab": ".gitlab-ci.yml"}[service]
    file = root / (name := ".gitlab/couldfail.yml" if is_included else name)
    if file.exists():
        return f"{name} exists, and was left alone. Delete it to have it written again."
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UserError("no-output", f"cannot write {name}: {error.strerror}") from None
    include = f" Add `include: [{name}]` to .gitlab-ci.yml." * is_included
    if is_included and re.search(rb"(?m)^include:", (root / ".gitlab-ci.yml").read_bytes()):
        include = f" Add {name} to the `include` list in .gitlab-ci.yml: a second `include` would replace it."
    return f"Wrote {name}. It only reports, until you remove `--fail-on never`.{include}"
