"""Recognises the files that couldfail itself writes into a work tree. Hooks load this module.

They are known by their content, so it does not matter which run, user or version wrote them.
"""

import contextlib
import os
import re
import stat
from functools import cache

from couldfail.core import clients, limits

TEAM_RULES = "couldfail-rules.toml"
SESSION_RULES = "team-rules.json"  # those in force, beside a repository's record
_SETTINGS = clients.installed_paths()
_WORKFLOWS = (
    *(f".github/workflows/couldfail{job}.yml" for job in ("", "-comment", "-review")),
    *(".gitlab/couldfail.yml", ".gitlab-ci.yml"),
)
WORKFLOW_MARK = "Written by `couldfail init`."
_REPORT_SUFFIXES = ("json", "sarif", "xml", "html", "htm", "md", "txt", "log", "out")
_TEST_DATA = r"(?i)(^|/)_*(tests?|specs?|testdata|fixtures?|goldens?|snapshots?)_*/"
_HEADLINE = rb"(REFUTED|UNPROVEN|PROVEN|NO CODE): "
_REPORT_STARTS = (
    rb"((failed|error\[[a-z-]+\]): .*\n)*" + _HEADLINE,  # after what standard error said at once
    rb"## couldfail: [A-Z]",
    rb"---\nname: couldfail\n",  # the skill
    rb"::(error|warning|notice) title=couldfail ",
    rb"[\d,]+ claims? in [\d,]+ sessions?",
    rb'\{\n  "schema": \d+,\n  "(verdict|counts|mode|snapshot|requested|precision)": ',
    rb'\{\n  "(schemaV|v)ersion": "2[\s\S]{,200}"name": "couldfail"',
    rb'<\?xml[\s\S]{,200}<testsuite [^>]*name="couldfail"',
    rb"<!doctype html>[\s\S]{,400}<title>couldfail: ",
)
_REPORT_START = b"|".join(_REPORT_STARTS)
# What `rules export` and `done init` add to a file that may be the user's.
_BLOCKS = (
    rb"(?s)(\A---\ndescription: What to do after known failures\nalwaysApply: true\n---\s+)?"
    rb"<!-- couldfail rules: begin -->(?>(?!<!-- couldfail).)*+<!-- couldfail rules: end -->"
    rb"|(```done\s+)?version = \d+(\s+\[\[criterion\]\]\s+id = [^\n]*\s+claim = [^\n]*(\s+#[^\n]*)*"
    rb'\s+check = "TODO: [^\n]*(\s+(#|\w+ = "TODO: |evidence = "the log")[^\n]*)*)+(\s+```)?'
)


def has_a_reports_name(path: str) -> bool:
    """Whether a file is named like one of our reports. Among the tests, such a file is test data."""
    folder, _, name = path.rpartition("/")
    return ("." not in name or name.rpartition(".")[2] in _REPORT_SUFFIXES) and not _holds_test_data(folder)


@cache
def _holds_test_data(folder: str) -> bool:
    return bool(re.search(_TEST_DATA, f"{folder}/"))


@cache
def _our_streams() -> frozenset[tuple[int, int]]:
    """The devices and inodes that this process prints to, as one may be a file in the work tree."""
    with contextlib.suppress(OSError):
        return frozenset((status.st_dev, status.st_ino) for status in map(os.fstat, (1, 2)))
    return frozenset()


def is_our_stream(status: os.stat_result) -> bool:
    return (status.st_dev, status.st_ino) in _our_streams()


def is_output(root: str, path: str) -> bool:
    """Whether an untracked file is a report, or a client's settings with our hooks. It is no part of a change."""
    if not has_a_reports_name(path) and path not in _SETTINGS:
        # A killed install leaves such a file.
        return path.endswith(".couldfail") and path.rpartition("/")[0] in clients.folders()
    try:
        if not stat.S_ISREG((status := os.stat(file := f"{root}/{path}")).st_mode):
            return False
        with open(file, "rb", buffering=0) as stream:
            start = stream.read(limits.PARSED_BYTES if path in _SETTINGS else 2048)
    except OSError:
        return False
    if path in _SETTINGS:
        return b"couldfail" in start
    is_log = path.endswith((".log", ".out")) and re.search(rb"(?m)^" + _HEADLINE, start)  # after the progress
    return bool(is_log or re.match(_REPORT_START, start)) or is_our_stream(status)


def may_hold_our_edit(path: str) -> bool:
    return path in _SETTINGS or path in _WORKFLOWS or path.endswith((".md", ".mdc", ".txt", ".toml", "rules"))


def is_our_edit(path: str, old: bytes | None, new: bytes | None) -> bool:
    """Whether `install`, `init`, `done init` or `rules export` explains an edit. None stands for no file."""
    before, after = old or b"", new or b""
    if path in _SETTINGS:
        return b"couldfail" in before + after
    if path in _WORKFLOWS:
        return old is None and after.startswith(f"# {WORKFLOW_MARK}".encode())
    rests = [re.sub(_BLOCKS, b"", data).strip() for data in (before, after)]
    return rests[0] == rests[1] and rests != [before.strip(), after.strip()]
