"""Small helpers for the wording of messages."""

from collections.abc import Sequence


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def some(names: Sequence[str], most: int = 3) -> str:
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def clip(text: str, most: int = 160) -> str:
    """The text on one line, cut to a length."""
    line = " ".join(text.split())
    return line if len(line) <= most else line[: most - 3] + "..."


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"


def tail(output: str, lines: int = 6) -> str:
    return "\n".join([line for line in output.splitlines() if line.strip()][-lines:])


def try_it(call: str | None, is_likely_equivalent: bool) -> str:
    """What to add to a sentence about a surviving mutant."""
    if call:
        return f"; try `{call if len(call) <= 200 else clip(call, 200)}`"
    return "; no input told it apart, so it may be equivalent" if is_likely_equivalent else ""
