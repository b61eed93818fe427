"""`couldfail init`."""

import re
from pathlib import Path

import click

from couldfail.ci import survey, workflows
from couldfail.core.errors import UserError
from couldfail.core.redaction import safe
from couldfail.system import quick_git, repo_paths


def _service(root: Path) -> str:
    remote = quick_git.ask(str(root), "config", "--get", "remote.origin.url") or b""
    is_gitlab = (root / ".gitlab-ci.yml").exists() or b"gitlab" in remote
    return "gitlab" if is_gitlab and not (root / ".github/workflows").exists() else "github"


def _write(root: Path, service: str, text: str) -> str:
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


@click.command("init")
@click.option(
    "--ci", "service", type=click.Choice(["github", "gitlab"]), help="The CI service. Default: detected."
)
@click.option(
    "--from",
    "source",
    metavar="URL|PATH",
    help="Where CI installs couldfail from, as pip takes it. Default: the git URL that this one came from.",
)
@click.option("--new-job", is_flag=True, help="Write a job of its own, even if one runs the tests.")
def command(service: str | None, source: str | None, new_job: bool) -> int:
    """Set up the pull-request gate, in report-only mode. It overwrites nothing."""
    if source and not re.match(r"git\+\w+://|\.{0,2}/|\.$", source):
        raise click.UsageError(
            "--from takes a git URL that starts with git+, or a path that starts with ./ or /"
        )
    if source and re.match(r"git\+https?://[^/]*@", source):
        raise click.UsageError(
            f"--from holds a login, which would be committed; leave it out, and set the CI variable {workflows.VARIABLE}"
        )
    root = Path(repo_paths.here().root)
    project, service, source = survey.Survey(root), service or _service(root), source or survey.own_source()
    if not new_job and (job := project.test_job(service)):
        how = (
            "Add this to the end of its steps"
            if service == "github"
            else "Add these to the end of its own variables and script"
        )
        parts = [
            f"The job {job[1]!r} in {job[0]} runs the tests, so it has the services and secrets that they need.\n"
            f"{how}, or pass --new-job for a job of its own:",
            workflows.step(service, source).rstrip(),
        ]
        if service == "github":
            parts.append(
                "For a code owner's approval to count, that job needs the permission `pull-requests: read`."
            )
    else:
        toolchains = list(project.toolchains())
        text = (
            workflows.github(toolchains, source)
            if service == "github"
            else workflows.gitlab(
                toolchains, source, project.gitlab_stage(), project.has_merge_request_pipelines()
            )
        )
        parts = [_write(root, service, text)]
    if source and source.startswith(("/", "../", "git+file:")):
        parts.append(
            f"CI's machines must have {source} too. If they do not, pass a git URL that they can reach."
        )
    if not source:
        parts.append(
            f"Set the CI variable {workflows.VARIABLE} to couldfail's git URL, as git+https://...@COMMIT."
        )
    guarded = ["/.github/"] if service == "github" else ["/.gitlab-ci.yml", "/.gitlab/"]
    parts.append("Have a person own what judges the code. In CODEOWNERS, with a real name for @owner:")
    parts.append("\n".join(f"{pattern} @owner" for pattern in dict.fromkeys([*project.oracle(), *guarded])))
    click.echo(safe("\n\n".join(parts)))
    return 0
