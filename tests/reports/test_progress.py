import time

from couldfail.core.model import Finding, Level
from couldfail.reports.progress import MOST_FAILURES, StatusLine


def test_what_is_red_is_said_at_once_and_a_warning_waits():
    said = []
    progress = StatusLine(None, said.append)
    for level in Level:
        progress.found(Finding(rule="a-rule", level=level, message="two\nlines"))
    for number in range(50):
        progress.failed(f"test_{number}")
    assert said == ["error[a-rule]: two lines", *(f"failed: test_{n}" for n in range(MOST_FAILURES))]


def test_only_a_long_run_shows_its_progress(monkeypatch):
    said = []
    monkeypatch.setattr(time, "monotonic", lambda: clock)
    clock = 0
    watcher = StatusLine(None, said.append)
    watcher.estimate("the whole suite", 2)
    watcher.stage("running the suite")
    watcher.advance(0, 40)
    assert said == []
    clock = 20
    watcher.estimate("the whole suite", 720)
    watcher.advance(10, 40)
    assert said == [
        "running the whole suite: about 12 min",
        "running the suite: 10 of 40, about 60 s left",
    ]
