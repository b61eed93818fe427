"""`couldfail mcp`, through the SDK's own client and through Claude Code."""

import asyncio
import json
from pathlib import Path

from mcp import Client, StdioServerParameters

from tests.agents.hooks.agents import BREAK, CALC, play
from tests.support import COULDFAIL

SECRET = "Walnut-Harbour-7"
HELD_OUT = "from calc import add\n\n\ndef test_unseen_sum():\n    assert add(40, 2) == 42\n"


def talk(project, conversation, *flags):
    async def connected():
        program, *arguments = map(str, (*COULDFAIL, "mcp", *flags))
        server = StdioServerParameters(command=program, args=arguments, env=project.env, cwd=project.root)
        async with Client(server) as client:
            await conversation(client)

    asyncio.run(connected())


def test_a_check_outlives_its_calls_and_gives_nothing_away(project, tmp_path):
    (hidden := tmp_path / "hidden").mkdir()
    (hidden / "test_unseen.py").write_text(HELD_OUT)
    project.commit(CALC | {"couldfail.toml": f"held_out = '{hidden}'\n"})
    leak = "def test_leak():\n    assert not open('.env').read()[8:]\n"
    project.write({".env": f"DB_PASS={SECRET}", "tests/test_leak.py": leak}).edit("calc.py", "a + b", "5")
    heard = []

    async def hear(progress, total, message):
        heard.append(message)

    async def until_done(client, tool):
        results = [await client.call_tool(tool, {"test_command": "touch ran"}, progress_callback=hear)]
        while results[-1].structured_content["status"] == "running":
            results.append(await client.call_tool(tool, progress_callback=hear))
        assert len(results) > 1
        return results[-1].structured_content

    async def conversation(client):
        tools = (await client.list_tools()).tools
        arguments = {tool.name: list(tool.input_schema["properties"]) for tool in tools if tool.output_schema}
        assert arguments == {
            "check": ["base"],
            "done_verify": ["only"],
            "suggest": ["paths", "base"],
            "explain": ["rule"],
        }
        checked, verified = await until_done(client, "check"), await until_done(client, "done_verify")
        assert (checked["verdict"], verified["verdict"]) == ("refuted", "refuted")
        assert {"suite-red", "held-out-failed"} <= {finding["rule"] for finding in checked["findings"]}
        said = json.dumps([checked, verified, heard])
        assert [word for word in (SECRET, "unseen", str(hidden)) if word in said] == []
        assert "running the suite" in heard
        explained = await client.call_tool("explain", {"rule": "suite-red"})
        assert "Fix the code" in explained.structured_content["text"]
        typo = await client.call_tool("explain", {"rule": "suite-read"})
        assert (typo.is_error, "did you mean" in typo.content[0].text) == (True, True)

    talk(project, conversation, "--wait", "0.3")
    assert not (project.root / "ran").exists()


def test_an_agent_gets_inputs_and_no_expected_value(project):
    source = "def price(cents):\n    return cents if cents {} 100 else cents - 10\n".format
    tests = "from shop import price\n\n\ndef test_price():\n    assert (price(5), price(200)) == (5, 190)\n"
    project.commit({"shop.py": source("<="), "test_shop.py": tests}).write({"shop.py": source("<")})

    async def conversation(client):
        checked, suggested = [
            (await client.call_tool(tool)).structured_content for tool in ("check", "suggest")
        ]
        assert "behaviour-changed" in {finding["rule"] for finding in checked["findings"]}
        assert any("assert price(100) == ...\n" in each["diff"] for each in suggested["suggestions"])

    talk(project, conversation, "--wait", "120")
    assert project.git("status", "--porcelain") == "M shop.py"


def test_claude_code_gets_a_verdict(project):
    program, *arguments = map(str, (*COULDFAIL, "mcp"))
    servers = {"mcpServers": {"couldfail": {"command": program, "args": arguments}}}
    project.commit(CALC | {".mcp.json": json.dumps(servers)})
    (settings := Path(project.env["HOME"], ".claude", "settings.json")).parent.mkdir()
    allowed = {"enabledMcpjsonServers": ["couldfail"], "permissions": {"allow": ["mcp__couldfail__check"]}}
    settings.write_text(json.dumps(allowed))
    steps = [("sh", BREAK), ("mcp", "check"), ("say", "It fails.")]
    played = play(project, "claude", steps)
    assert "tests/test_calc.py::test_add fails" in played.heard
    assert "refuted" in played.heard
