"""Help, and what a slip of the hand is answered with."""

import click
import pytest
from click.testing import CliRunner

from couldfail.cli import couldfail
from tests.support import every_command


def said(*args):
    return CliRunner().invoke(couldfail, args, prog_name="couldfail", terminal_width=78).output


def test_no_summary_is_cut_short_and_every_flag_has_help():
    for words, command in every_command().items():
        if isinstance(command, click.Group):
            assert "...\n" not in said(*words, "--help").partition("Commands:")[2], words
        options = [each for each in command.params if isinstance(each, click.Option) and not each.hidden]
        assert command.help and all(option.help for option in options), words


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ("chek", "did you mean 'check'?"),
        ("version", "did you mean '--version'?"),
        ("check --budget 5m", "'5m' is not a number from 0"),
        ("check --budget nan", "'nan' is not a number from 0"),
        ("check --test-timeout 0", "'0' is not a number above 0"),
        ("gate --jobs 1.5", "'1.5' is not a whole number from 1"),
        ("mutate --fail-under 101", "'101' is not a number from 0 to 100"),
        ("audit --output a.sarif", "with one of text, json, html"),
    ],
)
def test_a_slip_is_named_with_what_would_do(args, words):
    assert words in said(*args.split())


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_each_shell_gets_a_script_that_asks_in_its_own_way(shell):
    assert f"_COULDFAIL_COMPLETE={shell}_complete" in said("completion", shell)
