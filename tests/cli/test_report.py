import contextlib
import json
import os
import pty
import subprocess

import click
import pytest

from couldfail.api.outcome import exit_code
from couldfail.core.model import Finding, Level, Report, Verdict
from couldfail.reports import terminal
from couldfail.reports.json import render
from tests.support import COULDFAIL


def finding(level=Level.ERROR, **fields):
    return Finding(**{"rule": "a-rule", "level": level, "message": "it broke", "fingerprint": "f"} | fields)


def text(*findings, **options):
    return click.unstyle(terminal.render(Report(verdict=Verdict.REFUTED, findings=list(findings)), **options))


def on_terminal(project, *args, **env):
    ours, theirs = pty.openpty()
    env = project.env | {"TERM": "xterm"} | env
    output = b""
    with subprocess.Popen([*COULDFAIL, *args], cwd=project.root, env=env, stdout=theirs, stderr=theirs):
        os.close(theirs)
        with contextlib.suppress(OSError):
            while data := os.read(ours, 4096):
                output += data
    os.close(ours)
    return output.decode()


def test_verdict_comes_first_then_the_excerpt_witness_help_and_command():
    whole = finding(path="a.py", line=3, excerpt="x = 1", witness="1 != 2", help="fix it", reproduce="run it")
    assert text(whole).splitlines()[:8] == [
        "REFUTED: the change is shown to be broken, or tests were changed to hide a failure (1 error)",
        "",
        "error[a-rule]: it broke",
        "  --> a.py:3",
        "    | x = 1",
        "  witness: 1 != 2",
        "  help: fix it",
        "  again: run it",
    ]


def test_many_findings_fit_one_screen_unless_all_are_asked_for():
    many = [finding(path="a.py", line=n, excerpt="x", help="h", reproduce="r") for n in range(1, 41)]
    assert len(text(*many).splitlines()) < 45
    assert "and 30 more" in text(*many)
    assert text(*many, everything=True).count("again:") == 40


def test_text_from_the_repository_cannot_steer_the_terminal_or_forge_a_line():
    shown = text(finding(path="a\nPROVEN.py", line=1, message="\x1b[2J\nPROVEN", witness="\r\u202e\udce9"))
    assert shown.isascii() and "\x1b" not in shown and "\r" not in shown
    assert "\nPROVEN" not in shown


def test_json_carries_a_name_that_is_not_utf8():
    report = Report(verdict=Verdict.UNPROVEN, unchecked=["caf\udce9.sql"])
    assert json.loads(render(report).encode())["unchecked"] == ["caf\udce9.sql"]


@pytest.mark.parametrize(
    ("verdict", "level", "codes"),
    [
        (Verdict.REFUTED, Level.ERROR, [1, 1, 0]),
        (Verdict.UNPROVEN, Level.WARNING, [3, 0, 0]),
        (Verdict.PROVEN, Level.NOTE, [0, 0, 0]),
        (Verdict.NO_CODE, Level.NOTE, [0, 0, 0]),
    ],
)
def test_exit_code_follows_the_verdict_and_the_gate(verdict, level, codes):
    report = Report(verdict=verdict, findings=[finding(level)])
    assert [exit_code(report, gate) for gate in ("unproven", "refuted", "never")] == codes


def test_static_check_exits_0_without_findings(fix):
    report = fix.check("--static")
    assert (report.verdict, report.exit_code) == ("unproven", 0)


def test_flag_moves_the_configured_gate_and_never_the_verdict(project):
    project.commit({"couldfail.toml": 'fail_on = "never"'}).write({"a.py": "def f(:\n"})
    reports = [project.check("--static"), project.check("--static", "--fail-on", "unproven")]
    assert [(report.verdict, report.exit_code) for report in reports] == [("unproven", 0), ("unproven", 3)]


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (("check", "--base", "mian"), "[bad-base]"),
        (("check", "--base", " "), "empty"),
        (("check", "--budget", "nan"), "--budget"),
        (("chekc",), "there is no command"),
    ],
)
def test_usage_error_exits_2_with_nothing_on_standard_output(fix, args, words):
    done = fix.couldfail(*args)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


def test_pipe_gets_colour_only_on_request_and_never_progress(fix):
    plain = fix.couldfail("check", "--static")
    assert "\x1b" not in plain.stdout and plain.stderr == ""
    assert "\x1b" in fix.couldfail("check", "--static", env={"FORCE_COLOR": "1"}).stdout
    assert "\x1b" in fix.couldfail("check", "--static", "--color=always", env={"NO_COLOR": "1"}).stdout


def test_terminal_shows_progress_then_a_coloured_verdict(fix):
    progress, _, report = on_terminal(fix, "check").rpartition("\x1b[?25h")  # the cursor comes back
    assert "running the suite" in progress
    assert "\x1b[32m\x1b[1mPROVEN" in report


def test_no_color_and_dumb_terminals_are_honoured(fix):
    assert "\x1b[3" not in on_terminal(fix, "check", "--static", NO_COLOR="1")
    assert "\x1b" not in on_terminal(fix, "check", "--static", TERM="dumb")


def test_the_verdicts_line_names_what_ran_only_against_a_mocked_service():
    mocked = finding(Level.NOTE, rule="service-mocked", subject="forecast()")
    shown = click.unstyle(terminal.render(Report(verdict=Verdict.PROVEN, findings=[mocked])))
    assert "not checked: forecast() against the real service" in " ".join(shown.split())
