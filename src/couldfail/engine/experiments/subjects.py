"""Finds the source that some tests are about, whether or not the change touched it."""

import re
from collections.abc import Collection, Iterator

from couldfail.change.files import Change
from couldfail.change.git import split_paths
from couldfail.change.roles import Role
from couldfail.change.versions import Version
from couldfail.languages import CODE_SUFFIXES, language_of
from couldfail.languages.base import Outline

MOST_FILES = 12
_DEFINES = (
    rb"(?m)\b(?:def|class|function|func(?: \(.*?\))?|fn|const) %b\b"
    rb"|^[ \t\w.<>]*\b%b(?:\(.*\{| = .*(?:=>|function).*)$"
)


def sources_defining(change: Change, names: Collection[str]) -> Iterator[tuple[Version, Outline]]:
    """The source files that define any of the names, those that define most first."""
    words = sorted(name for name in names if re.fullmatch(r"\w{2,}", name))[:200]
    search = (
        "grep",
        "-l",
        "-z",
        "-w",
        "-F",
        *(part for word in words for part in ("-e", word)),
        change.snapshot,
    )
    found = (
        (change.repository.ask(*search, "--", *(f"*{suffix}" for suffix in CODE_SUFFIXES)) or "")
        if words
        else ""
    )
    candidates = []
    for row in split_paths(found.encode(errors="surrogateescape")):
        path = row.partition(":")[2]
        language, data = language_of(path), change.read("new", path)
        if language and data and change.role(path) is Role.SOURCE and change.measures(path):
            defined = sum(bool(re.search(_DEFINES % (word.encode(), word.encode()), data)) for word in words)
            if defined:
                candidates.append((-defined, path, data))
    for _, path, data in sorted(candidates)[:MOST_FILES]:
        language = language_of(path)
        if language and (outline := language.outline(data)):
            yield Version(path, change.paths("new")[path].mode, data), outline
