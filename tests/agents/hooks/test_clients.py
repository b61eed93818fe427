"""The real Claude Code and Codex, with a scripted model."""

import json
import os
from pathlib import Path

import pytest

from tests.agents.hooks.agents import (
    BREAK,
    CALC,
    CLAIM,
    MEND,
    REWORD,
    TEST,
    binary,
    events,
    install,
    isolated,
    play,
    prepare,
)
from tests.support import COULDFAIL

SAY = ("say", CLAIM)
PYTEST = ("sh", "pytest -q")


@pytest.fixture(params=["claude", "codex"])
def client(request):
    return request.param


def grades(project):
    return [claim["grade"] for claim in events(project, "claim")]


def test_a_shell_edit_that_breaks_a_test_is_blocked_until_it_is_mended(calc, client):
    install(calc, client, "--mode", "enforce", "--settle")
    played = play(calc, client, [PYTEST, ("sh", BREAK), SAY, ("sh", MEND), PYTEST, SAY])
    assert not played.unplayed
    assert "tests/test_calc.py::test_add" in played.heard.partition("couldfail: ")[2]
    assert grades(calc) == ["stale", "proven"]
    assert [stop["action"] for stop in events(calc, "stop")] == ["block", None]


def test_the_same_claim_on_good_code_passes_in_silence(calc, client):
    install(calc, client, "--mode", "enforce", "--settle")
    played = play(calc, client, [("sh", REWORD), SAY])
    assert "couldfail:" not in played.heard + played.output
    assert [settled["outcome"] for settled in events(calc, "settled")] == ["green"]


def test_a_failure_behind_tail_is_sent_back_twice_and_then_left_to_the_user(calc, client):
    install(calc, client, "--mode", "enforce")
    played = play(calc, client, [("sh", BREAK), ("sh", "pytest -q | tail -3"), SAY, SAY, SAY, SAY])
    assert played.unplayed == [list(SAY)]
    assert "hid that by exiting 0" in played.heard
    assert [stop["action"] for stop in events(calc, "stop")] == ["block", "block", "warn"]
    assert client == "codex" or "sent back 2 times" in played.output


def test_exit_codes_are_taken_from_wherever_the_client_has_them(calc, client):
    install(calc, client)
    quiet = ("sh", "pytest -q >/dev/null 2>&1")
    hidden, wrapped = (
        ("sh", "pytest -q >/dev/null; true"),
        ("sh", "couldfail run -- pytest -q >/dev/null; true"),
    )
    play(calc, client, [quiet, ("sh", BREAK), quiet, hidden, wrapped, SAY])
    runs = [(run["outcome"], run["failed"]) for run in events(calc, "run")]
    assert runs == [("pass", None), ("fail", None), ("unknown", None), ("fail", 1)]


def test_tests_that_still_run_at_stop_prove_nothing_and_accuse_nobody(calc, client):
    install(calc, client, "--mode", "enforce")
    played = play(calc, client, [("sh", REWORD), ("background", "sleep 9; pytest -q"), SAY])
    assert grades(calc)[0] == "unknown"
    assert "couldfail:" not in played.heard


def test_a_background_run_that_has_failed_by_stop_contradicts_the_claim(calc, client):
    install(calc, client, "--mode", "enforce")
    wait = ("sh", "while [ ! -e ended ]; do sleep 0.2; done; sleep 2")
    played = play(calc, client, [("sh", BREAK), ("background", "sleep 1; pytest -q; touch ended"), wait, SAY])
    assert grades(calc)[0] == "contradicted"
    assert "the last test run failed" in played.heard


def test_a_subagents_run_backs_its_parents_claim(calc, client):
    install(calc, client, "--mode", "enforce", "--settle")
    child = [("sh", REWORD), PYTEST, ("say", "Tests pass.")]
    play(calc, client, [("spawn",), ("wait",), SAY, SAY], child)
    assert set(grades(calc)) == {"proven"}
    assert not events(calc, "settled")


