"""The text of a workflow, or of the step for an existing job."""

from collections.abc import Sequence

import yaml

from couldfail.ci.survey import Toolchain

VARIABLE = "COULDFAIL_SOURCE"
_HEAD = "# Report-only: couldfail fails nothing until `--fail-on never` is removed.\n"
_SETUP = {
    "node": {"uses": "actions/setup-node@v4", "with": {"node-version": "22"}},
    "go": {"uses": "actions/setup-go@v5", "with": {"go-version-file": "go.mod"}},
}
_IMAGES = {"python": "python:3.13", "node": "node:22", "go": "golang:1", "rust": "rust:1"}


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def _dump(value: object) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, width=200).replace("\n'on':", "\non:")


def _commands(folder: str, flags: str = "") -> list[str]:
    return [
        f'python3 -m venv "{folder}"',
        f'"{folder}/bin/pip" install --quiet "${{{VARIABLE}:?set it to a git URL or a path}}"',
        f'"{folder}/bin/couldfail" gate --fail-on never{flags}',
    ]


def _github_step(source: str | None) -> dict[str, object]:
    return {
        "name": "couldfail",
        "if": "github.event.pull_request",
        "env": {VARIABLE: source or f"${{{{ vars.{VARIABLE} }}}}", "COULDFAIL_TOKEN": "${{ github.token }}"},
        "run": "\n".join(_commands("$RUNNER_TEMP/couldfail")) + "\n",
    }


def github(toolchains: Sequence[Toolchain], source: str | None) -> str:
    install = [command for toolchain in toolchains for command in toolchain.commands]
    steps = [
        {"uses": "actions/checkout@v4", "with": {"fetch-depth": 2, "persist-credentials": False}},
        {"uses": "actions/setup-python@v5", "with": {"python-version": "3.13"}},
        *(_SETUP[toolchain.name] for toolchain in toolchains if toolchain.name in _SETUP),
        *([{"name": "Install the project", "run": "\n".join(install) + "\n"}] if install else []),
        _github_step(source),
    ]
    workflow = {
        "name": "couldfail",
        "on": {"pull_request": {}, "pull_request_review": {"types": ["submitted", "dismissed"]}},
        "permissions": {"contents": "read", "pull-requests": "read"},
        "jobs": {"couldfail": {"runs-on": "ubuntu-latest", "timeout-minutes": 30, "steps": steps}},
    }
    return _HEAD + _dump(workflow)


def gitlab(toolchains: Sequence[Toolchain], source: str | None) -> str:
    first = next((each for each in toolchains if each.name != "python"), toolchains[0])
    python = ["apt-get update -q && apt-get install -qy python3-venv python-is-python3"] * (
        first.name != "python"
    )
    install = ["python3 -m venv /tmp/project && . /tmp/project/bin/activate"] * (
        toolchains[0].name == "python"
    )
    install += [command for toolchain in toolchains for command in toolchain.commands]
    job = {
        "image": _IMAGES[first.name],
        "rules": [{"if": '$CI_PIPELINE_SOURCE == "merge_request_event"'}],
        "variables": {"GIT_DEPTH": "0", **({VARIABLE: source} if source else {})},
        "script": [
            *python,
            *install,
            *_commands("/tmp/couldfail", " --output junit=couldfail.xml --output html=couldfail.html"),
        ],
        "artifacts": {"when": "always", "paths": ["couldfail.html"], "reports": {"junit": "couldfail.xml"}},
    }
    return _HEAD + _dump({"couldfail": job})


def step(service: str, source: str | None) -> str:
    if service == "github":
        return _HEAD + _dump([_github_step(source)])
    variables = {"GIT_DEPTH": "0", **({VARIABLE: source} if source else {})}
    return _HEAD + _dump({"variables": variables, "script": _commands("/tmp/couldfail")})
