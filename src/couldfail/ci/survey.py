"""What `init` learns of a repository: how it is installed, where its tests run, and what its oracle is."""

import contextlib
import json
import re
import shlex
import tomllib
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import yaml

from couldfail.change.roles import role_of
from couldfail.config import Config
from couldfail.record import git

_TESTS = re.compile(
    r"(?m)^(?!.*\binstall\b).*(\b(pytest|tox|nox|jest|vitest|mocha|unittest)\b"
    r"|\b(npm|pnpm|yarn|go|cargo|make|manage\.py)( run)? test\b|node --test)"
)


class Toolchain(NamedTuple):
    name: str
    commands: list[str]  # install the project


class Survey:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.paths = git.fields(str(root), "ls-files", "-z", "--cached", "--others", "--exclude-standard")

    def _has(self, name: str) -> bool:
        return name in self.paths

    def _python(self) -> list[str]:
        if self._has("uv.lock"):
            return ["python -m pip install uv", "uv sync --all-extras"]
        if self._has("poetry.lock"):
            return ["python -m pip install poetry", "poetry install"]
        words = [
            f"-r {shlex.quote(p)}" for p in self.paths if re.fullmatch(r"([\w-]*requirements[\w-]*)\.txt", p)
        ]
        table = {}
        with contextlib.suppress(OSError, ValueError):
            table = tomllib.loads((self.root / "pyproject.toml").read_text(encoding="utf-8-sig"))
        names = ("test", "tests", "testing", "dev")
        extras = [name for name in names if name in table.get("project", {}).get("optional-dependencies", ())]
        if "project" in table or self._has("setup.py"):
            words.append(f"-e '.[{extras[0]}]'" if extras else "-e .")
        words += [f"--group {name}" for name in names if name in table.get("dependency-groups", ())][:1]
        return [
            "python -m pip install --upgrade pip",
            f"python -m pip install {' '.join([*words, 'pytest'])}",
        ]

    def toolchains(self) -> Iterator[Toolchain]:
        is_other = any(map(self._has, ("package.json", "go.mod", "Cargo.toml")))
        if any(map(self._has, ("pyproject.toml", "setup.py", "requirements.txt"))) or not is_other:
            yield Toolchain("python", self._python())
        if self._has("package.json"):
            locks = {
                "pnpm-lock.yaml": ["corepack enable", "pnpm install --frozen-lockfile"],
                "yarn.lock": ["corepack enable", "yarn install"],
                "package-lock.json": ["npm ci"],
            }
            yield Toolchain("node", next((locks[name] for name in locks if self._has(name)), ["npm install"]))
        for manifest, name in (("go.mod", "go"), ("Cargo.toml", "rust")):
            if self._has(manifest):
                yield Toolchain(name, [])

    def test_job(self, service: str) -> tuple[str, str] | None:
        """Its file and its name."""
        pattern = r"\.github/workflows/[^/]+\.ya?ml" if service == "github" else r"\.gitlab-ci\.yml"
        for path in (path for path in self.paths if re.fullmatch(pattern, path)):
            with contextlib.suppress(OSError, yaml.YAMLError, AttributeError, TypeError, RecursionError):
                document = yaml.load(
                    (self.root / path).read_bytes(), yaml.BaseLoader
                )  # GitLab has tags of its own
                for name, job in (document.get("jobs", {}) if service == "github" else document).items():
                    steps = job.get("steps") or job.get("script") or [] if isinstance(job, dict) else []
                    texts = (
                        s.get("run") if isinstance(s, dict) else s
                        for s in ([steps] if isinstance(steps, str) else steps)
                    )
                    if any(isinstance(text, str) and _TESTS.search(text) for text in texts):
                        return path, name
        return None

    def oracle(self) -> list[str]:
        """CODEOWNERS patterns: a folder that holds only the oracle, or else a pattern for the file's name."""
        judging = {path for path in self.paths if role_of(path, [], (), Config()).is_oracle}
        mixed = {str(folder) for path in set(self.paths) - judging for folder in Path(path).parents}
        patterns = {"/couldfail.toml", "/done.toml"}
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
