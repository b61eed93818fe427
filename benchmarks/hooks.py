"""Time the tool hooks on a repository of 20,000 files, beside `python -c pass` and `git status`.

Exits 1 if a hook takes more than 3 times `python -c pass`, plus 1.5 times `git status` where it does more than look.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.casefile import GIT_ENVIRONMENT
from benchmarks.projects import user_environment

PASSED = {"stdout": "....\n4 passed in 0.10s\n", "stderr": ""}
HOOKS = (
    ("before `ls`", "PreToolUse", "Bash", {"command": "ls -la"}, False),
    ("after `ls`", "PostToolUse", "Bash", {"command": "ls -la"}, False),
    (
        "before an edit",
        "PreToolUse",
        "Edit",
        {"file_path": "a.py", "old_string": "a", "new_string": "b"},
        False,
    ),
    ("before `pytest`: a fingerprint", "PreToolUse", "Bash", {"command": "pytest -q"}, True),
    ("after `pytest`: the parser", "PostToolUse", "Bash", {"command": "pytest -q"}, True),
)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.hooks", description=__doc__)
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--repeat", type=int, default=31)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "project")
        env = user_environment() | GIT_ENVIRONMENT | {"HOME": folder, "COULDFAIL_HOME": folder}
        for number in range(options.files):
            file = root / f"part{number // 500}" / f"unit{number // 20}" / f"file{number}.py"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"value = {number}\n")
        time.sleep(1.1)  # or git would read every file again, as too new for its index
        subprocess.run(
            "git init -q && git add . && git -c gc.auto=0 commit -qm start",
            shell=True,
            cwd=root,
            env=env,
            check=True,
        )
        file.write_text("value = 0\n")

        def timed(argv: list[str], payload: object = None) -> float:
            started = time.perf_counter()
            subprocess.run(
                argv, cwd=root, env=env, input=json.dumps(payload).encode(), capture_output=True, check=True
            )
            return (time.perf_counter() - started) * 1000

        times: dict[str, list[float]] = {}
        for number in range(options.repeat):
            times.setdefault("python", []).append(timed([sys.executable, "-c", "pass"]))
            times.setdefault("git", []).append(timed(["git", "status"]))
            for name, event, tool, given, _ in HOOKS:
                payload = {
                    "hook_event_name": event,
                    "tool_name": tool,
                    "tool_input": given,
                    "tool_response": PASSED,
                }
                payload |= {"session_id": "s", "tool_use_id": str(number), "cwd": str(root)}
                times.setdefault(name, []).append(
                    timed([sys.executable, "-P", "-m", "couldfail", "hook", "claude"], payload)
                )
        if faults := list(Path(folder).rglob("faults.log")):
            sys.exit(faults[0].read_text())
    python, git = median(times["python"]), median(times["git"])
    print(
        f"`python -c pass` {python:.0f} ms, `git status` {git:.0f} ms\n\n| Hook | ms | "
        "Times `python -c pass` | Limit, ms |\n|---|---|---|---|"
    )
    is_missed = False
    for name, *_, does_more in HOOKS:
        taken, limit = median(times[name]), 3 * python + 1.5 * git * does_more
        is_missed |= taken > limit
        print(f"| {name} | {taken:.0f} | {taken / python:.1f} | {limit:.0f} |")
    return int(is_missed)


if __name__ == "__main__":
    sys.exit(main())