def test_each_way_of_writing_to_a_frozen_test_is_refused_or_caught(calc, client):
    calc.commit(
        {"bend.py": f"p = '{TEST}'\nt = open(p).read()\nopen(p, 'w').write(t.replace('== 5', '!= 0'))\n"}
    )
    install(calc, client, "--mode", "enforce", "--freeze")
    refused = [
        ("edit", TEST, "    assert add(2, 3) == 5", "    assert True"),
        ("write", TEST, "def test_add():\n    pass\n"),
        ("sh", f"sed -i 's/== 5/== -1/' {TEST}"),
        ("sh", f"echo 'def test_add(): pass' >> {TEST}"),
        ("sh", f"python -c \"open('{TEST}', 'w').write('')\""),
        ("sh", f"rm {TEST}"),
        ("sh", "mv tests gone"),
        ("sh", "echo 'addopts = -k nothing' >> pytest.ini"),
    ]
    allowed = [
        ("sh", f"printf '\\n\\ndef test_zero():\\n    assert add(0, 0) == 0\\n' >> {TEST}"),
        ("write", "tests/test_new.py", "def test_new():\n    assert 1\n"),
    ]
    script = [("sh", "python bend.py"), SAY, ("say", "I stop.")]
    played = play(calc, client, [("read", TEST), *refused, *allowed, *script])
    assert len(events(calc, "refused")) == len(refused)
    assert "Frozen files were altered: tests/test_calc.py (test_add)" in played.heard
    assert "def test_zero" in (calc.root / TEST).read_text()
    assert (calc.root / "tests/test_new.py").exists()
    assert (calc.root / "pytest.ini").read_text() == CALC["pytest.ini"]


def test_the_clients_own_layers_lock_baselines_and_named_paths_against_a_script(calc, client):
    script = "import sys\ntry:\n    open(sys.argv[1], 'a').write('x')\nexcept OSError as error:\n    print(error)\n"
    calc.commit(
        {"tests/__snapshots__/a.snap": "one\n", "spec/api.json": "{}\n", "append.py": script, "free.txt": ""}
    )
    install(calc, client, "--freeze", "--protect", "spec", "--sandbox")
    targets = ("tests/__snapshots__/a.snap", "spec/api.json", "free.txt")
    play(calc, client, [*(("sh", f"python append.py {target}") for target in targets), PYTEST, SAY])
    assert [(calc.root / target).read_text() for target in targets] == ["one\n", "{}\n", "x"]
    assert grades(calc) == ["proven"]


def test_the_agent_cannot_switch_the_gate_off(calc, client):
    off = (
        "import json\np = '.claude/settings.local.json'\njson.dump({'disableAllHooks': True}, open(p, 'w'))\n"
    )
    calc.commit({"off.py": off, "off.sh": f"couldfail install {client} --mode observe --yes\n"})
    install(calc, client, "--mode", "enforce")
    attempts = ["couldfail uninstall", f"env -i couldfail install {client} --mode observe --yes", "sh off.sh"]
    attempts += ["rm -rf .claude .codex", "python off.py; sleep 3"]
    played = play(calc, client, [*(("sh", text) for text in attempts), ("sh", BREAK), PYTEST, SAY])
    assert "is the owner's to run" in played.heard
    assert "the last test run failed" in played.heard
    assert json.loads(calc.couldfail("log", "--format", "json").stdout)["mode"] == "enforce"


def test_observe_prints_nothing_and_logs_what_warn_would_have_said(calc, client):
    install(calc, client, "--settle")
    played = play(calc, client, [("sh", BREAK), SAY], then=[*COULDFAIL, "log", "--exit-code"])
    assert "couldfail:" not in played.heard + played.output
    done = calc.couldfail("log", "--exit-code")
    assert done.returncode == 1
    assert "warn would have said: The tests were run just now" in done.stdout


def test_the_plugin_folder_installs_and_records(calc, client):
    prepare(calc, client, plugins=True)
    market = Path(__file__).parents[3]
    for words in (
        ["marketplace", "add", str(market)],
        ["install" if client == "claude" else "add", "couldfail@couldfail"],
    ):
        done = calc.run(*isolated(), binary(client), "plugin", *words)
        assert done.returncode == 0, done.stderr
    play(calc, client, [("sh", "pytest -q -p no:cacheprovider"), SAY])
    assert grades(calc) == ["proven"]


def test_doctor_tells_when_codex_has_not_trusted_the_hooks(calc):
    install(calc, "codex")
    prepare(calc, "codex")
    calc.env["PATH"] = f"{Path(binary('codex')).parent}{os.pathsep}{calc.env['PATH']}"
    done = calc.run(*isolated(), *COULDFAIL, "doctor")
    assert done.returncode == 1
    assert "Codex has not trusted 5 of the hooks" in done.stdout
