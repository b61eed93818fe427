"""Writes promoted rules into a managed block of an agent's instructions."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from couldfail.agents.rules.store import Rule
from couldfail.core.clients import CLIENTS
from couldfail.core.errors import UserError
from couldfail.core.redaction import PLAIN_MARK, redact
from couldfail.core.redaction.escapes import escape
from couldfail.system.state import write_atomically

BEGIN, END = b"<!-- couldfail rules: begin -->", b"<!-- couldfail rules: end -->"
TARGETS = {
    "agents": "AGENTS.md",
    **{client.name: client.instructions_file for client in CLIENTS if client.instructions_file},
}
_CURSOR = b"---\ndescription: What to do after known failures\nalwaysApply: true\n---\n"


def block(rules: Sequence[Rule], instructions: Sequence[str], budget: int) -> tuple[bytes, int]:
    """The instructions and the best-supported rules that fit in `budget` bytes, and how many those are."""
    best = sorted(rules, key=lambda rule: -(rule.evidence.repair_worked if rule.evidence else 0))
    sections = {
        b"## In this repository": instructions,
        b"## When a command fails": [f"{rule.when}: {rule.directive}" for rule in best],
    }
    lines, taken = [BEGIN], 0
    for heading, items in sections.items():
        for item in items:
            # Text from a transcript must not end the block, nor import a file with `@`, nor hide from a reviewer.
            text = escape(redact(" ".join(f"- {item}".split()), PLAIN_MARK))
            text = "".join(filter(str.isprintable, text)).replace("<!--", "<!-").replace(" @", " \\@")
            more = [heading] * (heading not in lines) + [text.encode(errors="replace")]
            if len(b"\n".join([*lines, *more, END])) < budget:
                lines += more
                taken += 1
    return b"\n".join([*lines, END]) if taken else b"", taken


def write(file: Path, text: bytes) -> None:
    file = Path(os.path.realpath(file))
    before = file.read_bytes() if file.exists() else _CURSOR * (file.suffix == ".mdc")
    if (
        b"\0" in before
        or before.count(BEGIN) > 1
        or before.count(BEGIN) != before.count(END)
        or before.find(END) < before.find(BEGIN)
    ):
        raise UserError(
            "bad-block", f"{file} was left alone: it is not UTF-8, or its couldfail markers are not one pair"
        )
    newline = b"\r\n" if b"\r\n" in before else b"\n"
    text = text.replace(b"\n", newline)
    if BEGIN in before:
        after = re.sub(re.escape(BEGIN) + b".*" + re.escape(END), lambda found: text, before, flags=re.DOTALL)
    elif text:
        after = before + (newline * (2 - before.endswith(b"\n")) if before else b"") + text + newline
    else:
        return
    mode = file.stat().st_mode if file.exists() else 0o644
    file.parent.mkdir(parents=True, exist_ok=True)  # the project's, so not private
    write_atomically(file, after)
    file.chmod(mode)
