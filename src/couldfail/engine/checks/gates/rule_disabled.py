"""A lint or type rule was switched off, or files were excluded from it.

It is a warning when the change also edits code that the rule would have judged. The `linters` check
then settles it by a run, where it can.
"""

from collections.abc import Iterable, Iterator

from couldfail.change.roles import Role
from couldfail.change.tooling import lint_settings
from couldfail.change.tooling.documents import find_line
from couldfail.change.tooling.lint_settings import Setting
from couldfail.change.tooling.loosening import SCOPES, Loosening, applies, is_exclusion, loosenings
from couldfail.change.tooling.selection import suffixes
from couldfail.change.tooling.steps import Gates
from couldfail.change.versions import ChangedFile
from couldfail.core.model import Finding, Level, Location
from couldfail.core.words import some
from couldfail.engine.checks.gates.comparison import Comparison

RULE = "rule-disabled"


def findings(comparison: Comparison, files: list[ChangedFile], has_commands: bool) -> Iterator[Finding]:
    paths = _settings_files(comparison, files, has_commands)
    old, new = (_settings(gates, paths, has_commands) for gates in (comparison.old, comparison.new))
    old_tools, new_tools = {setting.tool for setting in old}, {setting.tool for setting in new}
    for tool in sorted(old_tools):
        if tool not in new_tools and new_tools - old_tools:
            continue  # another tool took its place
        for group in _loosenings_by_file(comparison, tool, old, new).values():
            yield _finding(comparison, tool, group)


def _settings_files(comparison: Comparison, files: list[ChangedFile], has_commands: bool) -> list[str]:
    paths = list(
        dict.fromkeys(v.path for f in files for v in f.versions if lint_settings.holds_settings(v.path))
    )
    if paths or has_commands:  # a new file of settings may take over from an unchanged one
        paths += [
            p for p in comparison.old.paths if "/" not in p and p not in paths and _holds_python_settings(p)
        ]
    return paths


def _loosenings_by_file(
    comparison: Comparison, tool: str, old: dict[Setting, Location], new: dict[Setting, Location]
) -> dict[str, list[tuple[Loosening, Location]]]:
    """One tool's loosenings that apply to some file of the project, by the changed file that holds them."""
    by_file: dict[str, list[tuple[Loosening, Location]]] = {}
    for found in loosenings([s for s in old if s.tool == tool], [s for s in new if s.tool == tool]):
        if _follows_rename(comparison, found.setting, old):
            continue
        place = (old if found.is_gone else new)[found.setting]
        if _affected_paths(found.setting, comparison.new.paths) and comparison.change.file(place.path):
            by_file.setdefault(place.path, []).append((found, place))
    return by_file


def _follows_rename(comparison: Comparison, setting: Setting, old: Iterable[Setting]) -> bool:
    """Whether an exception for some files only takes in those that had it under their old names."""
    if setting in old or not (is_exclusion(setting) or setting.scope):
        return False
    peers = [s for s in old if s[:2] == setting[:2] and (is_exclusion(s) or s.value == setting.value)]
    files = [(path, comparison.change.file(path)) for path in _affected_paths(setting, comparison.new.paths)]
    names = [file.old.path if file and file.old else path for path, file in files]
    return all(any(applies(peer, name) for peer in peers) for name in names)


def _holds_python_settings(path: str) -> bool:
    return lint_settings.holds_settings(path) and path.endswith((".toml", ".ini", ".cfg", ".flake8"))


def _settings(gates: Gates, paths: list[str], has_commands: bool) -> dict[Setting, Location]:
    found: dict[Setting, Location] = {}
    for entry in gates.entries.values() if has_commands else ():
        for step in entry.steps:
            if step.tool.kind in ("lint", "type") and not step.is_opaque:
                tool = step.tool.name.removeprefix("cargo ").removesuffix(" run")
                given = [Setting(tool, "configured", ""), *lint_settings.of_arguments(tool, step.tool.args)]
                found |= dict.fromkeys(given, step.route[-1])
    for path in paths:
        text = gates.text(path)
        for setting in lint_settings.read(path, text):
            key = setting.key.removeprefix("rule ")
            needles = (
                setting.tool,
                setting.scope.rstrip("[./]*").replace("_", "-"),
                key,
                setting.value.replace("_", "-"),
            )
            line = find_line(
                text.lower().replace("_", "-"), *map(str.lower, needles[path.count(setting.tool) > 0 :])
            )
            found[setting] = Location(path, line)
    return found


def _affected_paths(setting: Setting, paths: Iterable[str]) -> list[str]:
    """Those of the paths that a setting applies to."""
    endings = suffixes({"clippy": "cargo clippy"}.get(setting.tool, setting.tool))
    is_partial = is_exclusion(setting) or setting.scope or setting.key in SCOPES
    return [
        p for p in paths if (not endings or p.endswith(endings)) and (not is_partial or applies(setting, p))
    ]


def _finding(comparison: Comparison, tool: str, group: list[tuple[Loosening, Location]]) -> Finding:
    edited = [file.path for file in comparison.change.with_role(Role.SOURCE, Role.TEST) if file.new]
    touched = sorted({path for found, _ in group for path in _affected_paths(found.setting, edited)})
    first, place = group[0]
    words = [found.words for found, _ in group]
    return Finding(
        rule=RULE,
        level=Level.WARNING if touched else Level.NOTE,
        path=place.path,
        line=place.line,
        side="old" if first.is_gone else "new",
        related=[Location(path) for path in touched[:5]],
        subject=f"{tool} {' '.join(sorted(words))}",
        message=f"the configuration of {tool} {some(words, 4)}",
        help="restore the rule and fix what it reports, or have its owner accept this" if touched else None,
    )
