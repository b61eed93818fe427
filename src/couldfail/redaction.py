"""Takes secrets out of text that will be stored or sent."""

import re

MARK = "<redacted>"
_NAMES = (
    r"(?:pass(?:word|wd|phrase)|secret|token|api[-_]?key|access[-_]?key|private[-_]?key|credentials?|pwd)"
)
_VALUE = r"""(?:"[^"\n]{1,500}"|'[^'\n]{1,500}'|[^\s"',;&]{3,})"""
_PATTERNS = tuple(
    re.compile(pattern)
    for pattern in (
        r"(?s)()-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----.*?(?:-----END [A-Z ]{0,30}KEY-----|\Z)",
        r"(://)[^\s/@]{1,300}(?=@)",
        r"(?i)(\b(?:authorization|cookie)[\"']?: ?[\"']?(?:bearer |basic |token )?|\bbearer )[^\s\"']{6,}",
        rf"(?i)({_NAMES}\w{{0,20}}(?:=|[\"'] ?: ?| = )|(?<!unexpected )(?<!invalid ){_NAMES}: (?=\S*\d)){_VALUE}",
        rf"(?i)(--[\w-]{{0,20}}{_NAMES} |\bcurl [^\n]{{0,200}}?(?:-u|--user) |\bmysql\w* [^\n]{{0,200}}?-p(?=\S)){_VALUE}",
        r"()\b(?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|npm|pypi|hf)[-_](?=[\w-]*[\dA-Z])[\w-]{16,}",
        r"()\b(?:A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
    )
)
_WORD = re.compile(r"[A-Za-z0-9+]{20,}={0,2}")


def _is_random(word: str) -> bool:
    """Names and words keep their digits together; keys scatter them."""
    return len(re.findall(r"\d+", word)) >= 3 and not word.isdigit()


def redact(text: str) -> str:
    for pattern in _PATTERNS:
        text = pattern.sub(lambda found: found[1] + MARK, text)
    return _WORD.sub(lambda found: MARK if _is_random(found[0]) else found[0], text)
