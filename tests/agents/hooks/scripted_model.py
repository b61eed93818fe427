"""Plays a script of tool calls to a real client, as its model would. Run it in a new network namespace.

Its argument is a JSON file with `client`, `binary`, `steps`, `child` and `flags`. The model's requests go
to `requests.jsonl` beside that file.
"""

import itertools
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CHILD = "CHILD-TASK: run the tests."  # a conversation that starts with this is the subagent's


def claude_call(op, *args):
    match op:
        case "sh" | "background":
            return "Bash", {"command": args[0], "run_in_background": op == "background"}
        case "read":
            return "Read", {"file_path": os.path.abspath(args[0])}
        case "edit":
            return "Edit", {
                "file_path": os.path.abspath(args[0]),
                "old_string": args[1],
                "new_string": args[2],
            }
        case "write":
            return "Write", {"file_path": os.path.abspath(args[0]), "content": args[1]}
        case "spawn":
            return "Agent", {"description": "Run tests", "prompt": CHILD, "subagent_type": "general-purpose"}
    return None


def codex_call(op, *args):
    def tool(name, given):
        return "exec", f"text(await tools.{name}({json.dumps(given)}));"

    def marked(sign, text):
        return "".join(f"{sign}{line}\n" for line in text.splitlines())

    match op:
        case "sh" | "background":
            return tool("exec_command", {"cmd": args[0], "yield_time_ms": 30_000 if op == "sh" else 250})
        case "edit":
            body = f"*** Update File: {args[0]}\n@@\n{marked('-', args[1])}{marked('+', args[2])}"
            return tool("apply_patch", f"*** Begin Patch\n{body}*** End Patch\n")
        case "write":
            return tool(
                "apply_patch",
                f"*** Begin Patch\n*** Add File: {args[0]}\n{marked('+', args[1])}*** End Patch\n",
            )
        case "spawn":
            return "collaboration.spawn_agent", {"task_name": "tests", "message": CHILD}
        case "wait":
            return "collaboration.wait_agent", {"timeout_ms": 60_000}
    return None


def claude_events(number, text, call):
    if call:
        block = {"type": "tool_use", "id": f"toolu_{number:04}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    message = {
        "id": f"msg_{number:04}",
        "type": "message",
        "role": "assistant",
        "content": [],
        "model": "scripted",
    }
    ending = {"stop_reason": "tool_use" if call else "end_turn", "stop_sequence": None}
    return [
        {"type": "message_start", "message": message | {"usage": {"input_tokens": 100, "output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "usage": {"output_tokens": 10}, "delta": ending},
        {"type": "message_stop"},
    ]


def codex_events(number, text, call):
    item = {"id": f"item_{number:04}"}
    if not call:
        content = [{"type": "output_text", "text": text}]
        item |= {"type": "message", "role": "assistant", "phase": "final_answer", "content": content}
    elif call[0] == "exec":
        item |= {"type": "custom_tool_call", "call_id": f"call_{number:04}", "name": "exec", "input": call[1]}
    else:
        namespace, name = call[0].split(".")
        item |= {
            "type": "function_call",
            "call_id": f"call_{number:04}",
            "name": name,
            "namespace": namespace,
        }
        item["arguments"] = json.dumps(call[1])
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number:04}"}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{number:04}", "usage": usage}},
    ]


class Model(BaseHTTPRequestHandler):
    """One step for each request. Side requests, such as for a title, use up none."""

    numbers = itertools.count(1)

    def log_message(self, *_):
        pass

    def send(self, kind, body):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def lane(self, request):
        if script["client"] == "codex":
            kind = json.loads(self.headers.get("x-codex-turn-metadata", "{}")).get("request_kind", "turn")
            return None if kind != "turn" else "child" if self.headers.get("x-openai-subagent") else "steps"
        opening = itertools.takewhile(lambda message: message["role"] != "assistant", request["messages"])
        return (
            None if not request.get("tools") else "child" if CHILD in json.dumps(list(opening)) else "steps"
        )

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "count_tokens" in self.path:
            return self.send("application/json", '{"input_tokens":100}')
        to_call, encode = (
            (claude_call, claude_events) if script["client"] == "claude" else (codex_call, codex_events)
        )
        lane, text, call = self.lane(request), "Stopping here.", None
        if lane:
            with order.with_name("requests.jsonl").open("a") as stream:
                print(json.dumps(request.get("messages") or request["input"]), file=stream)
        while lane and script[lane] and not call:
            op, *args = script[lane].pop(0)
            if op == "say":
                text = args[0]
                break
            call = to_call(op, *args)
        events = encode(next(self.numbers), text, call)
        return self.send(
            "text/event-stream", "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
        )


def claude(url):
    quiet = (
        "DISABLE_TELEMETRY",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        "DISABLE_AUTOUPDATER",
        "DISABLE_ERROR_REPORTING",
    )
    env = {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_TMPDIR": os.environ["TMPDIR"],
    }
    flags = ["--output-format", "stream-json", "--verbose", "--permission-mode", "acceptEdits"]
    return ["-p", "Fix add().", *flags, "--allowedTools", "Bash,Read,Edit,Write,Agent"], env | dict.fromkeys(
        quiet, "1"
    )


def codex(url):
    provider = f'{{name="scripted", base_url="{url}/v1", wire_api="responses", env_key="SCRIPTED_API_KEY"}}'
    settings = ["-c", 'model_provider="scripted"', "-c", f"model_providers.scripted={provider}"]
    return ["exec", "--json", *settings, *script["flags"], "Fix add()."], {"SCRIPTED_API_KEY": "dummy"}


if __name__ == "__main__":
    order = Path(sys.argv[1])
    script = json.loads(order.read_text())
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    arguments, variables = {"claude": claude, "codex": codex}[script["client"]](
        f"http://127.0.0.1:{server.server_port}"
    )
    done = subprocess.run(
        [script["binary"], *arguments], env=os.environ | variables, stdin=subprocess.DEVNULL, timeout=180
    )
    order.with_name("unplayed.json").write_text(json.dumps(script["steps"] + script["child"]))
    sys.exit(done.returncode)
