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
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import Request, urlopen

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
        case "mcp":
            return f"mcp__couldfail__{args[0]}", {}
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


def copilot_call(op, *args):
    match op:
        case "sh" | "background":
            mode = "sync" if op == "sh" else "async"
            return "bash", {"command": args[0], "description": "Run it", "mode": mode, "shellId": op}
        case "read":
            return "view", {"path": os.path.abspath(args[0])}
        case "wait":
            return "read_bash", {"shellId": "background", "delay": 60}
        case "edit":
            return "edit", {"path": os.path.abspath(args[0]), "old_str": args[1], "new_str": args[2]}
    return None


def opencode_call(op, *args):
    match op:
        case "sh":
            return "bash", {"command": args[0], "description": "Run it"}
        case "read":
            return "read", {"filePath": os.path.abspath(args[0])}
        case "edit":
            return "edit", {"filePath": os.path.abspath(args[0]), "oldString": args[1], "newString": args[2]}
    return None


def gemini_call(op, *args):
    match op:
        case "sh":
            return "run_shell_command", {"command": args[0]}
        case "read":
            return "read_file", {"file_path": args[0]}
        case "edit":
            change = {"instruction": "Change it.", "old_string": args[1], "new_string": args[2]}
            return "replace", {"file_path": args[0], **change}
    return None


def chat_events(number, text, call):
    delta = {"role": "assistant", "content": text}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        request = {"index": 0, "id": f"call_{number:04}", "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [request]}
    chunk = {"id": f"chat_{number:04}", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
    ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    return [
        chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        chunk | {"choices": [ending], "usage": usage},
        "[DONE]",
    ]


def gemini_events(number, text, call):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": text}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": usage}]


def streamed(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    return (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"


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
        if script["client"] != "claude":
            return "steps" if request.get("tools") else None
        opening = itertools.takewhile(lambda message: message["role"] != "assistant", request["messages"])
        return (
            None if not request.get("tools") else "child" if CHILD in json.dumps(list(opening)) else "steps"
        )

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "count_tokens" in self.path:
            return self.send("application/json", '{"input_tokens":100}')
        _, to_call, encode = CLIENTS[script["client"]]
        lane, text, call = self.lane(request), "Stopping here.", None
        if lane:
            with order.with_name("requests.jsonl").open("a") as stream:
                print(
                    json.dumps(request.get("messages") or request.get("contents") or request["input"]),
                    file=stream,
                )
        while lane and script[lane] and not call:
            op, *args = script[lane].pop(0)
            if op == "say":
                text = args[0]
                break
            call = to_call(op, *args)
        events = encode(next(self.numbers), text, call)
        return self.send("text/event-stream", "".join(map(streamed, events)))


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


def copilot(url):
    env = {"COPILOT_OFFLINE": "true", "COPILOT_MODEL": "scripted", "COPILOT_PROVIDER_BASE_URL": f"{url}/v1"}
    return ["-p", "Fix add().", "--allow-all-tools", "--trust-folder"], env


def gemini(url):
    env = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    arguments = ["-p", "Fix add().", "-m", "gemini-2.5-pro", "--approval-mode", "yolo"]
    return arguments, env | {"GEMINI_CLI_NO_RELAUNCH": "true"}


def opencode(url):
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{url}/v1"}}
    config = {"model": "local/scripted", "share": "disabled", "snapshot": False}
    config["provider"] = {"local": provider | {"models": {"scripted": {}}}}
    off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
    env = {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "npm_config_offline": "true", "PWD": os.getcwd()}
    arguments = ["serve", "--port", "0"] if "serve" in script["flags"] else ["run", "Fix add()."]
    return arguments, env | {f"OPENCODE_DISABLE_{name}": "1" for name in off}


def post(url, body):
    request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    with urlopen(request, timeout=180) as answer:
        return json.load(answer)


def prompt_a_server(command, env):
    """Do as OpenCode's terminal UI does: prompt a server, which lives on when the agent stops."""
    server = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
    try:
        url = next(line for line in server.stdout if "listening on" in line).split()[-1]
        session = post(f"{url}/session", {})["id"]
        post(f"{url}/session/{session}/message", {"parts": [{"type": "text", "text": "Fix add()."}]})
        deadline = time.monotonic() + 120
        while script["steps"] and time.monotonic() < deadline:
            time.sleep(0.2)
        until_let_through = "until couldfail log --exit-code >/dev/null; do sleep 3; done"
        return subprocess.run(["sh", "-c", until_let_through], timeout=60).returncode
    finally:
        server.kill()
        server.wait()


CLIENTS = {
    "claude": (claude, claude_call, claude_events),
    "codex": (codex, codex_call, codex_events),
    "copilot": (copilot, copilot_call, chat_events),
    "gemini": (gemini, gemini_call, gemini_events),
    "opencode": (opencode, opencode_call, chat_events),
}

if __name__ == "__main__":
    order = Path(sys.argv[1])
    script = json.loads(order.read_text())
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    arguments, variables = CLIENTS[script["client"]][0](f"http://127.0.0.1:{server.server_port}")
    command, env = [script["binary"], *arguments], os.environ | variables
    if arguments[0] == "serve":
        status = prompt_a_server(command, env)
    else:
        status = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, timeout=180).returncode
    order.with_name("unplayed.json").write_text(json.dumps(script["steps"] + script["child"]))
    sys.exit(status)
