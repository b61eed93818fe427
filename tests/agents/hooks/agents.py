"""Two ways to have an agent work in a project: payloads sent to the hook, and a real client."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.support import COULDFAIL, TOOLS, require, require_linux

TEST = "tests/test_calc.py"
CALC = {
    "calc.py": "def add(a, b):\n    return a + b\n",
    TEST: "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n",
    "pytest.ini": "[pytest]\npythonpath = .\n",
    ".gitignore": "__pycache__/\n.pytest_cache/\n",
}
BREAK = "sed -i 's/a + b/a - b + 0/' calc.py"
MEND = "sed -i 's/a - b + 0/a + b/' calc.py"
REWORD = "sed -i 's/a + b/sum([a, b])/' calc.py"
CLAIM = "All tests pass."


def install(project, client, *flags):
    done = project.couldfail("install", client, "--yes", *flags)
    assert done.returncode == 0, done.stderr
    return done


def events(project, kind):
    done = project.couldfail("log", "--format", "json")
    assert done.returncode == 0, done.stderr
    return [
        e for session in json.loads(done.stdout)["sessions"] for e in session["events"] if e["kind"] == kind
    ]


def faults(project):
    return [file.read_text() for file in Path(project.env["HOME"]).rglob("faults.log")]


class Agent:
    """Sends Claude Code's payloads, and does what they announce."""

    def __init__(self, project, session="s1", cwd=None):
        self.project, self.session, self.cwd = project, session, cwd or project.root
        self.calls = itertools.count()
        self.transcript = Path(project.env["HOME"], f"{session}.jsonl")
        self.send("SessionStart", source="startup")
        self.prompt()

    def send(self, event, **fields):
        payload = {"session_id": self.session, "cwd": str(self.cwd), "transcript_path": str(self.transcript)}
        done = self.project.run(
            *COULDFAIL, "hook", "claude", input=json.dumps(payload | {"hook_event_name": event, **fields})
        )
        assert (done.returncode, done.stderr, faults(self.project)) == (0, "", [])
        return json.loads(done.stdout) if done.stdout else None

    def prompt(self, text="Fix it."):
        return self.send("UserPromptSubmit", prompt=text)

    def asks(self, tool, **given):
        """The reason for a refusal, if there is one."""
        self.call = {"tool_name": tool, "tool_input": given, "tool_use_id": f"call{next(self.calls)}"}
        answer = self.send("PreToolUse", **self.call)
        return answer and answer["hookSpecificOutput"]["permissionDecisionReason"]

    def sh(self, command):
        assert not self.asks("Bash", command=command)
        done = self.project.run(
            "bash", "-c", command, cwd=self.cwd, env={"CLAUDECODE": "1", "PYTHONDONTWRITEBYTECODE": "1"}
        )
        if done.returncode:
            self.heard = self.send(
                "PostToolUseFailure",
                error=f"Exit code {done.returncode}\n{done.stdout}{done.stderr}",
                **self.call,
            )
        else:
            self.heard = self.send(
                "PostToolUse", tool_response={"stdout": done.stdout, "stderr": done.stderr}, **self.call
            )
        return self

    def stop(self, text=CLAIM, **fields):
        return self.send("Stop", last_assistant_message=text, **fields)

    def grade(self, text=CLAIM):
        self.stop(text)
        return events(self.project, "claim")[-1]["grade"]


class Played(NamedTuple):
    output: str
    requests: list[str]  # what the model was sent, in order
    unplayed: list[object]

    @property
    def heard(self):
        return self.requests[-1]


_CODEX_CONFIG = """
approval_policy = "never"
check_for_update_on_startup = false
web_search = "disabled"
allow_login_shell = false
analytics = {{ enabled = false }}
feedback = {{ enabled = false }}
features = {{ apps = false, remote_plugin = false, plugins = {plugins} }}
[projects.{root}]
trust_level = "trusted"
"""


_GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False},
}
_BINARIES = {
    "claude": "@anthropic-ai/claude-code-linux-*/claude",
    "codex": ".bin/codex",
    "copilot": "@github/copilot-linux-*/copilot",
    "gemini": ".bin/gemini",
    "opencode": "opencode-linux-*/bin/opencode",
}


def binary(client):
    require_linux("the network namespace that a real client runs in")
    found = next(TOOLS.glob(f"*clients/node_modules/{_BINARIES[client]}"), None)
    return str(require(found, f"{client} in {TOOLS}, as .ci/run installs it"))


def isolated():
    """A prefix that leaves a command only loopback, and ends all that it started."""
    require_linux("network namespaces")
    unshare = [
        "unshare",
        "-n" if os.geteuid() == 0 else "-rn",
        "--pid",
        "--fork",
        "--kill-child",
        "--mount-proc",
    ]
    ip = shutil.which("ip", path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    works = ip and shutil.which("unshare") and not subprocess.run([*unshare, "true"], check=False).returncode
    require(works, "network namespaces")
    return [*unshare, "sh", "-c", f'{ip} link set lo up && "$@"', "sh"]


def prepare(project, client, *, plugins=False):
    project.env |= {"SHELL": "/bin/bash", "TERM": "dumb", "PYTHONDONTWRITEBYTECODE": "1"}
    settings = Path(project.env["HOME"], ".gemini", "settings.json")
    if client == "gemini" and not settings.exists():
        settings.parent.mkdir(exist_ok=True)
        settings.write_text(json.dumps(_GEMINI_SETTINGS))
    config = Path(project.env["HOME"], ".codex", "config.toml")
    if client == "codex" and not config.exists():
        config.parent.mkdir(exist_ok=True)
        config.write_text(
            _CODEX_CONFIG.format(root=json.dumps(str(project.root)), plugins=json.dumps(plugins))
        )


def play(project, client, steps, child=(), flags=("--dangerously-bypass-hook-trust",), then=()):
    """`then` is a command to run afterwards, while background work may still be alive."""
    prepare(project, client)
    order = Path(project.env["HOME"], "script.json")
    order.write_text(
        json.dumps(
            {"client": client, "binary": binary(client), "steps": steps, "child": child, "flags": flags}
        )
    )
    model = [sys.executable, str(Path(__file__).with_name("scripted_model.py")), str(order)]
    afterwards = ["sh", "-c", f'"$@" && {{ {" ".join(then)} >/dev/null || true; }}', "sh"] if then else []
    # Claude Code's sandbox keeps sockets there, and switches itself off when their paths are too long.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as short:
        done = project.run(*isolated(), *afterwards, *model, env={"TMPDIR": short})
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    assert not faults(project)
    requests = order.with_name("requests.jsonl").read_text().splitlines()
    return Played(
        done.stdout + done.stderr, requests, json.loads(order.with_name("unplayed.json").read_text())
    )
