"""The text of the workflows, or of the steps for an existing job."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import yaml

from couldfail.ci.follow_up import ARTIFACT, REPORT
from couldfail.ci.github import ACCEPT
from couldfail.core.own_files import WORKFLOW_MARK
from couldfail.engine.runners.toolchain import CiSetup

Enforce = Literal["all", "agents"]
Step = dict[str, object]

NAME = "couldfail"
VARIABLE, HELD_OUT_SECRET = "COULDFAIL_SOURCE", "COULDFAIL_HELD_OUT_URL"
_REVIEW = "couldfail review"
_IN_MERGE_REQUESTS = '$CI_PIPELINE_SOURCE == "merge_request_event"'
_IN_BRANCHES = "$CI_COMMIT_BRANCH && $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH"
_IS_A_REQUEST = "github.event.pull_request || github.event.merge_group"
_GITHUB_FOLDER = "$RUNNER_TEMP/couldfail"
_GITLAB_FOLDER = "${TMPDIR:-/tmp}/ci-couldfail"
_GITLAB_PROJECT = "${TMPDIR:-/tmp}/ci-project"
# The Python of a job that tests the project may be too old for couldfail.
_FIND_PYTHON = (
    "python=python3; python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || python=/usr/bin/python3"
)


@dataclass(frozen=True)
class Gate:
    """What the gate's job must provide."""

    source: str | None  # where couldfail is installed from
    enforce: Enforce | None = None  # None: it only reports
    needs_browser: bool = False
    needs_held_out: bool = False


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)

    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_str)


def _file(value: object, *comment: str) -> str:
    return _dump(value, WORKFLOW_MARK, *comment)


def _dump(value: object, *comment: str) -> str:
    text = yaml.dump(value, Dumper=_Dumper, sort_keys=False, width=200).replace("\n'on':", "\non:")
    return "".join(f"# {line}\n" for line in comment) + text


def _head(gate: Gate) -> list[str]:
    return {
        None: ["Report-only: no verdict fails the job until `--fail-on never` is removed."],
        "agents": [
            "A verdict fails the job only for an agent's pull request, until `--enforce agents` is removed."
        ],
        "all": [],
    }[gate.enforce]


def _install(source: str | None, folder: str, *, with_browser: bool = False) -> list[str]:
    wanted = f"${{{VARIABLE}:?set it to a git URL or a path}}"
    if with_browser:
        wanted = f"{wanted}[browser]" if source and source[0] in "./" else f"couldfail[browser] @ {wanted}"
    return [_FIND_PYTHON, f'"$python" -m venv "{folder}"', f'"{folder}/bin/pip" install --quiet "{wanted}"']


def _gate(gate: Gate, folder: str, outputs: Sequence[str]) -> list[str]:
    """The merge stage is always on: without a merge queue, a pull request's run is the last before the merge."""
    flags = [
        *{None: ["--fail-on never"], "agents": ["--enforce agents"], "all": []}[gate.enforce],
        "--stage merge",
        *[f'--held-out-from "{folder}-held-out"'] * gate.needs_held_out,
        *(f"--output {output}" for output in outputs),
    ]
    return [
        *_install(gate.source, folder, with_browser=gate.needs_browser),
        f'"{folder}/bin/couldfail" gate {" ".join(flags)}',
    ]


def _fetch_held_out(folder: str) -> list[str]:
    """The clone's `.git` holds the secret address, and goes before any of the change's code runs."""
    clone = f'git clone --quiet --depth 1 "${HELD_OUT_SECRET}" "{folder}-held-out"'
    return [f'if [ -n "${{{HELD_OUT_SECRET}:-}}" ]; then {clone}; fi', f'rm -rf "{folder}-held-out/.git"']


def _script(commands: Sequence[str]) -> str:
    return "\n".join(commands) + "\n"


def _github_env(source: str | None) -> dict[str, str]:
    return {VARIABLE: source or f"${{{{ vars.{VARIABLE} }}}}", "COULDFAIL_TOKEN": "${{ github.token }}"}


def _github_held_out(gate: Gate) -> list[Step]:
    env = {HELD_OUT_SECRET: f"${{{{ secrets.{HELD_OUT_SECRET} }}}}"}
    step: Step = {
        "name": "Fetch the held-out tests",
        "env": env,
        "run": _script(_fetch_held_out(_GITHUB_FOLDER)),
    }
    return [step] * gate.needs_held_out


def _github_steps(gate: Gate) -> list[Step]:
    names = {"json": REPORT, "html": "couldfail.html"}
    outputs = [f'{form}="$RUNNER_TEMP/{name}"' for form, name in names.items()]
    kept = _script([f"${{{{ runner.temp }}}}/{name}" for name in names.values()])
    return [
        {
            "name": NAME,
            "if": _IS_A_REQUEST,
            "env": _github_env(gate.source),
            "run": _script(_gate(gate, _GITHUB_FOLDER, outputs)),
        },
        {
            "name": "Keep couldfail's report",
            "if": f"always() && ({_IS_A_REQUEST})",
            "uses": "actions/upload-artifact@v4",
            "with": {"name": ARTIFACT, "path": kept, "overwrite": True, "if-no-files-found": "ignore"},
        },
    ]


