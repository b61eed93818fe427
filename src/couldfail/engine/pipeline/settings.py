"""Reports the settings that match nothing, since each of them silently does nothing.

They are notes and not errors: settings are read from the base, so an error would block the change that fixes it.
"""

import posixpath
import re
from collections.abc import Collection, Iterator

from couldfail.change import patterns
from couldfail.core.config import Config
from couldfail.core.model import Finding, Level
from couldfail.engine.pipeline.checker import Checker

Fault = tuple[str, str, str | None]  # a key, its value, and what is wrong with that, if anything


def unmatched(checker: Checker) -> list[Finding]:
    """A note for each setting, and each pattern of a criterion, that matches nothing."""
    change, criteria = checker.change, [each for _, each in checker.task.criteria] if checker.task else ()
    if change.config == Config() and not criteria:
        return []
    paths = change.paths("old").keys() | change.paths("new").keys()
    found = list(faults(change.config, paths, str(change.root)))
    for criterion in criteria:  # whose files may be yet to come, so only their spelling is judged
        for key, values in (("files", criterion.files), ("may_change", criterion.may_change)):
            found += [
                (f"{key} of {criterion.id}", value, patterns.why_unmatched(value, paths, str(change.root)))
                for value in values
                if "::" not in value and patterns.mistake(value)
            ]
    return [
        Finding(
            rule="setting-unmatched",
            level=Level.NOTE,
            subject=f"{key} {value}",
            message=f"{value!r} in the setting {key} matches nothing: {advice}",
        )
        for key, value, advice in found
        if advice
    ]


def faults(config: Config, paths: Collection[str], root: str) -> Iterator[Fault]:
    for key in ("protected", "source", "tests", "docs"):
        values = getattr(config, key)
        only_excludes = all(value.startswith("!") for value in values)
        for value in values:
            advice = "`!` only takes files out of an earlier pattern" if only_excludes else None
            yield key, value, advice or patterns.why_unmatched(value, paths, root)
    for suite in config.suite:
        folder = posixpath.normpath(suite.folder.strip("/"))
        if folder != "." and not any(path.startswith(f"{folder}/") for path in paths):
            yield "suite.folder", suite.folder, patterns.mistake(folder) or "there is no such folder"
    if config.done and not config.done.startswith("/") and config.done not in paths:
        yield "done", config.done, patterns.mistake(config.done) or "there is no such file"
    yield from _misspelled(config)


def _misspelled(config: Config) -> Iterator[Fault]:
    """The settings that name no file of the repository, so that only their spelling can be judged."""
    reports = [(config.junit, config.coverage), *((suite.junit, suite.coverage) for suite in config.suite)]
    for pair in reports:
        for key, value in zip(("junit", "coverage"), pair, strict=True):
            yield key, value or "", patterns.mistake(value) if value else None
    for path in config.writable:
        if re.search(r"[*;]|,\s*[\s/~]|^\$", path):
            yield "writable", path, "give one plain path in each entry"
    for host in config.hosts:
        if not host.startswith("/") and re.search(r"[\s,;*/]", host):
            yield "hosts", host, "give one `name` or `name:port` in each entry"
    for entry in config.accept:
        is_id = re.fullmatch(r"[0-9a-f]{16}", entry.fingerprint)
        yield "accept", entry.fingerprint, None if is_id else "give the 16 characters of one id from a report"
