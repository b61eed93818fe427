"""What `init` learns of a repository: how it is installed, where its tests run, and what its oracle is."""

import contextlib
import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

import yaml

from couldfail.change.roles import Role, role_of
from couldfail.ci import gitlab
from couldfail.core import config, screening
from couldfail.core.config import Config
from couldfail.core.ecosystems import Ecosystem
from couldfail.engine.done import held_out, owners, reading, sources, tickets
from couldfail.engine.done.criteria import CriterionCheck
from couldfail.engine.runners import registry
from couldfail.engine.runners.toolchain import CiSetup
from couldfail.system import quick_git

GITLAB = ".gitlab-ci.yml"
_LOCK = re.compile(r"[.-]lock(\.json|\.yaml)?$")
_TEST_COMMANDS = (r"\bmake( run)? test\b", *(each.test_command_pattern for each in registry.NATIVE))
# tox and nox run much besides tests.
_CHORE = r"\b[tn]ox\b.* (-e|-s|--session)[ =]?(flake8|lint|style|ruff|black|format|fmt|mypy|typ|doc|pre-commit|build|packag)"
_TESTS = re.compile(rf"(?m)^(?!.*(\binstall\b|{_CHORE})).*({'|'.join(_TEST_COMMANDS)})")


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
        """How CI sets up each toolchain that the repository uses, at its top and in folders such as `frontend/`."""
        for toolchain in registry.NATIVE:
            setups = [toolchain.ci_setup(self.root, self.paths)]
            for folder in self._apart(toolchain.ecosystem):
                inside = [
                    path.removeprefix(f"{folder}/") for path in self.paths if path.startswith(f"{folder}/")
                ]
                if (setup := toolchain.ci_setup(self.root / folder, inside)) and setup.commands:
                    command = f"(cd {shlex.quote(folder)} && {' && '.join(setup.commands)})"
                    setups.append(setup._replace(commands=[command]))
            if found := list(filter(None, setups)):
                yield found[0]._replace(commands=[command for setup in found for command in setup.commands])

    def _apart(self, ecosystem: Ecosystem) -> list[str]:
        """The folders with tests that an install at the top leaves out: in no other package, or locked apart."""
        names = {*ecosystem.manifests}
        homes = {str(Path(path).parent) for path in self.paths if Path(path).name in names}
        locked = {str(Path(path).parent) for path in self.paths if _LOCK.search(path)}
        tests = (
            p
            for p in self.paths
            if p.endswith(ecosystem.suffixes) and role_of(p, [], (), Config()) is Role.TEST
        )
        apart = set()
        for test in tests:
            above = [str(folder) for folder in Path(test).parents if str(folder) in homes]
            apart.add(next((folder for folder in above if folder in locked), above[-1] if above else "."))
        return sorted(f for f in apart - {"."} if not role_of(f"{f}/_", [], (), Config()).is_oracle)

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

    def workflow_name(self, path: str) -> str:
        return str(self._pipeline(path).get("name") or path)

    def _read(self, path: str) -> bytes | None:
        return (self.root / path).read_bytes() if (self.root / path).is_file() else None

    @cached_property
    def _config(self) -> Config:
        return config.load(self._read, "in the work tree")

    @cached_property
    def _checks(self) -> list[CriterionCheck]:
        """Those of every criterion, whichever ticket it is for."""
        files = [self._config.done or sources.DEFAULT, *filter(tickets.of, self.paths)]
        return [
            each.check for path in files for each in reading.read(path, self._read(path) or b"")[0].criteria
        ]

    def needs_browser(self) -> bool:
        return any(check.kind in ("browser", "pixels") for check in self._checks)

    def held_out_folders(self) -> list[str]:
        """The last name of each that lies outside the repository."""
        named = filter(None, [self._config.held_out, *(check.held_out for check in self._checks)])
        folders = (held_out.folder(self.root, name) for name in named)
        return sorted({folder.name for folder in folders if not folder.is_relative_to(self.root)})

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
            "/.couldfail/",
            *(f"/{place}" for place in owners.PLACES if self._has(place)),
        }
        for path in judging:
            folder = next((f for f in reversed(Path(path).parents[:-1]) if str(f) not in mixed), None)
            name = re.sub(r"^.+(?=[._](?:test|spec)\.\w+$)|(?<=^test_).+(?=\.py$)", "*", Path(path).name)
            patterns.add(f"/{folder}/" if folder else name if "*" in name else f"/{path}")
        return sorted(pattern.replace(" ", "\\ ") for pattern in patterns)


def own_source() -> str | None:
    """The git URL that this couldfail came from, at its commit. For a clone on disk, that is its origin's."""
    with contextlib.suppress(metadata.PackageNotFoundError, KeyError, ValueError):
        origin = json.loads(metadata.distribution("couldfail").read_text("direct_url.json") or "{}")
        url, commit = origin["url"], origin.get("vcs_info", {}).get("commit_id")
        if url.startswith("file:") and Path(clone := url2pathname(urlparse(url).path), ".git").exists():
            url = _git_says(clone, "remote", "get-url", "origin")
            commit = _git_says(clone, "merge-base", commit or "HEAD", "origin/HEAD")
        if commit and re.fullmatch(r"https://[^@]*", url):
            return f"git+{url}@{commit}"
    return None


def _git_says(root: str, *args: str) -> str:
    return os.fsdecode(quick_git.ask(root, *args) or b"").strip()
