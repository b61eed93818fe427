"""Tells the shim how to run `go test`. It is loaded as a script, so it imports nothing of couldfail."""

import json
import os
from typing import Any


def is_test_run(args: list[str]) -> bool:
    return args[:1] == ["test"]


def test_arguments(args: list[str], order: dict[str, Any]) -> list[str]:
    """Return the project's arguments, narrowed to the ordered tests and asking for JSON and coverage."""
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


def as_printed(line: bytes, args: list[str]) -> bytes:
    """Return a line of output as the project's own arguments would have printed it."""
    if "-json" in args or not line.startswith((b'{"Time"', b'{"ImportPath"')):
        return line
    try:
        return str(json.loads(line).get("Output", "")).encode(errors="replace")
    except ValueError:
        return line
