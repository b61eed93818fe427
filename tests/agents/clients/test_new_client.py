"""A client is one package and one registry entry. The one in `extra/` is added without an edit to the source."""

import json
import re
from pathlib import Path

import pytest

import couldfail
from couldfail.core.clients import CLIENTS
from tests.agents.hooks.agents import CALC

HERE = Path(__file__).parent


@pytest.fixture
def calc(project):
    project.env["PYTHONPATH"] = str(HERE / "extra")
    return project.commit(CALC)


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
        words += [
            f"{client.folder}/",
            f'"{client.folder}"',
            client.variable_prefix,
            *client.session_variables,
        ]
    pattern = re.compile("|".join(re.escape(word) for word in words if word))
    own = [source / "core/clients.py", *(source / "agents/clients" / client.name for client in CLIENTS)]
    others = (file for file in source.rglob("*.py") if not any(map(file.is_relative_to, own)))
    assert {str(file): found for file in others if (found := pattern.findall(file.read_text()))} == {}
