"""Writes one script of steps as each client's transcript."""

import itertools
import json

ROOT = "/work/shop"
GREEN, RED = (
    "3 passed in 0.10s",
    "FAILED tests/test_a.py::test_b - assert 1 == 2\n1 failed, 2 passed in 0.10s",
)


def user(text="Fix it."):
    return ("user", text)


def say(text):
    return ("say", text)


def sh(command, output="", status=0):
    return ("sh", command, output, status)


def edit(path="shop/cart.py", old="return 1", new="return 2"):
    return ("edit", path if path.startswith("/") else f"{ROOT}/{path}", old, new)


def _stamped(rows, day):
    return [
        {**row, "timestamp": f"2026-01-{day:02}T10:{n // 60:02}:{n % 60:02}Z"} for n, row in enumerate(rows)
    ]


def claude(steps, day=1, **common):
    rows = []

    def add(kind, content):
        rows.append(
            {
                "type": kind,
                "uuid": f"u{day}-{len(rows)}",
                "cwd": ROOT,
                "message": {"content": content},
                **common,
            }
        )

    for number, (kind, *args) in enumerate(steps):
        if kind in ("user", "say"):
            add("user" if kind == "user" else "assistant", [{"type": "text", "text": args[0]}])
            continue
        given = (
            {"command": args[0]}
            if kind == "sh"
            else dict(zip(("file_path", "old_string", "new_string"), args, strict=True))
        )
        add(
            "assistant",
            [
                {
                    "type": "tool_use",
                    "id": f"t{number}",
                    "name": "Bash" if kind == "sh" else "Edit",
                    "input": given,
                }
            ],
        )
        failed = kind == "sh" and bool(args[2])
        text = f"Exit code {args[2]}\n{args[1]}" if failed else args[1]
        add(
            "user",
            [{"type": "tool_result", "tool_use_id": f"t{number}", "content": text, "is_error": failed}],
        )
    return _stamped(rows, day)


def codex(steps, day=2, style="plain", **meta):
    """`style` is plain calls, code mode's scripts, or scripts with items."""
    rows = [{"type": "session_meta", "payload": {"id": f"thread-{day}", "cwd": ROOT, **meta}}]

    def add(kind, **payload):
        rows.append({"type": kind, "payload": payload, "ordinal": len(rows)})

    for number, ((kind, *args), following) in enumerate(
        itertools.zip_longest(steps, steps[1:], fillvalue=("user",))
    ):
        call = {"call_id": f"c{number}"}
        if kind == "user":
            add("event_msg", type="user_message", message=args[0])
        elif kind == "say":
            add("response_item", type="message", role="assistant", content=[{"text": args[0]}])
            if following[0] == "user":
                add("event_msg", type="task_complete")
        elif kind == "edit":
            old, new = (
                "".join(f"{sign}{line}\n" for line in text.split("\n"))
                for sign, text in zip("-+", args[1:], strict=True)
            )
            add(
                "response_item",
                type="custom_tool_call",
                name="apply_patch",
                input=f"*** Update File: {args[0]}\n{old}{new}",
                **call,
            )
            add("response_item", type="custom_tool_call_output", output="Success. Updated", **call)
        elif style == "plain":
            add(
                "response_item",
                type="function_call",
                name="exec_command",
                arguments=json.dumps({"cmd": args[0]}),
                **call,
            )
            add(
                "response_item",
                type="function_call_output",
                output=f"Process exited with code {args[2]}\nOutput:\n{args[1]}",
                **call,
            )
        else:
            script = f"text(await tools.exec_command({{cmd: {json.dumps(args[0])}}}));"
            add("response_item", type="custom_tool_call", name="exec", input=script, **call)
            printed = json.dumps({"exit_code": args[2], "output": args[1]})
            if style == "items":
                item = {"command": ["bash", "-c", args[0]], "cwd": f"file://{ROOT}", "exit_code": args[2]}
                add(
                    "event_msg",
                    type="item_completed",
                    item={"type": "CommandExecution", "aggregated_output": args[1], **item},
                )
                printed = "the script kept the result to itself"
            parts = [{"text": "Script completed\nOutput:\n"}, {"text": printed}]
            add("response_item", type="custom_tool_call_output", output=parts, **call)
    return _stamped(rows, day)


def save(file, rows):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file
