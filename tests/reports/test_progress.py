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
