"""Keeps users' text from being obeyed by a terminal, or by the CI service that reads a job's log."""

import os
import re

_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
# Each pattern here matches the one character after which a backslash makes a command harmless.
_ANYWHERE = (
    r"#(?=#(?i:vso|teamcity)?\[)"  # GitHub, Azure Pipelines and TeamCity
    r"|_(?=(?:start|end):\d{9})(?<=section_)"  # GitLab
    r"|\[(?=\[ATTACHMENT\|)"  # GitLab and Jenkins, in a JUnit report
)
_GITHUB = r"|^[^\S\n]*:(?=:(?i:error|warning|notice|debug|(?:end)?group|echo|\w+-[\w-]+)(?:\s|::))"
# Diffs and Go's tests start lines like this, so these are escaped on Buildkite alone.
_BUILDKITE = r"|^(?:-(?=--\s)|\+(?=\+\+\s)|~(?=~~\s)|\^(?=\^\^\s))"


def escape(text: str) -> str:
    text = re.sub(_CONTROL, lambda found: ascii(found[0])[1:-1], text)
    commands = _ANYWHERE + _GITHUB + (_BUILDKITE if os.environ.get("BUILDKITE") else "")
    return re.sub(commands, r"\g<0>\\", text, flags=re.MULTILINE)


def escape_json(document: str) -> str:
    """The same data. No line of JSON starts with users' text, and control characters are escaped already."""
    return re.sub(_ANYWHERE, lambda found: f"\\u{ord(found[0]):04x}", document)
