"""Tells the shim how to run `bun test`. It is loaded as a script, so it imports nothing of couldfail."""

import json
import os
import re
import tempfile
from pathlib import Path
from typing import Any

_COVERAGE_KEY = re.compile(rb"(?m)^(\s*(?:test\.)?)(coverage)")


def is_test_run(args: list[str]) -> bool:
    return next((word for word in args if not word.startswith("-")), "") == "test"


def test_arguments(args: list[str], order: dict[str, Any]) -> list[str]:
    """Return the project's arguments, asking for reports in a new folder. The output is to go there too."""
    folder = Path(tempfile.mkdtemp(dir=order["reports"]))
    launch = {"kind": "bun", "pid": os.getpid(), "file": str(folder), "folder": os.getcwd()}
    with open(order["events"], "a") as events:
        print(json.dumps(launch), file=events)
    order["events"] = str(folder / "output")

    settings = Path("bunfig.toml").read_bytes() if os.path.isfile("bunfig.toml") else b""
    covers = re.search(rb"(?m)^\s*(test\.)?coverage\s*=\s*true", settings) or "--coverage" in " ".join(args)
    own = [
        f"--preload={order['probe']}/bun.cjs",
        "--reporter=junit",
        f"--reporter-outfile={folder}/junit.xml",
    ]
    args = _without(args, r"--(bail|watch)", value=r"\d+")
    if covers and order["as_is"]:
        Path(order["probe"], "covering").touch()
        return [*args, *own]
    if _COVERAGE_KEY.search(settings):  # these would overrule our flags, or fail a part of the suite
        (folder / "bunfig.toml").write_bytes(_COVERAGE_KEY.sub(rb"\1unused_\2", settings))
        own.append(f"--config={folder}/bunfig.toml")
    if order["covers"]:
        own += ["--coverage", "--coverage-reporter=lcov", f"--coverage-dir={folder}"]
    return [*_without(_without(args, r"--coverage-\w+", value=".*"), "--coverage", value=""), *own]


def _without(args: list[str], flag: str, value: str) -> list[str]:
    """Return the arguments without a flag, and without the word after it if that matches `value`."""
    return [
        word
        for before, word in zip(["", *args], args, strict=False)
        if not re.fullmatch(f"{flag}(=.*)?", word)
        and not (re.fullmatch(flag, before) and re.fullmatch(value, word))
    ]


def as_printed(line: bytes, args: list[str]) -> bytes:
    return line