def github(toolchains: Sequence[CiSetup], gate: Gate) -> str:
    install = [command for toolchain in toolchains for command in toolchain.commands]
    steps = [
        *_github_held_out(gate),
        {"uses": "actions/checkout@v4", "with": {"fetch-depth": 0, "persist-credentials": False}},
        *(toolchain.github_step for toolchain in toolchains if toolchain.github_step),
        *([{"name": "Install the project", "run": _script(install)}] if install else []),
        *_github_steps(gate),
    ]
    # An edit to the title or the text may name a ticket, and a label may mark an agent.
    kinds = ["opened", "synchronize", "reopened", "edited", *["labeled"] * (gate.enforce == "agents")]
    workflow = {
        "name": NAME,
        "on": {"pull_request": {"types": kinds}, "merge_group": {}},
        "permissions": {"contents": "read", "pull-requests": "read"},
        "concurrency": {"group": "couldfail-${{ github.ref }}", "cancel-in-progress": True},
        "jobs": {NAME: {"runs-on": "ubuntu-latest", "timeout-minutes": 30, "steps": steps}},
    }
    browser = ["Criteria in a browser use the Chromium that GitHub's runners have."] * gate.needs_browser
    return _file(workflow, *_head(gate), *browser)


def github_review() -> str:
    job = {
        "if": "github.event.review.state != 'commented'",
        "runs-on": "ubuntu-latest",
        "steps": [{"run": "exit 0"}],
    }
    workflow = {
        "name": _REVIEW,
        "on": {"pull_request_review": {"types": ["submitted", "dismissed"]}},
        "permissions": {},
        "jobs": {"reviewed": job},
    }
    return _file(
        workflow,
        "A review of a fork's pull request gets no token that can run the gate again.",
        "So this does nothing but end, which starts couldfail-comment.yml.",
    )


def github_comment(source: str | None, name: str, file: str) -> str:
    """`name` and `file` are those of the gate's workflow."""
    is_in_the_repository = not source or source.startswith(".")
    command = f'"{_GITHUB_FOLDER}/bin/couldfail" comment --workflow "$GATE"'
    steps = [
        *[{"uses": "actions/checkout@v4", "with": {"persist-credentials": False}}] * is_in_the_repository,
        {
            "env": _github_env(source) | {"GATE": file},
            "run": _script([*_install(source, _GITHUB_FOLDER), command]),
        },
    ]
    causes = [
        "github.event.workflow_run.event == 'pull_request'",
        "(github.event.workflow_run.event == 'pull_request_review' && github.event.workflow_run.conclusion == 'success')",
        f"(github.event.issue.pull_request && contains(github.event.comment.body, '{ACCEPT}'))",
    ]
    workflow = {
        "name": "couldfail comment",
        "on": {
            "workflow_run": {
                "workflows": [re.sub(r"([*?+\[\]!])", r"\\\1", name), _REVIEW],
                "types": ["completed"],
            },
            "issue_comment": {"types": ["created"]},
        },
        "permissions": {"actions": "write", "contents": "read", "pull-requests": "write"},
        "jobs": {
            "comment": {
                "if": " || ".join(causes),
                "runs-on": "ubuntu-latest",
                "timeout-minutes": 45,
                "steps": steps,
            }
        },
    }
    return _file(
        workflow,
        "Keeps one comment on each pull request, and runs the gate again once an owner has approved or accepted.",
        "Its token can write, so it must never check out or run a pull request's code.",
    )


def _gitlab_variables(gate: Gate) -> dict[str, str]:
    return {"GIT_DEPTH": "0", **({VARIABLE: gate.source} if gate.source else {})}


def _gitlab_needs(gate: Gate) -> list[str]:
    return [
        *[*_fetch_held_out(_GITLAB_FOLDER), f"unset {HELD_OUT_SECRET}"] * gate.needs_held_out,
        *["command -v chromium || (apt-get update -q && apt-get install -qy chromium)"] * gate.needs_browser,
    ]


def gitlab(toolchains: Sequence[CiSetup], gate: Gate, stage: str, in_merge_requests: bool) -> str:
    first = next((each for each in toolchains if not each.has_python), toolchains[0])
    is_too_old = re.fullmatch(r"python:3\.(\d|10)", first.image)
    packages = "python3-venv" + " python-is-python3" * (not first.has_python)
    python = [f"apt-get update -q && apt-get install -qy {packages}"] * (
        not first.has_python or bool(is_too_old)
    )
    install = [f'python3 -m venv "{_GITLAB_PROJECT}" && . "{_GITLAB_PROJECT}/bin/activate"'] * (
        toolchains[0].has_python
    )
    install += [command for toolchain in toolchains for command in toolchain.commands]
    job = {
        "stage": stage,
        "image": first.image,
        "rules": [{"if": _IN_MERGE_REQUESTS if in_merge_requests else _IN_BRANCHES}],
        "variables": _gitlab_variables(gate),
        "script": [
            *_gitlab_needs(gate),
            *python,
            *install,
            *_gate(gate, _GITLAB_FOLDER, ["junit=couldfail.xml", "html=couldfail.html"]),
        ],
        "artifacts": {"when": "always", "paths": ["couldfail.html"], "reports": {"junit": "couldfail.xml"}},
    }
    return _file({NAME: job}, *_head(gate))


def steps(service: str, gate: Gate) -> str:
    if service == "github":
        return _dump([*_github_held_out(gate), *_github_steps(gate)], *_head(gate))
    script = [*_gitlab_needs(gate), *_gate(gate, _GITLAB_FOLDER, ())]
    return _dump({"variables": _gitlab_variables(gate), "script": script}, *_head(gate))
