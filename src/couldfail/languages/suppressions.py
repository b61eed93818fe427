"""Finds the comments, attributes and annotations that switch off a linter, a type checker or coverage."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from couldfail.core import screening

Kind = Literal["lint", "type", "coverage", "mutation", "format"]


class Suppression(NamedTuple):
    line: int
    start: int  # byte offsets: the file without data[start:end] is still valid
    end: int
    kind: Kind
    text: str  # on one line
    code: str = ""  # the line that it stands on, or the next one when it stands alone


_Forms = dict[Kind, str]
_ANYWHERE: _Forms = {"lint": r"NOSONAR|nosemgrep|(?:lgtm|codeql) ?\[|noinspection "}
_COMMENTS: dict[str, _Forms] = {
    "python": {
        "lint": r"(?i:(?:(?:ruff|flake8) *[:=] *)?noqa\b)|ruff: *(?:disable|ignore|file-ignore)\b|nosec\b"
        r"|pylint: *(?:disable|skip-file)",
        "type": r"(?:type|ty|pyrefly|zuban): *ignore|pyright: *(?:ignore|basic|.*report\w+ *= *(?:false|none))"
        r"|mypy: *(?:ignore|disable|allow|no)[-_]|pyre-(?:ignore|fixme|unsafe)|pytype: *(?:disable|skip-file)",
        "coverage": r"(?i:pragma[: ]? *no *(?:cover|branch))",
        "mutation": r"pragma: *no mutate",
        "format": r"fmt: *(?:off|skip)|(?:ruff: *)?isort: *(?:skip|off)|yapf: *disable",
    },
    "javascript": {
        "lint": r"(?:eslint|oxlint)-disable|eslint +[\w@/-]+ *: *\[?[\"']?(?:off|0)|tslint:disable"
        r"|(?:biome|deno-lint)-ignore|jshint +(?:ignore:(?:line|start)|-W)",
        "type": r"@ts-(?:ignore|expect-error|nocheck)|\$Flow(?:FixMe|Ignore|ExpectedError)|@noflow",
        "coverage": r"(?:istanbul|[cv]8) +ignore(?! +(?:stop|end))|node:coverage +(?:ignore|disable)",
        "mutation": r"Stryker disable",
        "format": r"prettier-ignore(?!-end)",
    },
    "go": {
        "lint": r"nolint\b|lint:(?:file-)?ignore|#nosec|gosec:disable|revive:disable|exhaustive:ignore",
        "coverage": r"coverage[-:]ignore",
    },
    "rust": {"coverage": r"(?:LCOV|GRCOV|GCOVR)_EXCL_(?:BR_)?(?:LINE|START)"},
    "java": {
        "lint": r"NOPMD|(?i:CHECKSTYLE[:. ] *OFF)|SUPPRESS CHECKSTYLE",
        "format": r"@formatter:off|spotless:off",
    },
}
_ATTRIBUTES: dict[str, _Forms] = {
    "rust": {
        "lint": r"(?:cfg_attr\(.*, *)?(?:allow|expect) *\(",
        "coverage": r"(?:cfg_attr\(.*, *)?(?:coverage\(off\)|no_coverage|tarpaulin::skip)|cfg\(not\(tarpaulin",
        "mutation": r"(?:cfg_attr\(.*, *)?mutants::skip",
        "format": r"rustfmt::skip",
    },
    "java": {
        "lint": r"(?:[\w.]+\.)?Suppress(?:Warnings|FBWarnings|Lint)\b",
        "coverage": r"(?:[\w.]+\.)?(?:Generated|ExcludeFrom\w+|CoverageIgnore)\b",
        "mutation": r"(?:[\w.]+\.)?DoNotMutate\b",
    },
}
# Every form holds one of these, and most files none, which saves parsing them.
_HINT = re.compile(
    rb"no(?:qa|s[eo]|insp|lint|flow|pmd|_cov)|(?:ignore|disable|skip|off)(?![a-z])|pragma|lgtm|codeql"
    rb"|\bpyr[ei]|mypy|[sj][lh]int|@ts-|\$flow|_excl_|suppress"
    rb"|allow *\(|#!?\[.*expect|tarpaulin|[@.]generated|excludefrom|mutate"
)
_GRAMMARS = {
    **dict.fromkeys((".py", ".pyi"), "python"),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs", ".tsx"), "tsx"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".go": "go",
    ".rs": "rust",
    ".java": "java",
}
_NODES = {
    "rust": ("line_comment", "block_comment", "attribute_item", "inner_attribute_item"),
    "java": ("line_comment", "block_comment", "annotation", "marker_annotation"),
}
_PYTHON_TOKENS = rb"""(?sx) (\#[^\r\n]*)
    | \"\"\"(?>[^"\\]+|\\.|"(?!""))*+\"\"\" | '''(?>[^'\\]+|\\.|'(?!''))*+'''
    | "(?>[^"\\\n]+|\\\r\n|\\.)*+" | '(?>[^'\\\n]+|\\\r\n|\\.)*+'"""
