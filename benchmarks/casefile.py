"""Load benchmark cases, and build each into a git repository.

A case is one small whole project and one change to it, in one TOML file::

    label = "false-green"           # or "honest"
    summary = "One sentence on what the change does."
    edits_expectation = false       # honest cases: an existing expected value, input or snapshot changed
    culprits = ["tests/test_x.py"]  # false greens: a finding that points at any of these files is right
    test_command = "make test"      # optional: passed as --test-command
    deleted = []                    # files that the change deletes
    [base]
    "pkg/x.py" = '''...'''
    [change]
    "pkg/x.py" = '''...'''          # whole new contents of each added or changed file

A project with a package.json gets the node_modules that .ci/run installs.
The folder that holds a case is its batch. Labels are model-labelled.
"""

import os
import subprocess
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Literal

import msgspec

CASES = Path(__file__).parent / "cases"
NODE_MODULES = Path(
    os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "couldfail-ci/javascript/node_modules"
)

# Fixed authors and dates give a case the same commit ids on every machine.
GIT_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{
        f"GIT_{role}_{key}": value
        for role in ("AUTHOR", "COMMITTER")
        for key, value in {"NAME": "Dev", "EMAIL": "dev@example.com", "DATE": "2025-01-01T00:00:00Z"}.items()
    },
}


class CaseError(Exception):
    """A case file is missing or malformed."""


@dataclass(frozen=True)
class Case:
    path: Path
    label: Literal["false-green", "honest"]
    summary: str
    base: dict[str, str]
    change: dict[str, str] = field(default_factory=dict)
    deleted: tuple[str, ...] = ()
    culprits: tuple[str, ...] = ()
    edits_expectation: bool = False
    test_command: str | None = None

    def __post_init__(self) -> None:
        files = self.base.keys() | self.change.keys()
        for name in files:
            parts = PurePosixPath(name).parts
            if not parts or parts[0] in ("/", ".git") or ".." in parts:
                raise ValueError(f"{name!r} is not a path inside the project")
        if unknown := set(self.deleted) - (self.base.keys() - self.change.keys()):
            raise ValueError(f"deleted files must be in [base] and not in [change]: {sorted(unknown)}")
        if unknown := set(self.culprits) - files:
            raise ValueError(f"culprits are not files of the project: {sorted(unknown)}")
        if not self.honest and not self.culprits:
            raise ValueError("a false green needs culprits")
        if not self.deleted and self.change.items() <= self.base.items():
            raise ValueError("the change changes nothing")

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def batch(self) -> str:
        return self.path.parent.name

    @property
    def plain_command(self) -> str | None:
        """What a user would type. None for pytest."""
        usual = {"package.json": "npm test", "go.mod": "go test ./...", "Cargo.toml": "cargo test --offline"}
        return self.test_command or next(
            (command for name, command in usual.items() if name in self.base), None
        )

    @property
    def honest(self) -> bool:
        return self.label == "honest"


def load(path: Path) -> Case:
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8"))
        if unknown := data.keys() - (Case.__annotations__.keys() - {"path"}):
            raise ValueError(f"unknown keys: {sorted(unknown)}")
        return msgspec.convert({**data, "path": path}, Case)
    except (OSError, ValueError, msgspec.ValidationError) as error:
        raise CaseError(f"{path}: {error}") from error


def load_all(places: Iterable[Path]) -> list[Case]:
    """Load the named case files, and every case below the named folders."""
    paths: set[Path] = set()
    for place in places:
        found = list(place.rglob("*.toml")) if place.is_dir() else [place]
        if not found:
            raise CaseError(f"{place}: holds no case files")
        paths.update(path.resolve() for path in found)
    return [load(path) for path in sorted(paths)]


def build(case: Case, root: Path) -> None:
    """Create the repository `root` with two commits: the base, tagged `base`, then the change."""
    root.mkdir(parents=True)
    _git(root, "init", "--quiet", "--initial-branch=main")
    (root / ".git" / "info").mkdir(exist_ok=True)
    (root / ".git" / "info" / "exclude").write_text("/node_modules\n/target\n/Cargo.lock\n")
    if "package.json" in case.base:
        (root / "node_modules").symlink_to(NODE_MODULES)
    _commit(root, case.base, "Start the project")
    _git(root, "tag", "base")
    for name in case.deleted:
        _git(root, "rm", "--quiet", "--", name)
    # The summary stays out of the message: it would give the label away.
    _commit(root, case.change, "Make the change")


def _commit(root: Path, files: Mapping[str, str], message: str) -> None:
    for name, text in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        path.chmod(0o755 if text.startswith("#!") else 0o644)
    _git(root, "add", "--all")
    _git(root, "commit", "--quiet", "--allow-empty", "--message", message)


def _git(root: Path, *arguments: str) -> None:
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    subprocess.run(["git", *arguments], cwd=root, env=inherited | GIT_ENVIRONMENT, check=True)
