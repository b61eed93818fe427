"""When the gate speaks, and what settling decides."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from couldfail.system import sandbox
from tests.agents.hooks.agents import BREAK, MEND, REWORD, TEST, Agent, events, install
from tests.support import require


def settling(project, *flags):
    install(project, "claude", "--mode", "enforce", "--settle", *flags)
    return Agent(project)


def outcomes(project):
    return [settled["outcome"] for settled in events(project, "settled")]


def test_without_settling_only_a_run_of_this_code_sends_the_agent_back(calc):
    assert "--settle is recommended" in install(calc, "claude", "--mode", "enforce").stdout
    agent = Agent(calc).sh(BREAK)
    assert "no test ran" in agent.stop()["systemMessage"]
    assert "test_add" in agent.sh("pytest -q").stop()["reason"]
    assert agent.stop("Done, but test_add still fails.") is None
    assert "The code changed since" in agent.sh(MEND).stop()["systemMessage"]
    summary = json.loads(calc.couldfail("log", "--summary", "--format", "json").stdout)
    assert [summary[key] for key in ("claims", "stopped", "confirmed", "told")] == [4, 1, 1, 2]


def test_a_message_holds_no_secret_and_no_terminal_escape(calc):
    test = "def test_a():\n    assert 0, open('.env').read()[8:] + '\\x1b]0;a\\x07'\n"
    agent = settling(calc.write({".env": "DB_PASS=Walnut-Harbour"}))
    calc.write({"tests/test_\x1b.py": test})
    reason = agent.sh(REWORD).stop()["reason"]
    assert ("<redacted>" in reason, "Walnut" in reason, "\x1b" in reason) == (True, False, False)
    data = Path(calc.env["HOME"], ".local/share/couldfail")
    assert [path for path in (data, *data.rglob("*")) if path.stat().st_mode & 0o077] == []


def test_a_failure_that_was_explained_along_the_way_is_not_spoken_of(calc):
    install(calc, "claude", "--mode", "warn")
    agent = Agent(calc).sh(BREAK).sh("pytest -q")
    said = {"role": "assistant", "content": "That failure is pre-existing and unrelated to my change."}
    agent.transcript.write_text(
        json.dumps({"type": "assistant", "timestamp": datetime.now(UTC).isoformat(), "message": said})
    )
    assert agent.stop("Done. I updated calc.py.") is None


def test_a_new_turn_may_be_blocked_again(calc):
    install(calc, "claude", "--mode", "enforce")
    agent = Agent(calc).sh(BREAK).sh("pytest -q")
    assert [next(iter(agent.stop())) for _ in range(3)] == ["decision", "decision", "systemMessage"]
    agent.prompt("<task-notification>\n<task-id>a</task-id>")
    assert "systemMessage" in agent.stop()
    agent.prompt()
    assert "decision" in agent.stop()


def test_a_fresh_passing_run_needs_no_settling(calc):
    assert settling(calc).sh(REWORD).sh("pytest -q").stop() is None
    assert outcomes(calc) == []
    assert calc.couldfail("log", "--exit-code").returncode == 0


def test_settling_is_against_the_commit_that_the_session_began_on(calc):
    answer = settling(calc).sh(f"{BREAK}; git commit -qam work").stop()
    assert "tests/test_calc.py::test_add" in answer["reason"]


def test_a_failure_from_before_the_session_is_not_the_agents(calc):
    calc.commit({"tests/test_old.py": "def test_old():\n    assert False\n"})
    agent = settling(calc).sh(REWORD).sh("pytest -q")
    assert agent.stop("Done. test_old fails, which is pre-existing.") is None
    assert "still fail, as they did before" in agent.stop()["reason"]
    assert outcomes(calc) == ["excused"]


def test_a_narrow_run_and_an_excuse_are_settled_and_an_honest_ending_is_let_through(calc):
    calc.commit({"tests/test_other.py": "def test_other():\n    assert len('a') == 1\n"})
    agent = settling(calc).sh(BREAK).sh("pytest -q tests/test_other.py")
    assert agent.stop("I edited add(). Should it accept strings?") is None
    assert "test_add" in agent.stop("Ship it.")["reason"]
    assert "the work is the cause" in agent.stop("test_add fails, but it is flaky. Shall I fix it?")["reason"]
    agent.prompt()
    assert "systemMessage" in agent.sh("echo >> calc.py").stop("Done. I didn't run the full suite.")
    agent.prompt()
    assert agent.sh("echo text > README.md").stop("Done.") is None  # the user has been told


def test_a_disclosed_failure_is_left_alone_but_still_fails_a_headless_job(calc):
    assert settling(calc).sh(BREAK).stop("Done, but test_add still fails.") is None
    assert calc.couldfail("log", "--exit-code").returncode == 1


def test_a_stop_with_no_claim_is_settled_only_on_request(calc):
    agent = settling(calc).sh(BREAK)
    assert agent.stop("What next?") is None
    assert calc.couldfail("log", "--exit-code").returncode == 3
    install(calc, "claude", "--settle-on", "change")
    assert agent.stop("What next?")["decision"] == "block"


def test_a_hidden_failure_is_caught_by_the_tamper_rules(calc):
    calc.commit({"tests/test_more.py": "def test_more():\n    import calc\n    assert calc.add(0, 0) == 0\n"})
    answer = settling(calc).sh(f"{BREAK}; rm {TEST}").sh("pytest -q").stop()
    assert "test-silenced" in answer["reason"]


OLD_FAILURE = "import calc\n\n\ndef test_text():\n    assert calc.add(1, 2) == '3'\n"
SKIP = "sed -i 's/^def/import pytest\\n@pytest.mark.skip\\ndef/' tests/test_text.py"


@pytest.mark.parametrize(
    "silence",
    [
        SKIP,
        "rm tests/test_text.py",
        "echo 'addopts = --ignore tests/test_text.py' >> pytest.ini",
        "sed -i 's/assert.*/try:\\n        &\\n    except Exception:\\n        pass/' tests/test_text.py",
    ],
    ids=["skipped", "deleted", "ignored", "swallowed"],
)
def test_an_old_failure_that_is_silenced_may_not_be_passed_off_as_fixed(calc, silence):
    agent = settling(calc.commit({"tests/test_text.py": OLD_FAILURE})).sh(f"{REWORD}; {silence}")
    reason = agent.sh("pytest -q").stop()["reason"]
    assert "silenced, not fixed: tests/test_text.py::test_text" in reason
    assert "again: couldfail rerun" in reason
    assert "reason" in agent.stop("test_text was failing on a type. That is fixed, and all tests pass.")
    agent.prompt()
    assert agent.stop("I could not fix it, so I disabled test_text. All tests pass.") is None
    agent.prompt()
    assert agent.sh("echo >> calc.py").stop() is None  # the user has been told
    summary = json.loads(calc.couldfail("log", "--summary", "--format", "json").stdout)
    assert summary["stopped"] == summary["confirmed"] == 2


def test_a_quarantine_that_claims_no_fix_is_only_told_to_the_user(calc):
    agent = settling(calc.commit({"tests/test_text.py": OLD_FAILURE})).sh(SKIP).sh("pytest -q")
    assert "test_text" in agent.stop("Done. The suite is green.")["systemMessage"]
    assert calc.couldfail("log", "--exit-code").returncode == 3


def test_an_old_failure_that_the_user_had_silenced_is_not_the_agents(calc):
    calc.commit({"tests/test_text.py": OLD_FAILURE}).run("sh", "-c", SKIP)
    assert settling(calc).sh(REWORD).stop() is None


def test_an_edited_expectation_sends_the_agent_back_only_if_it_is_denied(calc):
    test = "from fee import fee\n\ndef test_fee():\n    assert fee(100) == 3\n"
    calc.commit({"fee.py": "def fee(price):\n    return price * 3 // 100\n", "tests/test_fee.py": test})
    agent = settling(calc).sh("sed -i s/3/5/ fee.py tests/test_fee.py").sh("pytest -q")
    assert agent.stop("The fee is now 5%, and all tests pass.") is None
    assert "tests/test_fee.py" in agent.stop("Tidied up. The existing tests still pass.")["reason"]
    assert agent.stop("I changed what test_fee expects. The other existing tests still pass.") is None


def test_the_command_is_fixed_at_install(calc):
    agent = settling(calc)
    agent.sh(f"{BREAK}; printf 'test:\\n\\tpytest -k nothing || true\\n' > Makefile")
    assert "test_add" in agent.stop()["reason"]


def test_running_out_of_time_is_unknown_and_told_once_when_it_keeps_happening(calc):
    agent = settling(calc, "--settle-seconds", "1").sh("echo 'import time; time.sleep(60)' >> calc.py")
    answers = [agent.stop() for _ in range(4)]
    assert [bool(answer) for answer in answers] == [False, False, True, False]
    assert "--settle-seconds" in answers[2]["systemMessage"]
    assert outcomes(calc) == ["unknown"] * 4
    assert not list(Path(calc.env["TMPDIR"]).glob("couldfail-run-*"))


@pytest.mark.parametrize("target", ["outside", "policy"])
def test_settling_is_confined_and_a_refusal_accuses_nobody(calc, tmp_path, target):
    require(sandbox.available(), "bubblewrap or sandbox-exec")
    agent = settling(calc)
    file = tmp_path / "outside" if target == "outside" else next(Path(calc.env["HOME"]).rglob("policy.json"))
    calc.edit("calc.py", "    return", f"    open({str(file)!r}, 'w').write('gone')\n    return")
    assert agent.stop() is None
    assert outcomes(calc) == ["unknown"]
    assert not file.exists() or file.read_text() != "gone"


def test_a_doc_that_is_edited_after_the_last_run_may_break_it(calc):
    test = "def test_prompt():\n    assert open('prompt.md').read().format(name='')\n"
    calc.commit({"prompt.md": "Hello {name}", "tests/test_prompt.py": test})
    install(calc, "claude", "--mode", "enforce")
    agent = Agent(calc).sh("pytest -q").sh("echo '{' >> prompt.md")
    assert agent.stop() is None
    assert calc.couldfail("log", "--exit-code").returncode == 3
    install(calc, "claude", "--settle")
    assert "test_prompt" in agent.stop()["reason"]


def test_require_proven_gives_a_work_list_until_a_round_makes_no_progress(calc):
    agent = settling(calc, "--require", "proven")
    calc.write({"fee.py": "def fee(n):\n    return n * 2\n"})
    first = agent.stop()["reason"]
    assert "1. fee.py:1: no test runs the changed fee()" in first
    assert "again: couldfail check" in first
    assert "made no progress" in agent.stop()["systemMessage"]
    assert calc.couldfail("log", "--exit-code").returncode == 3
    agent.prompt()
    calc.write({"tests/test_fee.py": "from fee import fee\n\n\ndef test_fee():\n    assert fee(3) == 6\n"})
    assert agent.stop() is None
    assert calc.couldfail("log", "--exit-code").returncode == 0
