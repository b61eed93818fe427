"""The hook, given payloads in the shapes of Copilot, VS Code, Gemini CLI, OpenCode and Cursor."""

import itertools
import json
from pathlib import Path

import pytest

from couldfail.agents.clients.hooks import protocol_for, sender
from couldfail.agents.clients.tool_calls import reader_for
from couldfail.agents.hooks import doctor
from couldfail.agents.record.store import Store
from tests.agents.hooks.agents import CLAIM, TEST, faults

FAILED = "FAILED tests/test_calc.py::test_add - assert -1 == 5\n1 failed in 0.05s\n"
PASSED = "1 passed in 0.01s\n"
RUN = {"command": "pytest -q"}
NUMBERS = itertools.count()


def copilot(event="PreToolUse", tool="Bash", given=RUN, **fields):
    call = {"tool_name": tool, "tool_input": given, "timestamp": f"time {next(NUMBERS)}"}
    return {"hook_event_name": event, "session_id": "s", **call, **fields}


def cursor(event="preToolUse", tool="Shell", given=RUN, **fields):
    common = {"conversation_id": "s", "generation_id": "g", "cursor_version": "3", "workspace_roots": []}
    return {"hook_event_name": event, **common, "tool_name": tool, "tool_input": given, "cwd": "", **fields}


def gemini(event="BeforeTool", tool="run_shell_command", given=RUN, **fields):
    return copilot(event, tool, given, **fields)


def opencode(event="before_tool", tool="bash", given=RUN, **fields):
    return {"event": event, "session": "s", "tool": tool, "args": given, **fields}


def send(hooks, client, payload):
    answer = hooks.call(client, "\ufeff" + json.dumps(payload))
    assert not faults(hooks.project)
    return json.loads(answer) if answer else None


def recorded(hooks, kind):
    return Store(hooks.repo.folder).entries(kind=kind)


def from_copilot(text):
    return "copilot", copilot(
        "PostToolUse", tool_result={"result_type": "success", "text_result_for_llm": text}
    )


def from_vs_code(text):
    return "copilot", copilot("PostToolUse", "run_in_terminal", tool_response=text)


def from_gemini(text):
    wrapped = f"<untrusted_context>\n{text}\n</untrusted_context>"
    return "gemini", gemini("AfterTool", tool_response={"llmContent": wrapped})


def from_cursor(**fields):
    return "cursor", cursor("postToolUseFailure" if "failure_type" in fields else "postToolUse", **fields)


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        (from_copilot(f"{PASSED}<shellId: 0 completed with exit code 0>"), 0),
        (from_copilot("<shellId: 9 completed with exit code 0>\n<shellId: 0 completed with exit code 1>"), 1),
        (from_copilot("<command with shellId: 3 is still running after 30 seconds. Wait for it.>"), None),
        (from_copilot(f"{PASSED}[done]"), None),
        (from_vs_code(f"{FAILED}\nCommand exited with code 1"), 1),
        (from_vs_code(PASSED), None),
        (from_gemini(f"Output: {PASSED}Process Group PGID: 7"), 0),
        (from_gemini(f"Output: {PASSED}Exit Code: 2\nBackground PIDs: 8, 9\nProcess Group PGID: 7"), 2),
        (from_gemini("Output: ..\nSignal: 9\nProcess Group PGID: 7"), None),
        (from_gemini("Command moved to background (PID: 7). Output hidden."), None),
        (from_gemini(f"In short: {PASSED}"), None),
        (("opencode", opencode("after_tool", output=FAILED, exit=1)), 1),
        (("opencode", opencode("after_tool", output=PASSED, exit=None)), None),
        (from_cursor(tool_output=json.dumps({"exitCode": 0, "stdout": PASSED})), 0),
        (from_cursor(tool_output=json.dumps({"exitCode": 1, "output": FAILED})), 1),
        (from_cursor(failure_type="error", error_message="Command failed with exit code 4"), 4),
        (from_cursor(failure_type="error", error_message=PASSED), 1),
        (from_cursor(failure_type="timeout", error_message=PASSED), None),
        (from_cursor(tool_output=json.dumps({"exitCode": False, "output": PASSED})), None),
        (from_cursor(tool_output=PASSED), None),
    ],
)
def test_a_result_is_read_truly_or_not_at_all(sent, code):
    client, payload = sent
    call, _ = reader_for(client).shell_result(protocol_for(client).parse(payload))
    assert call.exit_code == code
    assert code is not None or "passed" not in call.output


def test_the_sender_is_told_by_the_payload():
    claude = {"hook_event_name": "Stop", "transcript_path": "/home/a/.claude/projects/-a/s.jsonl"}
    sent = [claude, claude | {"timestamp": "now"}, copilot(), cursor()]
    assert [sender("claude", payload) for payload in sent] == ["claude", "claude", "copilot", "cursor"]
    assert sender("gemini", gemini()) == "gemini"


def edits(path, old, new):
    patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch\n"
    camel = {"filePath": path, "oldString": old, "newString": new}
    snake = {"file_path": path, "old_string": old, "new_string": new}
    return [
        ("claude", copilot(tool="Edit", given={"path": path, "old_str": old, "new_str": new})),
        ("claude", copilot(tool="Edit", given=patch)),
        ("claude", copilot(tool="multi_replace_string_in_file", given={"replacements": [camel]})),
        ("gemini", gemini(tool="replace", given=snake)),
        ("opencode", opencode(tool="edit", given=camel)),
        ("opencode", opencode(tool="apply_patch", given={"patchText": patch})),
        ("cursor", cursor(tool="StrReplace", given=json.dumps(snake))),
    ]


