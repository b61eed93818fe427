from couldfail.rules import Trigger
from tests.agents.rules.histories import BEHIND, LOCKED_OUT

PUSH = Trigger.from_failure("git push", BEHIND.format(n="main"), 1)


def test_the_same_failure_matches_under_other_names_and_in_a_long_log():
    noise = "Counting objects: 12\n" * 5000
    assert PUSH.matches("git push origin topic", noise + BEHIND.format(n="topic") + noise, 1)


def test_a_sibling_failure_does_not_match():
    assert not PUSH.matches("git push", LOCKED_OUT.format(n="main"), 128)


def test_reading_about_the_failure_does_not_match():
    assert not PUSH.matches("cat push.log", BEHIND.format(n="main"), 0)


def test_a_phrase_that_its_own_failure_lacks_adds_nothing():
    trigger = Trigger.from_failure("git push", BEHIND.format(n="main"), 1, phrase="Authentication failed")
    assert not trigger.matches("git push", LOCKED_OUT.format(n="main"), 128)
