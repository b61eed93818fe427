"""Stands in for `go` or `cargo` on PATH, so that a test run behind any script is selected and seen.

It runs as a script. Its first argument is the file that holds its order.
"""

import json
import os
import re
import subprocess
import sys
from functools import partial
from typing import Any


def _go(args: list[str], order: dict[str, Any]) -> list[str]:
    if order["folders"] is not None and "./..." in args:
        inside = [path for path in map(os.path.relpath, order["folders"]) if not path.startswith("..")]
        at = args.index("./...")
        args[at : at + 1] = [f"./{path}" for path in inside] or ["./..."]
    own = ["-json", "-count=1", f"-exec={order['exec']}", *([] if order["as_is"] else ["-vet=off"])]
    covers = any(word.startswith("-cover") for word in args)
    if order["cover"] and not any(word.startswith("-coverprofile") for word in args):
        own += [
            f"-coverprofile={order['events']}.cover",
            *([] if covers else [f"-coverpkg={order['cover']}"]),
        ]
    end = args.index("-args") if "-args" in args else len(args)
    return [args[0], *own, *args[1:end], *([f"-run={order['run']}"] if order["run"] else []), *args[end:]]


def _cargo(args: list[str], order: dict[str, Any]) -> list[str]:
    args = [word for word in args if word not in ("-q", "--quiet", "--no-fail-fast", "--nocapture")]
    end = args.index("--") if "--" in args else len(args)
    ours, theirs = (
        [*args[:end], "--no-fail-fast", "--message-format=json-render-diagnostics"],
        args[end + 1 :],
    )
    if order["skips_docs"] and not any(
        re.match(r"--(lib|bin|test|doc|all-targets|example|bench)", word) for word in ours
    ):
        ours.append("--tests")
    return [*ours, "--", *theirs, *(["--exact", *order["names"]] if order["names"] else [])]


def _shown(line: bytes) -> bytes:
    """As the command would have printed it."""
    try:
        event = json.loads(line) if line.startswith((b'{"Time"', b'{"ImportPath"', b'{"reason"')) else None
    except ValueError:
        return line
    return line if event is None else str(event.get("Output", "")).encode(errors="replace")


def main() -> None:
    with open(sys.argv[1], "rb") as stream:
        order = json.load(stream)
    program, args = order["program"], sys.argv[2:]
    verb = next((word for word in args if not word.startswith("+")), "")
    if verb != "test" or os.environ.get("COULDFAIL_INSIDE"):
        os.execv(program, [program, *args])
    wants_json = "-json" in args
    argv = [program, *(_go if order["tool"] == "go" else _cargo)(args, order)]
    env = os.environ | {"COULDFAIL_INSIDE": "1"}
    with (
        open(order["events"], "ab", buffering=0) as events,
        subprocess.Popen(argv, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as child,
    ):
        assert child.stdout
        events.write(b"couldfail-began " + os.fsencode(os.getcwd()) + b"\n")
        for line in iter(partial(child.stdout.readline, 1 << 24), b""):  # a line may never end
            events.write(line)
            sys.stdout.buffer.write(line if wants_json else _shown(line))
            sys.stdout.flush()
        events.write(b"\ncouldfail-ended\n")
    sys.exit(child.returncode)


if __name__ == "__main__":
    main()
