"""The hook's entry point: what it imports, and what it does when its policy cannot be read."""

import json
import sys
from pathlib import Path

import pytest

from couldfail.agents.hooks import policy

# Each import is paid for on every tool call of an agent. Measure with benchmarks/hooks.py before adding one.
FOR_EVERY_CALL = """
    __main__ agents agents.claims agents.claims.effects agents.claims.quick_scan agents.clients agents.clients.hooks
    agents.clients.{client} agents.clients.{client}.hooks agents.hooks agents.hooks.hook agents.hooks.hook_call
    agents.hooks.policy core core.clients core.errors core.limits system system.private system.repo_paths
"""
FOR_A_FINGERPRINT = """
    agents.record agents.record.database agents.record.fingerprints agents.record.hashes agents.record.shapes
    agents.record.store agents.record.trie core.litter core.own_files system.quick_git
"""
LIST_IMPORTS = """
import sys, __future__, atexit, gc, hashlib, json, runpy, importlib.util{more}
before = set(sys.modules)
import couldfail.__main__
couldfail.__main__.main()
print(*sorted(set(sys.modules) - before - {{"couldfail"}}))
"""


@pytest.mark.parametrize("client", ["claude", "codex"])
@pytest.mark.parametrize(
    ("command", "ours", "standard"),
    [
        ("ls -la | head", FOR_EVERY_CALL, ""),
        ("pytest", FOR_EVERY_CALL + FOR_A_FINGERPRINT, ", sqlite3, zlib"),
    ],
    ids=["reading", "testing"],
)
def test_the_hook_before_a_command_imports_only_the_listed_modules(calc, client, command, ours, standard):
    calc.env["COULDFAIL_HOME"] = calc.env["HOME"]
    payload = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}}
    script = LIST_IMPORTS.format(more=standard)
    done = calc.run(sys.executable, "-c", script, "hook", client, input=json.dumps(payload))
    assert set(done.stdout.split()) == {f"couldfail.{name}" for name in ours.format(client=client).split()}


def test_the_hook_after_a_passing_run_loads_neither_the_configuration_nor_redaction(calc):
    payload = {"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": {"command": "pytest"}}
    payload["tool_response"] = {"stdout": "4 passed in 0.10s"}
    script = LIST_IMPORTS.format(more="")
    loaded = set(
        calc.run(sys.executable, "-c", script, "hook", "claude", input=json.dumps(payload)).stdout.split()
    )
    assert "couldfail.agents.claims.results" in loaded
    assert not loaded & {"msgspec", "couldfail.core.config", "couldfail.core.redaction"}


@pytest.mark.parametrize(
    "text", ['{"version": 1, "fre', "", "[]", '{"version": 1, "mode": "enfprce"}', '{"version": 99}']
)
def test_the_user_is_told_when_the_policy_cannot_be_read(hooks, text):
    file = Path(hooks.repo.folder, policy.NAME)
    file.write_text(text)
    for event in ("SessionStart", "Stop"):
        message = json.loads(hooks.send(event))["systemMessage"]
        assert "The hooks are off" in message
        assert policy.NAME in message
    assert hooks.send("PreToolUse", tool_name="Bash", tool_input={"command": "pytest"}) == ""
    assert file.read_text() == text