def test_each_edit_tool_may_add_a_test_but_not_alter_one(hooks):
    def refused(sent):
        return ["is frozen" in str(send(hooks, *each)) for each in sent]

    line = "    assert add(2, 3) == 5"
    assert all(refused(edits(TEST, line, "    assert True")))
    assert all(refused(edits(TEST, "assert  add(2,3)==5", "pass")))  # a client may match loosely
    assert not any(refused(edits(TEST, "from calc import add", "from calc import add  # the sum")))
    assert not any(refused(edits("calc.py", "no such text", "x")))
    whole = [
        ("copilot", copilot(tool="Write", given={"path": TEST, "file_text": ""})),
        ("gemini", gemini(tool="write_file", given={"file_path": TEST, "content": ""})),
        ("gemini", gemini(given={"command": "rm test_calc.py", "dir_path": "tests"})),
        ("opencode", opencode(given={"command": "rm test_calc.py", "workdir": "tests"})),
        ("claude", cursor(tool="Write", given={"file_path": TEST, "content": ""})),
        ("cursor", cursor(tool="Delete", given={"file_path": TEST})),
    ]
    assert all(refused(whole))
    reading = [
        ("copilot", copilot(tool="Edit", given={"command": "view", "path": TEST})),
        ("claude", copilot(tool="read_file", given={"filePath": TEST})),
        ("cursor", cursor(tool="Read", given={"file_path": TEST})),
    ]
    assert [send(hooks, *each) for each in reading] == [None, None, {}]


@pytest.mark.parametrize(
    "file", [".github/copilot/settings.json", ".opencode/opencode.json", ".cursor/hooks.json"]
)
def test_an_agent_may_not_edit_any_clients_hooks(hooks, file):
    assert send(hooks, "gemini", gemini(given={"command": f"echo {{}} > {file}"}))["decision"] == "deny"


def test_cursor_is_sent_back_twice_though_it_runs_the_hook_from_two_files(hooks):
    transcript = Path(hooks.project.env["HOME"], "s.jsonl")
    transcript.write_text(
        json.dumps({"role": "assistant", "message": {"content": [{"type": "text", "text": CLAIM}]}})
    )

    def both(event, **fields):
        payload = cursor(event, transcript_path=str(transcript), **fields)
        first, second = (send(hooks, client, payload) for client in ("cursor", "claude"))
        assert not second
        return first

    both("beforeSubmitPrompt", prompt="Fix it.")
    hooks.project.edit("calc.py", "a + b", "a - b")
    both("preToolUse", tool_use_id="1")
    both("postToolUseFailure", tool_use_id="1", failure_type="error", error_message=FAILED)
    assert not both("stop", status="aborted", loop_count=0)
    for number in range(2):
        message = both("stop", status="completed", loop_count=number)["followup_message"]
        assert "test_add" in message
        both("beforeSubmitPrompt", prompt=message, generation_id=f"g{number}")
    assert "followup_message" not in both("stop", status="completed", loop_count=2)
    assert [len(recorded(hooks, kind)) for kind in ("prompt", "begin", "end")] == [1, 1, 1]
    assert [(e.client, e.data["action"]) for e in recorded(hooks, "stop")] == [
        ("cursor", action) for action in ("block", "block", "warn")
    ]


def test_where_the_agent_cannot_be_sent_back_the_user_is_told_and_doctor_says_so(hooks):
    send(hooks, "opencode", opencode("session_start"))
    hooks.project.edit("calc.py", "a + b", "a - b")
    send(hooks, "opencode", opencode("after_tool", output=FAILED, exit=1))
    answer = send(hooks, "opencode", opencode("stop", text=CLAIM, can_send_back=False))
    assert "the last test run failed" in answer["tell_user"]
    assert [entry.data["action"] for entry in recorded(hooks, "stop")] == ["warn"]
    send(hooks, "claude", copilot("SessionStart", session_id="other"))
    details = {(item.client, item.name): item.detail for item in doctor.diagnose(hooks.repo).items}
    assert "cannot be sent back" in details["opencode", "limits"]
    assert "run `couldfail install copilot`" in details["copilot", "sessions"]


def test_a_copilot_subagent_works_in_its_parents_turn(hooks):
    child = {"session_id": "child", "parent_agent_id": "s"}
    _, ended = from_copilot(f"{FAILED}<shellId: 0 completed with exit code 1>")
    for payload in (copilot("UserPromptSubmit", prompt="Test it."), copilot(), ended, copilot("Stop")):
        send(hooks, "copilot", payload | child)
    assert [(e.session, e.kind) for e in Store(hooks.repo.folder).entries()] == [("s", "begin"), ("s", "end")]


def test_a_command_that_runs_again_is_a_new_run_though_calls_have_no_ids(hooks):
    for output in (f"{FAILED}Exit Code: 1\n", PASSED):
        send(hooks, "gemini", gemini())
        send(hooks, "gemini", gemini(given={"command": "make docs"}))
        send(hooks, *from_gemini(f"Output: {output}Process Group PGID: 7"))
    starts = [entry.call for entry in recorded(hooks, "begin")]
    assert [(e.call, e.data["status"]) for e in recorded(hooks, "end")] == [(starts[0], 1), (starts[2], 0)]
