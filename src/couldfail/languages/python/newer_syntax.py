"""Rewrites the syntax of Python 3.12 to 3.14 as 3.11's, for when the project's own parser may not be run.

Every token that remains keeps its line and column, so the tree that results describes the original text.
"""

import re

_BRACKETS = rb"\[(?:[^\[\]]|\[(?:[^\[\]]|\[[^\[\]]*\])*\])*\]"
_TYPE_PARAMETERS = re.compile(
    rb"(?m)^([ \t]*(?:(?:async +)?def|class|type) +\w+ *)(%b)(?= *[(:=])" % _BRACKETS
)
_TYPE_ALIAS = re.compile(rb"(?m)^([ \t]*type)( +)(?=\w+[ \\\r\n]*=(?!=))")
_BARE_EXCEPTIONS = re.compile(rb"(?m)^[ \t]*except\*? +[\w.]+(?: *, *[\w.]+)+ *:")
# One letter for each byte, so that the parser's offsets are byte offsets.
_ASCII = bytes(range(128)) + b"x" * 128


def lowered(data: bytes) -> bytes:
    data = _TYPE_PARAMETERS.sub(lambda found: found[1] + _blank(found[2]), data)
    data = _TYPE_ALIAS.sub(lambda found: found[1] + b"_" * len(found[2]), data)
    data = _BARE_EXCEPTIONS.sub(lambda found: found[0].replace(b",", b"|"), data)
    return _with_plain_strings(data)


def _blank(text: bytes) -> bytes:
    return _continued(re.sub(rb"[^\r\n]", b" ", text))


def _continued(text: bytes) -> bytes:
    """With a backslash before each line end."""
    return re.sub(rb"\r?\n", lambda end: b"\\" + end[0], text)


def _with_plain_strings(data: bytes) -> bytes:
    """Make t-strings f-strings, and take from their fields the quotes, comments and line ends that 3.11 refuses."""
    from ast_grep_py import SgRoot

    root = SgRoot(re.sub(rb"\A\xef\xbb\xbf", b"   ", data).translate(_ASCII).decode(), "python").root()
    parts, done = [], 0
    for node in root.find_all(any=[{"kind": "string_start"}, {"kind": "interpolation"}]):
        start, end = node.range().start.index, node.range().end.index
        text = data[start:end]
        if start < done:
            continue  # inside a field that is rewritten already
        if node.kind() == "string_start":
            text = text.replace(b"t", b"f").replace(b"T", b"F")
        elif re.search(rb"""['"\\#\n]""", text):
            text = _continued(re.sub(rb"[^\w\r\n]", b"_", text))
        parts += [data[done:start], text]
        done = end
    return b"".join([*parts, data[done:]])
