"""Hold reported mutant outcomes against the truth: patch a copy on disk, and run the plain suite."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.measure import Measurement, measure
from benchmarks.projects import Project, user_environment

CONTROL_TIMEOUT_SECONDS = 300


class ReplayError(Exception):
    """The copy failed a control, so its results would mean nothing."""


@dataclass(frozen=True)
class Replayed:
    mutant: dict[str, Any]
    outcome: str  # killed, survived, timeout, or why the diff was refused

    @property
    def agrees(self) -> bool:
        return bool(self.outcome == self.mutant["outcome"])


def replay(project: Project, repo: Path, mutants: Sequence[dict[str, Any]]) -> list[Replayed]:
    """Replay each mutant that was reported as killed or survived."""
    decided = [mutant for mutant in mutants if mutant["outcome"] in ("killed", "survived")]
    if not decided:
        return []
    with tempfile.TemporaryDirectory(prefix="couldfail-replay-") as folder:
        copy = Path(folder).resolve() / repo.name
        copy_project(repo, copy)
        control = _run_suite(project, copy, CONTROL_TIMEOUT_SECONDS)
        if control.status != 0:
            raise ReplayError(f"the unmutated copy is not green:\n{control.stdout}{control.stderr}")
        timeout = max(20, 5 * control.wall_seconds)
        for path in sorted({mutant["path"] for mutant in decided}):
            _require_imported(project, copy, path, timeout)
        results = []
        for number, mutant in enumerate(decided, 1):
            print(f"{project.name}: replaying {number} of {len(decided)}", file=sys.stderr)
            results.append(Replayed(mutant, _outcome(project, copy, mutant, timeout)))
        return results


def copy_project(repo: Path, copy: Path) -> None:
    """Copy the repository with its environment, and point the editable install at the copy."""
    shutil.copytree(repo, copy, symlinks=True)
    venv = copy / ".venv"
    site = "lib/*/site-packages"
    for pattern in ("bin/*", f"{site}/*.pth", f"{site}/__editable__*.py", f"{site}/_editable_*.py"):
        for file in venv.glob(pattern):
            if file.is_file() and not file.is_symlink():
                file.write_bytes(file.read_bytes().replace(bytes(repo), bytes(copy)))
    # Bytecode records the path that it was compiled from.
    for cache in list(copy.rglob("__pycache__")):
        shutil.rmtree(cache)


def _require_imported(project: Project, copy: Path, path: str, timeout: float) -> None:
    with _restoring(copy / path):
        (copy / path).write_text("raise RuntimeError('planted')\n")
        if _run_suite(project, copy, timeout).status == 0:
            raise ReplayError(f"the suite passes with {path} broken, so it does not import the copy's file")


def _outcome(project: Project, copy: Path, mutant: dict[str, Any], timeout: float) -> str:
    with _restoring(copy / mutant["path"]):
        patch = mutant["diff"].encode(errors="surrogateescape")
        applied = subprocess.run(
            ["git", "apply"], cwd=copy, env=user_environment(), input=patch, capture_output=True
        )
        if applied.returncode:
            return f"refused by git apply ({applied.stderr.decode(errors='replace').strip()})"
        status = _run_suite(project, copy, timeout).status
    if status is None:
        return "timeout"
    return "killed" if status else "survived"


@contextmanager
def _restoring(file: Path) -> Iterator[None]:
    """Undo edits to a file. Its bytecode goes too: Python misses an edit of equal size within a second."""
    original = file.read_bytes()
    _drop_bytecode(file)
    try:
        yield
    finally:
        file.write_bytes(original)
        _drop_bytecode(file)


def _drop_bytecode(file: Path) -> None:
    for compiled in file.parent.glob(f"__pycache__/{file.stem}.*.pyc"):
        compiled.unlink()


def _run_suite(project: Project, copy: Path, timeout: float) -> Measurement:
    stop_early = "-x" if "pytest" in project.suite else "--failfast"
    return measure([*project.suite_command(copy), stop_early], copy, user_environment(), timeout)
