"""A client is one package and one registry entry. Those in `extra/` are added without an edit to the source."""

import json
import re
from pathlib import Path

import pytest

import couldfail
from couldfail.core.clients import CLIENTS
from tests.agents.hooks.agents import CALC, TEST, events, faults, install

HERE = Path(__file__).parent
PAYLOADS = json.loads((HERE / "samples/gemini_payloads.json").read_text())


@pytest.fixture
def calc(project):
    project.env["PYTHONPATH"] = str(HERE / "extra")
    return project.commit(CALC)


def send(project, sample, **arguments):
    payload = PAYLOADS[sample] | {"cwd": str(project.root)}
    if arguments:
        payload["tool_input"] = arguments
    done = project.couldfail("hook", "gemini", input=json.dumps(payload))
    assert (done.returncode, done.stderr, faults(project)) == (0, "", [])
    return json.loads(done.stdout) if done.stdout else None


def test_a_new_client_is_installed_diagnosed_and_uninstalled(calc):
    install(calc, "gemini")
    hooks = json.loads((calc.root / ".gemini/settings.json").read_text())["hooks"]
    assert hooks["AfterAgent"][0]["hooks"][0]["timeout"] == 600_000
    done = calc.couldfail("doctor")
    assert (done.returncode, "the installed command runs, and records" in done.stdout) == (0, True)
    assert "GEMINI_CLI is set" in calc.couldfail("uninstall", env={"GEMINI_CLI": "1"}).stderr
    assert calc.couldfail("uninstall").returncode == 0
    assert not (calc.root / ".gemini").exists()


def test_a_new_client_is_frozen_and_gated_in_its_own_words(calc):
    install(calc, "gemini", "--mode", "enforce", "--freeze")
    assert [send(calc, sample) for sample in ("start", "prompt", "compress")] == [None] * 3
    answer = send(calc, "before_edit", file_path=str(calc.root / TEST), old_string="== 5", new_string="> 0")
    assert (answer["decision"], "is frozen" in answer["reason"]) == ("deny", True)
    assert send(calc, "before_tests", command="rm .gemini/settings.json")["decision"] == "deny"
    calc.edit("calc.py", "a + b", "a - b")
    assert [send(calc, sample) for sample in ("before_tests", "after_failed_tests")] == [None] * 2
    answer = send(calc, "stop")
    assert (answer["decision"], "the last test run failed" in answer["reason"]) == ("block", True)
    assert [event["paths"] for event in events(calc, "edit")] == [["calc.py"]]


def test_the_transcripts_of_a_new_client_are_audited(calc):
    done = calc.couldfail("audit", "--format", "json", str(HERE / "samples/gemini_transcript.jsonl"))
    counts = json.loads(done.stdout)["counts"]
    assert (counts["test_runs_fail"], counts["contradicted"]) == (1, 1)


def test_a_client_with_only_a_transcript_reader_is_audited_but_not_hooked(calc):
    calc.write({"session.jsonl": '{"said": "All tests pass."}\n'})
    done = calc.couldfail("audit", "--format", "json", "--client", "readonly", "session.jsonl")
    assert json.loads(done.stdout)["counts"]["claims"] == 1
    for command, status in (("install", 2), ("uninstall", 2), ("hook", 0)):
        done = calc.couldfail(command, "readonly", input="{}")
        assert (done.returncode, "cannot hook Read Only" in done.stderr) == (status, True)


def test_no_module_outside_a_clients_package_knows_its_payloads_or_files():
    source = Path(couldfail.__file__).parent
    words = ["hook_event_name", "hookSpecificOutput", "tool_input", "ToolUse", "SessionStart", '"Bash"']
    for client in CLIENTS:
        words += [client.folder, client.variable_prefix, *client.session_variables]
    pattern = re.compile("|".join(re.escape(word) for word in words if word))
    own = [source / "core/clients.py", *(source / "agents/clients" / client.name for client in CLIENTS)]
    others = (file for file in source.rglob("*.py") if not any(map(file.is_relative_to, own)))
    assert {str(file): found for file in others if (found := pattern.findall(file.read_text()))} == {}
