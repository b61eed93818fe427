"""Reads the examples out of the README and the docs."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = {page.name: page.read_text() for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}
_FENCE = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")


def blocks(name, language):
    return [text for kind, text in _FENCE.findall(PAGES[name]) if kind == language]


def spans(name):
    """What stands between single backticks."""
    found = re.findall(r"`([^`]+)`", _FENCE.sub("", PAGES[name]))
    return [span.replace("\n", " ").replace("\\|", "|") for span in found]


def commands(name):
    """The words after each `couldfail`, up to a redirection. Brackets around what is optional are dropped."""
    lines = [*spans(name), *(line for _, text in _FENCE.findall(PAGES[name]) for line in text.splitlines())]
    for line in lines:
        for found in re.finditer(r"(?:^|again: |\$\(|&& )couldfail ((?:(?! [>|&#]|\)).)*)", line):
            yield shlex.split(re.sub(r"[][]", "", found[1]))
