"""Sets up the pull-request gate in a project's CI."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from couldfail.ci import survey, workflows
from couldfail.ci.workflows import HELD_OUT_SECRET, VARIABLE, Enforce, Gate
from couldfail.core.errors import BadOption, UserError
from couldfail.system import quick_git, repo_paths

_WORKFLOW = ".github/workflows/couldfail.yml"


def set_up_gate(
    service: str | None,
    source: str | None,
    enforce: Enforce | None = None,
    *,
    new_job: bool,
    comment: bool = False,
) -> list[str]:
    """Write a job, or work out steps for the job that runs the tests. Returns paragraphs for the user.

    `source` is where CI installs couldfail from.
    """
    if source:
        _require_usable(source)
    project = survey.Survey(Path(repo_paths.here().root))
    service, held_out = service or _detect_service(project.root), project.held_out_folders()
    if comment and service != "github":
        raise BadOption(
            "--comment is for GitHub: on GitLab, a token that can write would meet the change's code"
        )
    gate = Gate(source or survey.own_source(), enforce, project.needs_browser(), bool(held_out))
    if not new_job and (job := project.test_job(service)):
        paragraphs = list(_steps_for_job(project, service, gate, *job, comment=comment))
    elif service == "github":
        paragraphs = list(_write_workflows(project, gate, comment=comment))
    else:
        paragraphs = [_write_gitlab_job(project, gate)]
    guarded = ["/.github/"] if service == "github" else ["/.gitlab-ci.yml", "/.gitlab/"]
    return [
        *paragraphs,
        *_what_is_left(service, gate, held_out),
        "Have a person own what judges the code, or a pull request can edit its own gate. Require a code owner's "
        "review in the branch's rules, and put this in CODEOWNERS, with a real name for @owner:",
        "\n".join(f"{pattern} @owner" for pattern in dict.fromkeys([*project.oracle(), *guarded])),
    ]


def _what_is_left(service: str, gate: Gate, held_out: list[str]) -> Iterator[str]:
    if not gate.source:
        forks = (
            " A fork's pull request gets no variables: pass --from, which writes the URL into the workflow."
        )
        advice = f"This couldfail came from no https URL. Set the CI variable {VARIABLE} to couldfail's git URL, as git+https://...@COMMIT."
        yield advice + forks * (service == "github")
    elif gate.source.startswith(("/", "../", "git+file:")):
        yield f"CI's machines must have {gate.source} too. If they do not, pass a git URL that they can reach."
    if held_out:
        yield (
            f"Put the held-out tests in a private repository, in the folders {', '.join(held_out)}. "
            f"Set the secret {HELD_OUT_SECRET} to its URL, with a token that can read only that."
        )


def _require_usable(source: str) -> None:
    if not re.match(r"git\+\w+://|\.{0,2}/|\.$", source):
        raise BadOption("--from takes a git URL that starts with git+, or a path that starts with ./ or /")
    if re.match(r"git\+https?://[^/]*@", source):
        raise BadOption(
            f"--from holds a login, which would be committed; leave it out, and set the CI variable {VARIABLE}"
        )


def _steps_for_job(
    project: survey.Survey, service: str, gate: Gate, file: str, job: str, *, comment: bool
) -> Iterator[str]:
    how = "its steps" if service == "github" else "its own variables and script"
    yield (
        f"The job {job!r} in {file} runs the tests, so it has the services and secrets that they need.\n"
        f"Add these to the end of {how}, or pass --new-job for a job of its own:"
    )
    yield workflows.steps(service, gate).rstrip()
    if service != "github":
        return
    yield (
        "That job needs the permission `pull-requests: read`, and none that can write. Give its checkout "
        "`fetch-depth: 0`, and for a merge queue give its workflow the event `merge_group`. "
        f"To block a merge, require that job's status check, {job!r}."
    )
    if comment:
        yield from _write_follow_up(project.root, gate, project.workflow_name(file), file)
    else:
        yield "Run this again with --comment for a comment on each pull request, and to have an approval rerun the job."


def _write_workflows(project: survey.Survey, gate: Gate, *, comment: bool) -> Iterator[str]:
    is_new = not (project.root / _WORKFLOW).exists()
    yield _write_gate(project.root, _WORKFLOW, workflows.github(list(project.toolchains()), gate), gate)
    if is_new or comment:
        yield from _write_follow_up(project.root, gate, workflows.NAME, _WORKFLOW)
    if is_new:
        yield (
            "Its install step is worked out from the project's files, so see it pass on a pull request first. "
            f"Then, to block a merge, require the status check `{workflows.NAME}` in the branch's rules."
        )


def _write_follow_up(root: Path, gate: Gate, name: str, file: str) -> Iterator[str]:
    texts = {
        ".github/workflows/couldfail-comment.yml": workflows.github_comment(
            gate.source, name, posixpath.basename(file)
        ),
        ".github/workflows/couldfail-review.yml": workflows.github_review(),
    }
    if written := [path for path, text in texts.items() if _write(root, path, text)]:
        yield (
            f"Wrote {' and '.join(written)}. Once on the default branch, they keep one comment on each "
            "pull request, and run the gate again after an owner approves."
        )


def _detect_service(root: Path) -> str:
    remote = quick_git.ask(str(root), "config", "--get", "remote.origin.url") or b""
    is_gitlab = (root / survey.GITLAB).exists() or b"gitlab" in remote
    return "gitlab" if is_gitlab and not (root / ".github/workflows").exists() else "github"


def _write_gitlab_job(project: survey.Survey, gate: Gate) -> str:
    top = project.root / survey.GITLAB
    text = workflows.gitlab(
        list(project.toolchains()), gate, project.gitlab_stage(), project.has_merge_request_pipelines()
    )
    if not top.exists() or re.search(rb"(?m)^couldfail:", top.read_bytes()):
        return _write_gate(project.root, survey.GITLAB, text, gate)
    name = ".gitlab/couldfail.yml"
    include = f" Add `include: [{name}]` to .gitlab-ci.yml."
    if re.search(rb"(?m)^include:", top.read_bytes()):
        include = f" Add {name} to the `include` list in .gitlab-ci.yml: a second `include` would replace it."
    return _write_gate(project.root, name, text, gate) + include * (name.encode() not in top.read_bytes())


def _write_gate(root: Path, name: str, text: str, gate: Gate) -> str:
    """Write the gate's job to a new file, and return what to tell the user."""
    if _write(root, name, text):
        return f"Wrote {name}." + " It only reports, until you remove `--fail-on never`." * (not gate.enforce)
    needs = {
        "[browser]": "the browser",
        "--stage merge": "`--stage merge`",
        "--held-out-from": "the held-out tests",
    }
    lacks = [
        what
        for mark, what in needs.items()
        if mark in text and mark.encode() not in (root / name).read_bytes()
    ]
    lacking = f" It lacks {' and '.join(lacks)}, which criteria can need." if lacks else ""
    return f"{name} exists, and was left alone.{lacking} Delete the job to have it written again."


def _write(root: Path, name: str, text: str) -> bool:
    """False if the file exists."""
    if (file := root / name).exists():
        return False
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UserError("no-output", f"cannot write {name}: {error.strerror}") from None
    return True
