"""Shows how often each rule would have fired on a repository's recent commits."""

from pathlib import Path

from couldfail.change.git import Repository
from couldfail.core.options import CheckOptions
from couldfail.core.progress import Progress
from couldfail.engine.lab.scratch import scratch_folder
from couldfail.engine.pipeline.backtest import Backtest, replay_history


def backtest(
    start: Path, last: int, run: CheckOptions | None = None, progress: Progress | None = None
) -> Backtest:
    """Replay the last commits of the repository around `start`. Without `run`, none of its code runs."""
    with scratch_folder() as scratch:
        return replay_history(Repository(start, scratch / "git", only_reads=True), last, run, progress)
