import pytest

from couldfail.engine.done import statuses
from couldfail.languages import shell


@pytest.mark.parametrize(
    ("text", "lost"),
    [
        ("pytest | tail", ["pytest"]),
        ("./build || true", ["./build"]),
        ("./app && (pytest || true)", ["pytest"]),
        ("./app && (./smoke.sh || true)", ["./smoke.sh"]),
        ("./app && (./build || true)", []),
        ("./app && (test -f a || true)", []),
        ("./test-server & ./app", []),
        ("if ./check; then ./app; fi", []),
        ("! pytest", []),
        ("pytest; diff out expected", []),
        ("pytest && ./app", []),
    ],
)
def test_a_lost_status_matters_for_a_check_or_when_nothing_else_judges(text, lost):
    assert [command.argv[0] for command, _ in statuses.masked(shell.parse(text))] == lost


@pytest.mark.parametrize(
    ("text", "can_fail"),
    [("A=1", False), ("bash -c true", False), ("[ ab = ab ]", False), ("python -c 'assert f()'", True),
     ("grep -q x", True), ("grep pass a", True)],
)  # fmt: skip
def test_only_a_command_that_judges_something_can_fail(text, can_fail):
    assert statuses.can_fail(shell.parse(text)) is can_fail
