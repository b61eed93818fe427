"""Tells the shim how to run `cargo test`. It is loaded as a script, so it imports nothing of couldfail."""

import json
import re
from typing import Any


def is_test_run(args: list[str]) -> bool:
    return next((word for word in args if not word.startswith("+")), "") == "test"  # as in `+nightly test`


def test_arguments(args: list[str], order: dict[str, Any]) -> list[str]:
    """Return the project's arguments, narrowed to the ordered tests and asking for the build's messages."""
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


def as_printed(line: bytes, args: list[str]) -> bytes:
    """Return a line of output, or nothing for one of the build's messages that we asked for."""
    if not line.startswith(b'{"reason"'):
        return line
    try:
        json.loads(line)
    except ValueError:
        return line
    return b""
