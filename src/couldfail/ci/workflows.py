"""The text of a workflow, or of the step for an existing job."""

from collections.abc import Sequence

import yaml

from couldfail.engine.runners.toolchain import CiSetup

VARIABLE = "COULDFAIL_SOURCE"
_HEAD = "# Report-only: no verdict fails the job until `--fail-on never` is removed.\n"
# A pull request's merge commit needs only its parents. A merge queue may add any number of commits.
_DEPTH = "${{ github.event.merge_group && '0' || '2' }}"
_IN_MERGE_REQUESTS = '$CI_PIPELINE_SOURCE == "merge_request_event"'
_IN_BRANCHES = "$CI_COMMIT_BRANCH && $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH"
_GITHUB_FOLDER = "$RUNNER_TEMP/couldfail"
_GITLAB_FOLDER = "${TMPDIR:-/tmp}/ci-couldfail"
_GITLAB_PROJECT = "${TMPDIR:-/tmp}/ci-project"
# The Python of a job that tests the project may be too old for couldfail.
_FIND_PYTHON = (
    "python=python3; python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || python=/usr/bin/python3"
)


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def _dump(value: object) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, width=200).replace("\n'on':", "\non:")


def _commands(folder: str, flags: str = "", python: str = "python3") -> list[str]:
    return [
        f'{python} -m venv "{folder}"',
        f'"{folder}/bin/pip" install --quiet "${{{VARIABLE}:?set it to a git URL or a path}}"',
        f'"{folder}/bin/couldfail" gate --fail-on never{flags}',
    ]


def _github_step(source: str | None, commands: Sequence[str]) -> dict[str, object]:
    return {
        "name": "couldfail",
        "if": "github.event.pull_request || github.event.merge_group",
        "env": {VARIABLE: source or f"${{{{ vars.{VARIABLE} }}}}", "COULDFAIL_TOKEN": "${{ github.token }}"},
        "run": "\n".join(commands) + "\n",
    }


def github(toolchains: Sequence[CiSetup], source: str | None) -> str:
    install = [command for toolchain in toolchains for command in toolchain.commands]
    steps = [
        {"uses": "actions/checkout@v4", "with": {"fetch-depth": _DEPTH, "persist-credentials": False}},
        {"uses": "actions/setup-python@v5", "with": {"python-version": "3.13"}},
        *(toolchain.github_step for toolchain in toolchains if toolchain.github_step),
        *([{"name": "Install the project", "run": "\n".join(install) + "\n"}] if install else []),
        _github_step(source, _commands(_GITHUB_FOLDER)),
    ]
    workflow = {
        "name": "couldfail",
        "on": {
            "pull_request": {},
            "pull_request_review": {"types": ["submitted", "dismissed"]},
            "merge_group": {},
        },
        "permissions": {"contents": "read", "pull-requests": "read"},
        "jobs": {"couldfail": {"runs-on": "ubuntu-latest", "timeout-minutes": 30, "steps": steps}},
    }
    return _HEAD + _dump(workflow)


def gitlab(toolchains: Sequence[CiSetup], source: str | None, stage: str, in_merge_requests: bool) -> str:
    first = next((each for each in toolchains if not each.has_python), toolchains[0])
    python = ["apt-get update -q && apt-get install -qy python3-venv python-is-python3"] * (
        not first.has_python
    )
    install = [f'python3 -m venv "{_GITLAB_PROJECT}" && . "{_GITLAB_PROJECT}/bin/activate"'] * (
        toolchains[0].has_python
    )
    install += [command for toolchain in toolchains for command in toolchain.commands]
    job = {
        "stage": stage,
        "image": first.image,
        "rules": [{"if": _IN_MERGE_REQUESTS if in_merge_requests else _IN_BRANCHES}],
        "variables": {"GIT_DEPTH": "0", **({VARIABLE: source} if source else {})},
        "script": [
            *python,
            *install,
            *_commands(_GITLAB_FOLDER, " --output junit=couldfail.xml --output html=couldfail.html"),
        ],
        "artifacts": {"when": "always", "paths": ["couldfail.html"], "reports": {"junit": "couldfail.xml"}},
    }
    return _HEAD + _dump({"couldfail": job})


def step(service: str, source: str | None) -> str:
    folder = _GITHUB_FOLDER if service == "github" else _GITLAB_FOLDER
    commands = [_FIND_PYTHON, *_commands(folder, python='"$python"')]
    if service == "github":
        return _HEAD + _dump([_github_step(source, commands)])
    variables = {"GIT_DEPTH": "0", **({VARIABLE: source} if source else {})}
    return _HEAD + _dump({"variables": variables, "script": commands})
