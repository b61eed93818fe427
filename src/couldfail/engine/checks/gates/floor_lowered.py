"""A minimum for coverage was lowered, removed or left unenforced, or source was excluded from coverage."""

import re
from collections.abc import Iterable, Iterator

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.change.tooling import floors
from couldfail.change.tooling.documents import find_line
from couldfail.change.tooling.floors import Floor
from couldfail.change.tooling.selection import covers
from couldfail.change.tooling.steps import Gates
from couldfail.change.tooling.units import folder_of, within
from couldfail.change.versions import ChangedFile
from couldfail.core.model import Finding, Level, Side
from couldfail.core.words import some
from couldfail.engine.checks.gates.comparison import Comparison

_MEASURES = re.compile(r"(?m)^[^#\n]*--cov(?![-\w])")
_CONVENTIONAL = re.compile(
    r"TYPE_CHECKING|__main__|NotImplemented|overload|abstract|Protocol|no cover|\\\.|assert_never"
)


def findings(comparison: Comparison, files: list[ChangedFile], has_commands: bool) -> Iterator[Finding]:
    if not any(map(_mentions_coverage, files)):
        return
    paths = dict.fromkeys([*(version.path for file in files for version in file.versions), *floors.HOMES])
    old, new = _floors_in(comparison.old, paths), _floors_in(comparison.new, paths)
    for metric in sorted({floor.metric for floor in old}):
        yield from _lowered([f for f in old if f.metric == metric], [f for f in new if f.metric == metric])
    if old:
        yield from _unenforced(comparison, files, new, has_commands)
    omitted = {glob for path in paths for glob in floors.omits(path, comparison.old.text(path))}
    for file in files:
        if file.new and (old or any(comparison.old.text(path) for path in paths)):
            yield from _omitted(comparison.change, file.path, file.new.text, omitted)
            yield from _excluded(comparison, file.path, bool(old))


def _mentions_coverage(file: ChangedFile) -> bool:
    return any(
        re.search(rb"(?i)cov|fail.under|nyc|c8|jacoco", version.path.encode(errors="replace") + version.data)
        for version in file.versions
    )


def _floors_in(gates: Gates, paths: Iterable[str]) -> list[Floor]:
    return [floor for path in paths for floor in floors.floors(path, gates.text(path))]


def _unenforced(
    comparison: Comparison, files: list[ChangedFile], new: list[Floor], has_commands: bool
) -> Iterator[Finding]:
    """A floor is still configured, but no command measures coverage any more."""
    kept = [floor for floor in new if floor.metric == floors.PYTHON and floor.value]
    if kept and _enforces(comparison.old, has_commands) and not _enforces(comparison.new, has_commands):
        file = next(
            (f for f in files if re.search(rb"--(no-)?cov|coverage report", f.data("old") + f.data("new"))),
            files[0],
        )
        message = f"nothing enforces the coverage floor of {kept[0].value:g} any more"
        yield _finding(file.path, 1, "enforced", message)


def _without_unchanged(old: list[Floor], new: list[Floor]) -> tuple[list[Floor], list[Floor]]:
    """The floors that went and those that came. One that only moved to another file is in neither."""
    lost, came = list(old), []
    for floor in new:
        same = [f for f in lost if f.value == floor.value]
        if same:
            lost.remove(next((f for f in same if f.path == floor.path), same[0]))
        else:
            came.append(floor)
    return lost, came


def _lowered(old: list[Floor], new: list[Floor]) -> Iterator[Finding]:
    lost, came = _without_unchanged(old, new)
    name = "coverage floor" if old[0].metric == floors.PYTHON else f"coverage floor for {old[0].metric}"
    if not lost and old[0].metric == floors.PYTHON and came:  # an option that overrides the configured floor
        lost = [min(old, key=lambda floor: floor.value)]
    for before in lost:
        after = next((floor for floor in came if floor.path == before.path), came[0] if came else None)
        if after:
            came.remove(after)
        if after and after.value < before.value:
            message = f"the {name} was lowered from {before.value:g} to {after.value:g}"
            yield _finding(after.path, after.line, f"{before.metric} {after.value:g}", message)
        elif not after and before.value > max((floor.value for floor in new), default=0):
            message = f"the {name}, {before.value:g}, was removed"
            yield _finding(before.path, before.line, before.metric, message, side="old")


def _enforces(gates: Gates, has_commands: bool) -> bool:
    options = "\n".join(gates.text(path) for path in floors.HOMES)
    steps = [step for entry in gates.entries.values() for step in entry.live] if has_commands else []
    runs = [" ".join(step.tool.args) for step in steps if step.tool.name == "pytest"] or [""]
    if any(step.tool.kind == "coverage" or step.is_opaque for step in steps):
        return True
    return any(
        _MEASURES.search(f"{options}\n{run}") and not re.search(r"--no-cov(?!-)", options + run)
        for run in runs
    )


def _omitted(change: Change, path: str, text: str, before: set[str]) -> Iterator[Finding]:
    folder = "" if path.startswith(".") else folder_of(path)

    def is_under(globs: set[str], source: str) -> bool:
        return any(covers(within(folder, glob), source) or covers(glob, f"/{source}") for glob in globs)

    for glob in sorted(floors.omits(path, text) - before):
        hidden = [p for p in change.paths("new") if is_under({glob}, p) and not is_under(before, p)]
        hidden = [p for p in hidden if change.role(p) is Role.SOURCE and not change.is_auxiliary(p)]
        changed = [p for p in hidden if (file := change.file(p)) and not file.inert]
        if hidden:
            what = f"{some(changed)}, which this change edits" if changed else some(hidden)
            level = Level.WARNING if changed else Level.NOTE
            yield _finding(
                path, find_line(text, glob.strip("*")), glob, f"coverage now leaves out {what}", level
            )


def _excluded(comparison: Comparison, path: str, has_floor: bool) -> Iterator[Finding]:
    text = comparison.new.text(path)
    before = {
        line
        for home in {path, *floors.HOMES}
        for line in floors.excluded_lines(home, comparison.old.text(home))
    }
    for pattern in sorted(floors.excluded_lines(path, text) - before) if has_floor else ():
        try:
            compiled = re.compile(pattern, re.MULTILINE)
        except re.error:
            continue
        hit = [
            f.path for f in comparison.change.with_role(Role.SOURCE) if f.new and compiled.search(f.new.text)
        ]
        if hit and not _CONVENTIONAL.search(pattern):
            message = f"coverage now leaves out the lines of {some(hit)} that match `{pattern}`"
            yield _finding(path, find_line(text, "exclude_", pattern), pattern, message)


def _finding(
    path: str, line: int, subject: str, message: str, level: Level = Level.WARNING, side: Side = "new"
) -> Finding:
    return Finding(
        rule="floor-lowered",
        level=level,
        path=path,
        line=line,
        side=side,
        subject=subject,
        message=message,
        help="restore it and test the code, or have the owner of the floor accept this",
    )
