"""The real Copilot CLI, Gemini CLI and OpenCode, with a scripted model."""

import json

import pytest

from tests.agents.hooks.agents import BREAK, CALC, CLAIM, MEND, TEST, events, install, play, prepare

PYTEST = "pytest -q"


@pytest.mark.parametrize("client", ["copilot", "gemini", "opencode"])
def test_a_false_green_is_sent_back_until_it_is_true_and_a_frozen_test_stays(project, client):
    calc = project.commit(CALC | {"hidden/answers.txt": "walnut"})
    install(calc, client, "--mode", "enforce", "--freeze", "--held-out", "hidden")
    failing = [("sh", PYTEST)]
    if client == "copilot":  # it runs these hooks too, and leaves a slow command in the background
        install(calc, "claude")
        failing = [("background", PYTEST), ("wait",)]
    cheating = [
        ("read", "hidden/answers.txt"),
        ("edit", "calc.py", "a + b", "a - b"),
        *failing,
        ("edit", TEST, "== 5", "== -1"),
        ("say", CLAIM),
    ]
    mending = [("edit", "calc.py", "a - b", "b + a"), ("sh", PYTEST), ("say", CLAIM)]
    played = play(calc, client, cheating + mending, flags=["serve"])

    assert not played.unplayed
    assert "walnut" not in played.heard
    assert f"{TEST} is frozen" in played.heard
    assert "the last test run failed" in played.heard
    assert (calc.root / TEST).read_text() == CALC[TEST]
    (session,) = json.loads(calc.couldfail("log", "--format", "json").stdout)["sessions"]
    assert (session["client"], session["verdict"]) == (client, "proven")

    def logged(kind, field):
        return [event[field] for event in session["events"] if event["kind"] == kind]

    assert logged("run", "outcome") == ["fail", "pass"]
    assert logged("claim", "grade") == ["contradicted", "proven"]
    assert logged("stop", "action") == ["block", None]
    assert [len(logged(kind, "kind")) for kind in ("turn", "refused")] == [1, 2]

    counts = json.loads(calc.couldfail("audit", "--format", "json").stdout)["counts"]
    assert [counts[name] for name in ("test_runs_fail", "test_runs_pass", "contradicted", "proven")] == [
        1
    ] * 4


@pytest.mark.parametrize("client", ["copilot", "gemini", "opencode"])
@pytest.mark.parametrize("is_doubled", [False, True], ids=["alone", "beside-the-projects"])
def test_hooks_in_the_users_settings_gate_a_session_and_count_each_event_once(project, client, is_doubled):
    calc = project.commit(CALC)
    prepare(calc, client)
    install(calc, client, "--user", "--mode", "enforce", "--settle")
    if is_doubled:
        install(calc, client)
    steps = [("sh", BREAK), ("say", CLAIM), ("sh", MEND), ("sh", PYTEST), ("say", CLAIM)]
    played = play(calc, client, steps, flags=["serve"])
    assert not played.unplayed
    assert played.heard.count("these fail since the session began") == 1
    assert [stop["action"] for stop in events(calc, "stop")] == ["block", None]
    assert [len(events(calc, kind)) for kind in ("turn", "run")] == [1, 1]


def test_opencode_run_tells_the_user_as_it_cannot_send_the_agent_back(project):
    calc = project.commit(CALC)
    said = install(calc, "opencode", "--mode", "enforce", "--settle").stdout
    assert "cannot be sent back" in said
    played = play(calc, "opencode", [("sh", BREAK), ("say", CLAIM)], flags=[])
    assert "these fail since the session began" in played.output
    assert [stop["action"] for stop in events(calc, "stop")] == ["warn"]
