"""Shows how often each rule would have fired on a repository's recent commits."""

from pathlib import Path

from couldfail.change.git import Repository
from couldfail.core.progress import Progress
from couldfail.engine.lab.scratch import scratch_folder
from couldfail.engine.pipeline.backtest import Backtest, replay_history


def backtest(start: Path, last: int, progress: Progress | None = None) -> Backtest:
    """Replay the last commits of the repository around `start`. It runs none of the project's code."""
    with scratch_folder() as scratch:
        return replay_history(Repository(start, scratch / "git", only_reads=True), last, progress)
