"""Recognises the files that couldfail itself writes into a work tree. Hooks load this module.

They are known by their content, so it does not matter which run, user or version wrote them.
"""

import os
import re

_SETTINGS = (".claude/settings.local.json", ".codex/hooks.json", ".codex/config.toml")
_WORKFLOWS = (".github/workflows/couldfail.yml", ".gitlab/couldfail.yml", ".gitlab-ci.yml")
_REPORT_NAME = r"(^|/)[^./]+$|\.(json|sarif|xml|html?|md|txt|log|out)$"
_TEST_DATA = r"(?i)(^|/)_*(tests?|specs?|testdata|fixtures?|goldens?|snapshots?)_*/"
_HEADLINE = rb"(REFUTED|UNPROVEN|PROVEN|NO CODE): "
_REPORT_STARTS = (
    _HEADLINE,
    rb"## couldfail: [A-Z]",
    rb"::(error|warning|notice) title=couldfail ",
    rb"[\d,]+ claims? in [\d,]+ sessions?",
    rb'\{\n  "schema": \d+,\n  "(verdict|counts|mode|snapshot|requested|precision)": ',
    rb'\{\n  "(schemaV|v)ersion": "2[\s\S]{,200}"name": "couldfail"',
    rb'<\?xml[\s\S]{,200}<testsuite [^>]*name="couldfail"',
    rb"<!doctype html>[\s\S]{,400}<title>couldfail: ",
)
# What `rules export` and `done init` add to a file that may be the user's.
_BLOCKS = (
    rb"(?s)(\A---\ndescription: What to do after known failures\nalwaysApply: true\n---\s+)?"
    rb"<!-- couldfail rules: begin -->(?:(?!<!-- couldfail).)*+<!-- couldfail rules: end -->"
    rb'|(```done\s+)?version = \d+\s+\[\[criterion\]\]\s+id = "first"\s+claim = "TODO: what will be true'
    rb"(?:(?!\[\[).)*?the task may change(\s+```)?"
)


def has_a_reports_name(path: str) -> bool:
    """Among the tests, a report is data for them."""
    return bool(re.search(_REPORT_NAME, path)) and not re.search(_TEST_DATA, path)


def _is_being_written(status: os.stat_result) -> bool:
    """Whether our own output is redirected to the file."""
    try:
        return any(os.path.samestat(status, os.fstat(stream)) for stream in (1, 2))
    except OSError:
        return False


def is_output(root: str, path: str) -> bool:
    """Whether an untracked file is a report, or a client's settings with our hooks. It is no part of a change."""
    file = os.path.join(root, path)
    if not has_a_reports_name(path) and path not in _SETTINGS:
        return path.endswith(".couldfail") and path.startswith((".claude/", ".codex/"))  # of a killed install
    try:
        if not os.path.isfile(file):
            return False
        with open(file, "rb") as stream:
            if path in _SETTINGS:
                return b"couldfail" in stream.read()
            start, status = stream.read(2048), os.fstat(stream.fileno())
    except OSError:
        return False
    is_log = path.endswith((".log", ".out")) and re.search(rb"(?m)^" + _HEADLINE, start)  # after the progress
    return bool(is_log or re.match(b"|".join(_REPORT_STARTS), start)) or _is_being_written(status)


def may_hold_our_edit(path: str) -> bool:
    return path in _SETTINGS or path in _WORKFLOWS or path.endswith((".md", ".mdc", ".txt", ".toml", "rules"))


def is_our_edit(path: str, old: bytes | None, new: bytes | None) -> bool:
    """Whether `install`, `init`, `done init` or `rules export` explains an edit. None stands for no file."""
    before, after = old or b"", new or b""
    if path in _SETTINGS:
        return b"couldfail" in before + after
    if path in _WORKFLOWS:
        return old is None and after.startswith(b"# Report-only: ") and b"couldfail" in after
    rests = [re.sub(_BLOCKS, b"", data).strip() for data in (before, after)]
    return rests[0] == rests[1] and rests != [before.strip(), after.strip()]
