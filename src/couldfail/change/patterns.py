"""Explains why a pattern or a path that the user wrote matches no file."""

import difflib
import posixpath
import re
from collections.abc import Collection

_MISTAKES = (
    (r"\{[^{}]*,[^{}]*\}", "braces are not expanded, so give each alternative on its own"),
    (r"[,;|\n]", "it is read as one name, so give each on its own"),
    (r"^\s*$", "it is empty"),
    (r"""^["'“‘]|["'”’]$""", "the inner quotes are read as part of the name"),  # noqa: RUF001
    (r"^\s|\xa0", "it holds a stray space"),
    (r"^#", "a pattern that starts with # is a comment"),
    (r"^(\.\.?|~)(/|$)|/\.\.?/|//|^\$|^[A-Za-z]:/", "write it from the top of the repository"),
    (r"^\^|\$$|\\\.|[^/]\.[*+]\.|/\.[*+]$", "it is a pattern as in .gitignore, and not a regular expression"),
    (r"::", "it has to name a file, and not a test"),
)


def mistake(pattern: str) -> str | None:
    """Explain a slip that shows in the spelling alone, if there is one."""
    return next((advice for sign, advice in _MISTAKES if re.search(sign, pattern)), None)


def _matches_any(pattern: str, paths: Collection[str]) -> bool:
    from pathspec import GitIgnoreSpec  # slow to import, and most projects have no pattern

    try:
        return any(map(GitIgnoreSpec.from_lines([pattern]).match_file, paths))
    except (ValueError, re.error):
        return False


def why_unmatched(pattern: str, paths: Collection[str], root: str) -> str | None:
    """Explain why a pattern matches none of the paths.

    None if it does, or is for files that may yet come, as `*.pem` is.
    """
    pattern = pattern.removeprefix("!")
    if _matches_any(pattern, paths):
        return None
    if advice := mistake(pattern):
        return advice
    if pattern.startswith(f"{root}/"):
        return f"write it from the top of the repository, as {pattern.removeprefix(root)!r}"
    if " " in pattern and any(_matches_any(part, paths) for part in pattern.split()):
        return "it is read as one name, so give each on its own"
    if _matches_any(pattern.lower(), [path.lower() for path in paths]):
        return "upper and lower case differ"
    if _matches_any(anywhere := f"**/{pattern.lstrip('/')}", paths):
        return f"it is read from the top of the repository; did you mean {anywhere!r}?"
    if re.fullmatch(r"(\*\*/)?\*[^/]*", pattern):
        return None
    literal = re.split(r"[*?\[]", pattern)[0].strip("/")
    known = {*paths, *map(posixpath.dirname, paths)}
    close = difflib.get_close_matches(
        literal, [p for p in known if p.count("/") == literal.count("/")], 1, 0.8
    )
    return f"did you mean {close[0]!r}?" if close and literal not in known else "correct it, or take it out"
