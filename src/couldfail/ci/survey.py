"""What `init` learns of a repository: how it is installed, where its tests run, and what its oracle is."""

import contextlib
import json
import re
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml

from couldfail.change.roles import role_of
from couldfail.ci import gitlab
from couldfail.core import screening
from couldfail.core.config import Config
from couldfail.engine.done import owners
from couldfail.engine.runners import registry
from couldfail.engine.runners.toolchain import CiSetup
from couldfail.system import quick_git

GITLAB = ".gitlab-ci.yml"
_TEST_COMMANDS = (r"\bmake( run)? test\b", *(each.test_command_pattern for each in registry.NATIVE))
_TESTS = re.compile(rf"(?m)^(?!.*\binstall\b).*({'|'.join(_TEST_COMMANDS)})")


def _listed(value: Any) -> Iterable[Any]:
    """A YAML value as a list, where one text may stand for a list of one."""
    return [value] if isinstance(value, str) else value


class Survey:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.paths = quick_git.fields(
            str(root), "ls-files", "-z", "--cached", "--others", "--exclude-standard"
        )

    def _has(self, name: str) -> bool:
        return name in self.paths

    def toolchains(self) -> Iterator[CiSetup]:
        """How CI sets up each toolchain that the repository uses."""
        return filter(None, (each.ci_setup(self.root, self.paths) for each in registry.NATIVE))

    def _pipeline(self, path: str) -> dict[str, Any]:
        try:
            screening.settings(path, data := (self.root / path).read_bytes())
            document = yaml.load(data, yaml.BaseLoader)  # GitLab has tags of its own
        except (OSError, ValueError, yaml.YAMLError, RecursionError):
            return {}
        return document if isinstance(document, dict) else {}

    def _jobs(self, service: str) -> Iterator[tuple[str, str, Any]]:
        """The jobs that could gate a pull request: no hidden template, and none that a pull request does not start."""
        if service == "gitlab":
            jobs = self._pipeline(GITLAB).items()
            yield from ((GITLAB, name, job) for name, job in jobs if not name.startswith("."))
            return
        for path in self.paths:
            workflow = self._pipeline(path) if re.fullmatch(r"\.github/workflows/[^/]+\.ya?ml", path) else {}
            events = workflow.get("on", ())
            is_started = {"pull_request", "workflow_call"}.intersection(map(str, _listed(events)))
            if is_started and isinstance(workflow.get("jobs"), dict):
                yield from ((path, name, job) for name, job in workflow["jobs"].items())

    def test_job(self, service: str) -> tuple[str, str] | None:
        """The file and the name of the job that runs the tests."""
        for path, name, job in self._jobs(service):
            steps = _listed(job.get("steps") or job.get("script") or ()) if isinstance(job, dict) else ()
            texts = (step.get("run") if isinstance(step, dict) else step for step in steps)
            if any(isinstance(text, str) and _TESTS.search(text) for text in texts):
                return path, name
        return None

    def gitlab_stage(self) -> str:
        """A stage for our job. GitLab refuses one that the pipeline does not declare."""
        stages = [str(stage) for stage in _listed(self._pipeline(GITLAB).get("stages", ()))]
        return "test" if "test" in stages else next((s for s in stages if not s.startswith(".")), "test")

    def has_merge_request_pipelines(self) -> bool:
        return gitlab.has_merge_request_pipelines(
            self._pipeline(GITLAB), lambda path: self._pipeline(path) if self._has(path) else {}
        )

    def oracle(self) -> list[str]:
        """CODEOWNERS patterns: a folder that holds only the oracle, or else a pattern for the file's name."""
        judging = {path for path in self.paths if role_of(path, [], (), Config()).is_oracle}
        mixed = {str(folder) for path in set(self.paths) - judging for folder in Path(path).parents}
        patterns = {
            "/couldfail.toml",
            "/done.toml",
            *(f"/{place}" for place in owners.PLACES if self._has(place)),
        }
        for path in judging:
            folder = next((f for f in reversed(Path(path).parents[:-1]) if str(f) not in mixed), None)
            name = re.sub(r"^.+(?=[._](?:test|spec)\.\w+$)|(?<=^test_).+(?=\.py$)", "*", Path(path).name)
            patterns.add(f"/{folder}/" if folder else name if "*" in name else f"/{path}")
        return sorted(pattern.replace(" ", "\\ ") for pattern in patterns)


def own_source() -> str | None:
    """The git URL that this couldfail was installed from, at its commit."""
    with contextlib.suppress(metadata.PackageNotFoundError, KeyError, ValueError):
        origin = json.loads(metadata.distribution("couldfail").read_text("direct_url.json") or "{}")
        if re.match(r"https://[^@]*$", origin["url"]):
            return f"git+{origin['url']}@{origin['vcs_info']['commit_id']}"
    return None
