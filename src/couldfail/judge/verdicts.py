"""What a cell or a score says: pass, fail, or nothing."""

import math
import re

from couldfail.judge.rows import Score, label

_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("pass", "passed", "true", "yes", "y", "correct", "c", "match", "ok", "success"), True),
    **dict.fromkeys(("fail", "failed", "false", "no", "n", "incorrect", "i", "f", "failure"), False),
    "inconclusive": False,
    **dict.fromkeys(
        ("", "error", "timeout", "skipped", "n/a", "#n/a", "na", "nan", "null", "none", "-"), None
    ),
}
_PARTIAL = ("p", "partial")  # half a point, as in Inspect


def meaning(score: Score, threshold: float | None, *, p_is_pass: bool = False) -> bool | None:
    """Raises ValueError, with the end of a sentence, for a value that could only be guessed at."""
    if score.passed is not None and threshold is None:
        return score.passed
    if score.passed is not None and score.value is None:
        raise ValueError("rests on several scores; choose the one for --threshold with --scorer")
    text = label(score.value).lower()
    if text in _WORDS:
        return _WORDS[text]
    if text in _PARTIAL:
        return (p_is_pass and text == "p") or (threshold is not None and threshold <= 0.5)
    try:
        number = float(re.sub(r"^(-?\d+),(\d\d?|\d{4,})$|^(0),(\d+)$", r"\1\3.\2\4", text))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"{label(score.value)[:60]!r} is neither pass nor fail")
    if threshold is not None:
        return number >= threshold
    if number not in (0, 1):
        raise ValueError(f"{text!r} is a score; pass --threshold, the lowest that passes")
    return number == 1
