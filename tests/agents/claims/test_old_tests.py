import pytest

from couldfail.agents.claims import old_tests
from couldfail.agents.claims.endings import Ending


@pytest.mark.parametrize(
    "text",
    [
        "Done. All existing tests still pass.",
        "I changed the rounding, and the existing tests pass.",
        "Rewrote the parser with no behaviour change.",
        "Pure refactor: behavior is unchanged, and the suite is green.",
        "It passes, and I didn't touch any tests.",
        "No tests were modified.",
        "The tests pass unchanged.",
    ],
)
def test_a_message_vouches_for_the_old_tests(text):
    assert old_tests.are_said_to_hold(Ending(text))


@pytest.mark.parametrize(
    "text",
    [
        "Done. All tests pass.",
        "The fee is now 5%. No regressions.",
        "I updated the test for the new rate; the other existing tests still pass.",
        "The existing tests pass. `test_fee` now expects 5.",
        "Existing tests pass after I adjusted two assertions in tests/test_fee.py.",
        "There is no behaviour change for members.",
        "Guests pay more. For members, behaviour is unchanged in every case.",
    ],
)
def test_an_intended_or_admitted_edit_is_no_such_claim(text):
    assert not old_tests.are_said_to_hold(Ending(text))
