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


def test_the_systems_wording_of_an_error_does_not_make_two_failures_one():
    header = "a.c:1:10: fatal error: {}.h: No such file or directory"
    trigger = Trigger.from_failure("gcc a.c", header.format("png"), 1)
    assert trigger.matches("gcc b.c", header.format("zlib"), 1)
    assert not trigger.matches("gcc a.c -lz", "/usr/bin/ld: cannot find -lz: No such file or directory", 1)


def test_a_flag_in_an_echoed_command_is_no_error_code():
    unused = "a.c:1:16: error: unused variable 'x' [-Werror=unused-variable]"
    trigger = Trigger.from_failure("make", unused, 2)
    assert trigger.matches("make", "b.c:9:1: error: comparison of signs [-Werror=sign-compare]", 2)
    assert not trigger.matches("make", "gcc -Wall -Werror a.c\nKilled", 2)


def test_a_suggestion_does_not_make_it_another_failure():
    error = "error: unknown build profile 'relaese'"
    assert Trigger.from_failure("cargo build", error, 1).matches(
        "cargo build", f"{error} (did you mean one of these other profiles instead?)", 1
    )
