"""Reads coverage floors, and the files left out of coverage, from their usual homes."""

import re
from typing import Any, NamedTuple

from couldfail.change import settings
from couldfail.change.tooling import documents
from couldfail.change.tooling.documents import table

HOMES = (".coveragerc", ".coveragerc.toml", "setup.cfg", "tox.ini", "pyproject.toml", "pytest.ini")
PYTHON = "coverage"  # coverage.py's one floor, wherever it is set

_NUMBER = r"(\d+(?:\.\d+)?)"
_METRIC = r"(lines|branches|functions|statements)"
_ANYWHERE = (
    (PYTHON, rf"(?:fail_under|fail-under)[\"']?\s*[=:, ]\s*[\"']?{_NUMBER}"),
    (
        PYTHON,
        rf"(?i)^\s*(?:export +)?(?:\w*cov\w*_(?:min\w*|threshold|floor)|min\w*_cov\w*)\s*[:?]?[=:]\s*[\"']?{_NUMBER}",
    ),
    ("lines", rf"--fail-under-lines[= ]{_NUMBER}"),
    ("JaCoCo", rf"(?:<minimum>|\bminimum\s*=\s*\"?){_NUMBER}"),
)
_SCRIPT_OMITS = r"(?:coveragePathIgnorePatterns|coverage\W+[^{}]*?exclude)\W*?\[([^\]]*)\]"


class Floor(NamedTuple):
    metric: str
    value: float
    path: str
    line: int


def floors(path: str, text: str) -> list[Floor]:
    text = re.sub(r"(?m)(^|[ \t])(#|//|;(?= *fail)).*", "", text)
    name = path.rpartition("/")[2]
    found = [(metric, m) for metric, pattern in _ANYWHERE for m in re.finditer(pattern, text, re.MULTILINE)]
    if "codecov" in name:
        found += [("Codecov", m) for m in re.finditer(rf"\btarget: *[\"']?{_NUMBER}", text)]
    if re.search(r"(?i)threshold|nyc|c8\b|check-?coverage", name + text) and text.strip():
        is_off = re.search(r"check-?[cC]overage\W+false", text)
        pattern = rf"(?:--|\b){_METRIC}[\"']?(?:: *|[= ]){_NUMBER}"
        found += [] if is_off else [(m[1], m) for m in re.finditer(pattern, text)]
    return [
        Floor(metric, float(match.groups()[-1]), path, text.count("\n", 0, match.end()) + 1)
        for metric, match in found
    ]


def omits(path: str, text: str) -> set[str]:
    """Globs of the files that coverage is told to leave out."""
    name, found = path.rpartition("/")[2], list[Any]()
    parts = settings.sections(path, text.encode()) or {}
    for section in ("run", "report"):
        own = table(parts, section) if ".coveragerc" in name else {}
        found += [
            part.get("omit")
            for part in (own, table(parts, f"coverage:{section}"), table(parts, "coverage", section))
        ]
    found += re.findall(r"--omit[= ][\"']?([^\s\"']+)", text)
    if "codecov" in name:
        found.append(documents.load_yaml(text).get("ignore"))
    elif name.startswith((".nycrc", ".c8rc")):
        found.append((documents.load_json(text) or documents.load_yaml(text)).get("exclude"))
    elif name == "package.json":
        found += [table(documents.load_json(text), tool).get("exclude") for tool in ("nyc", "c8")]
    for listing in re.findall(_SCRIPT_OMITS, text):
        found += [
            f"*{w.replace('<rootDir>/', '').strip('^$')}*" for w in re.findall(r"[\"']([^\"']+)", listing)
        ]
    for listing in re.findall(r"collectCoverageFrom\W*?\[([^\]]*)\]", text):
        found += re.findall(r"[\"']!([^\"']+)", listing)
    words = (item for value in found for item in documents.listed(value) if isinstance(item, str))
    return {glob for word in words for glob in re.split(r"[\s,]+", word) if glob}


def excluded_lines(path: str, text: str) -> set[str]:
    """Patterns of the lines that coverage.py is told to leave out."""
    parts = settings.sections(path, text.encode()) or {}
    report = table(parts, "report") | table(parts, "coverage:report") | table(parts, "coverage", "report")
    values = [
        value for key in ("exclude_lines", "exclude_also") for value in documents.listed(report.get(key))
    ]
    return {line.strip() for value in values for line in str(value).splitlines() if line.strip()}