_NAMES_CODES = r"[\[(=]|(?i:noqa|nolint):|-disable\S* +[\w@]"
# One letter for each byte, so that the parser's offsets are byte offsets.
_ASCII = bytes(range(128)) + b"x" * 128


def find(path: str, data: bytes) -> list[Suppression]:
    """A file's suppressions, in order. One comment may hold several, which never overlap."""
    grammar = _GRAMMARS.get(PurePosixPath(path).suffix)
    return list(_find(grammar, data)) if grammar else []


def unmatched(these: Sequence[Suppression], those: Sequence[Suppression]) -> list[Suppression]:
    """Pair the two lists off, the closest pairs first, and return what is left of the first."""
    left, spare = list(these), list(those)
    for is_pair in (_is_in_place, _is_same, _is_narrowed):
        for one in list(left):
            if other := next((other for other in spare if is_pair(one, other)), None):
                left.remove(one)
                spare.remove(other)
    return left


@lru_cache(maxsize=4096)
def _words(text: str) -> tuple[str, ...]:
    """The tool and its codes, without the reason that may follow them."""
    return tuple(re.findall(r"[\w@$][\w@/.-]*", re.split(r" --? |(?<=\w) +//|, *reason *=", text)[0]))


def _is_same(one: Suppression, other: Suppression) -> bool:
    return sorted(_words(one.text)) == sorted(_words(other.text))


def _is_in_place(one: Suppression, other: Suppression) -> bool:
    return one.code == other.code and _is_same(one, other)


def _is_narrowed(one: Suppression, other: Suppression) -> bool:
    """Whether the first is a narrower form of the other: it adds codes to a bare one, or drops some."""
    if one.code != other.code or one.kind != other.kind:
        return False
    now, was = _words(one.text), _words(other.text)
    if not re.search(_NAMES_CODES, other.text):
        return now[: len(was)] == was
    return bool(re.search(_NAMES_CODES, one.text)) and set(now) <= set(was)


@lru_cache(maxsize=256)
def _find(grammar: str, data: bytes) -> tuple[Suppression, ...]:
    family = "javascript" if grammar in ("tsx", "typescript") else grammar
    comments, attributes = list(_COMMENTS[family].items()), list(_ATTRIBUTES.get(family, {}).items())
    comments += _ANYWHERE.items()
    if not screening.is_plain(data) or not _HINT.search(data.lower()):
        return ()
    found = []
    for start, end in _python_comments(data) if grammar == "python" else _nodes(grammar, data):
        text = " ".join(data[start:end].decode(errors="replace").split())
        is_attribute = grammar != "python" and text.startswith(("#", "@"))
        directive = text.lstrip("#!@[ " if is_attribute else "#" if grammar == "python" else "/*! ").lstrip()
        for kind, form in attributes if is_attribute else comments:
            if re.match(form, directive):
                line = data.count(b"\n", 0, start) + 1
                found.append(Suppression(line, start, end, kind, text, _code(data, start, end, grammar)))
                break
    return tuple(found)


def _code(data: bytes, start: int, end: int, grammar: str) -> str:
    before = data[data.rfind(b"\n", 0, start) + 1 : start]
    code = before.partition(b"#")[0] if grammar == "python" else before
    code = code.strip() or data[end : end + 400].lstrip().partition(b"\n")[0]
    return " ".join(code.decode(errors="replace").split())


def _python_comments(data: bytes) -> Iterator[tuple[int, int]]:
    """Each `#` in a comment starts a part of its own, as in `# type: ignore  # noqa`."""
    for token in re.finditer(_PYTHON_TOKENS, data):
        if token[1]:
            for part in re.finditer(rb"#+[^#]*", token[1]):
                yield token.start() + part.start(), token.start() + part.start() + len(part[0].rstrip())


def _nodes(grammar: str, data: bytes) -> Iterator[tuple[int, int]]:
    from ast_grep_py import SgRoot

    text = re.sub(rb"\A\xef\xbb\xbf", b"   ", data).translate(_ASCII).decode()
    for node in (
        SgRoot(text, grammar).root().find_all(any=[{"kind": k} for k in _NODES.get(grammar, ("comment",))])
    ):
        span = node.range()
        yield span.start.index, span.start.index + len(node.text().rstrip())
