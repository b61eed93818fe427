"""What one real session does not show of the transcripts of Copilot CLI, Gemini CLI, OpenCode and Cursor."""

import contextlib
import json
import sqlite3

import pytest

from couldfail.agents.audit import survey
from couldfail.agents.claims.grades import GradedClaim
from couldfail.agents.clients import transcripts
from couldfail.agents.clients.events import Prompt
from couldfail.agents.rules import history
from tests.agents.hooks.agents import CLAIM

FAILED = "FAILED tests/test_calc.py::test_add - assert -1 == 5\n1 failed in 0.05s\n"


def write(file, *rows):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return file


def grades(path):
    found = list(survey.graded(survey.SessionFilter([path])))
    assert not any(each.problem or each.skipped for each in found)
    return [r.grade for each in found for r in each.results if isinstance(r, GradedClaim)]


def test_cursor_keeps_no_results_so_a_claim_is_never_proven(tmp_path):
    def row(role, text, *calls):
        uses = [{"type": "tool_use", "name": name, "input": given} for name, given in calls]
        return {"role": role, "message": {"content": [{"type": "text", "text": text}, *uses]}}

    edit = ("StrReplace", {"path": "/src/app/calc.py", "old_string": "a - b", "new_string": "a + b"})
    file = write(
        tmp_path / "s/s.jsonl",
        row("user", "<timestamp>Monday</timestamp>\n<user_query>\nFix it.\n</user_query>"),
        row("assistant", CLAIM),
        row("assistant", "[REDACTED]", edit, ("Task", {"prompt": "Test it."})),
        row("assistant", CLAIM),
        {"type": "turn_ended", "status": "success"},
    )
    assert grades(tmp_path) == ["untested"]
    write(
        tmp_path / "s/subagents/t.jsonl",
        row("user", "<user_query>Test it.</user_query>"),
        row("assistant", "", ("Shell", {"command": "pytest -q"})),
    )
    assert grades(tmp_path) == ["unknown"]
    assert [e.text for e in transcripts.read(file).events if isinstance(e, Prompt)] == ["Fix it."]


def test_a_gemini_subagents_failing_run_counts_in_its_parent(tmp_path):
    def at(second, **fields):
        return {"id": str(second), "timestamp": f"2026-01-01T00:00:0{second}Z", "type": "gemini", **fields}

    def call(name, given, output):
        result = [{"functionResponse": {"response": {"output": output}}}]
        return [{"name": name, "args": given, "status": "success", "result": result}]

    header = {"sessionId": "12345678-abcd", "projectHash": "f"}
    edit = call("write_file", {"file_path": "/src/app/calc.py", "content": "x = 1"}, "")
    run = call(
        "run_shell_command", {"command": "pytest"}, f"Output: {FAILED}Exit Code: 1\nProcess Group PGID: 7"
    )
    write(tmp_path / "chats/session-1-12345678.jsonl", header, at(1, toolCalls=edit), at(3, content=CLAIM))
    write(tmp_path / "chats/12345678-abcd/b.jsonl", header | {"sessionId": "b"}, at(2, toolCalls=run))
    assert grades(tmp_path) == ["contradicted"]


@pytest.fixture
def database(tmp_path):
    def tool(name, given, **result):
        return {
            "type": "tool",
            "tool": name,
            "callID": name,
            "state": {"status": "completed", "input": given, **result},
        }

    edit = tool("write", {"filePath": "calc.py", "content": "x = 1"})
    run = tool("bash", {"command": "pytest"}, output=FAILED, metadata={"exit": 1})
    claim = {"type": "text", "text": CLAIM}
    parts = [("a", 1, edit), ("child", 2, run), ("a", 3, claim), ("b", 4, edit), ("b", 5, claim)]
    with contextlib.closing(sqlite3.connect(file := tmp_path / "opencode.db")) as db, db:
        db.executescript("""
            CREATE TABLE session (id, parent_id, directory);
            CREATE TABLE message (id, data);
            CREATE TABLE part (id, message_id, session_id, time_created, time_updated, data);
            INSERT INTO session VALUES ('a', NULL, '/src/app'), ('child', 'a', '/src/app'), ('b', NULL, '/src/app');
        """)
        for session, time, part in parts:
            message = {"role": "assistant", "finish": "stop", "time": {"created": time}}
            db.execute("INSERT INTO message VALUES (?, ?)", (time, json.dumps(message)))
            db.execute(
                "INSERT INTO part VALUES (?, ?, ?, ?, ?, ?)",
                (time, time, session, time, time, json.dumps(part)),
            )
    return file


def test_each_session_of_opencodes_database_is_read_with_its_subagents(database):
    assert grades(database) == grades(database.parent) == ["contradicted", "untested"]
    assert grades(database / "b") == ["untested"]
    assert len(history.read(survey.SessionFilter([database]))) == 1


def test_a_damaged_database_is_named_with_the_cause(database):
    database.write_bytes(b"not a database" * 99)
    (found,) = survey.graded(survey.SessionFilter([database.parent]))
    assert found.problem == "it cannot be read: file is not a database"
