"""Reads coverage reports: LCOV, Cobertura and JaCoCo."""

import posixpath
import re
from collections.abc import Iterator
from xml.etree import ElementTree

Lines = dict[str, dict[int, bool]]  # by file as the report names it, whether each executable line ran
_NUMBER = re.compile(r"\d{1,9}")


def read(data: bytes) -> Lines:
    found: Lines = {}
    is_xml = data.lstrip(b"\xef\xbb\xbf \r\n\t").startswith(b"<")
    for path, line, ran in _xml(data) if is_xml else _lcov(data.decode(errors="replace")):
        lines = found.setdefault(path.replace("\\", "/"), {})
        lines[line] = lines.get(line, False) or ran
    return found


def _lcov(text: str) -> Iterator[tuple[str, int, bool]]:
    path = ""
    for row in text.splitlines():
        kind, _, rest = row.strip().partition(":")
        if kind == "SF":
            path = rest
        elif kind == "DA" and len(fields := rest.split(",")) > 1 and _NUMBER.fullmatch(fields[0]):
            yield path, int(fields[0]), fields[1] != "0"


def _xml(data: bytes) -> Iterator[tuple[str, int, bool]]:
    try:
        root = ElementTree.fromstring(data)
    except (ElementTree.ParseError, ValueError, LookupError):
        return
    files = [(each.get("filename", ""), each) for each in root.iter("class") if each.get("filename")]
    for package in root.iter("package"):
        files += [
            (posixpath.join(package.get("name", ""), each.get("name", "")), each)
            for each in package.iter("sourcefile")
        ]
    for path, element in files:
        for line in element.iter("line"):
            if _NUMBER.fullmatch(number := line.get("number") or line.get("nr") or ""):
                yield path, int(number), (line.get("hits") or line.get("ci") or "0") != "0"


def lines_of(found: Lines, path: str) -> dict[int, bool] | None:
    """Return one file's lines. A report may name it from any folder above it, or from a source folder."""
    names = [
        name
        for name in found
        if f"/{name}".endswith(f"/{path}") or f"/{path}".endswith(f"/{posixpath.normpath(name)}")
    ]
    return found[max(names, key=len)] if names else None
