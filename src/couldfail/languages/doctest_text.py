"""Finds `>>>` examples in any text: a page of documentation, or source code."""

import re

_EXAMPLE = re.compile(r"^[ \t]*>>> .*(?:\n[ \t]*(?!```|\"\"\"|''')\S.*)*", re.MULTILINE)


def examples(text: str) -> list[str]:
    """Each line of each example with its expected output, less the indentation."""
    blocks = _EXAMPLE.findall(text.replace("\r\n", "\n"))
    return [line.strip() for block in blocks for line in block.splitlines()]


def differ(old: bytes, new: bytes) -> bool:
    if b">>>" not in old and b">>>" not in new:
        return False
    return examples(old.decode(errors="replace")) != examples(new.decode(errors="replace"))
