"""Finds out what the suppressions that a change added are hiding."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from couldfail.change.roles import Role
from couldfail.change.tooling import floors
from couldfail.change.tooling.readers import reader_of
from couldfail.change.versions import ChangedFile, Version
from couldfail.core.errors import OutOfBudget
from couldfail.core.model import Finding, Level, Location
from couldfail.core.words import clip
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.runners.base import Request
from couldfail.engine.runners.linter import Complaint
from couldfail.languages.suppressions import Suppression

Added = dict[ChangedFile, list[Suppression]]


def added(files: Sequence[ChangedFile], kind: str) -> Added:
    found = {file: [each for each in file.added_suppressions() if each.kind == kind] for file in files}
    return {file: some for file, some in found.items() if some}


def stripped(found: Added) -> list[Version]:
    """The files without these suppressions. No line moves, and no blank line or trailing space appears."""
    versions = []
    for file, some in found.items():
        assert file.new
        data = file.new.data
        for each in sorted(some, key=lambda each: -each.start):
            before, after = data[: each.start], data[each.end :]
            if after.lstrip(b" \t")[:1] not in (b"\r", b"\n", b""):
                data = before + after.lstrip(b" \t")
            elif before.rpartition(b"\n")[2].strip():
                data = before.rstrip(b" \t") + after
            else:
                data = before + (b"#" if file.path.endswith((".py", ".pyi")) else b"") + after
        versions.append(replace(file.new, data=data))
    return versions


def lint_findings(
    context: CheckContext, tool: str, found: Added, hidden: list[Complaint]
) -> Iterator[Finding]:
    """One finding for each new suppression that hides some of these complaints."""
    for file, some in found.items():
        by_suppression: dict[Suppression, list[Complaint]] = {}
        for complaint in (complaint for complaint in hidden if complaint.path == file.path):
            if complaint.code == "F401" and file.path.endswith("__init__.py"):
                continue  # a package's imports are its exports
            # One on a line of its own covers the file; any other, its own statement.
            wide = [each for each in some if not file.data("new")[: each.start].rpartition(b"\n")[2].strip()]
            exact = [each for each in some if each.line == complaint.line]
            nearest = min(exact or wide or some, key=lambda each: abs(each.line - complaint.line))
            by_suppression.setdefault(nearest, []).append(complaint)
        for each, complaints in by_suppression.items():
            witness = "\n".join(map(str, complaints[:3]))
            yield _finding(context, file, each, f"{tool} fails without the new `{each.text}`", witness)


def coverage_findings(context: CheckContext) -> list[Finding] | None:
    """Run the suite without the new coverage pragmas. None if there are none, or no floor that could notice."""
    change, lab = context.change, context.lab
    found = added([file for file in change.files if file.role is Role.SOURCE and file.language], "coverage")
    if not found or not context.is_green or lab.suite.status != 0:
        return None
    if not _has_coverage_floor(context):
        return None
    run = lab.run(Request(command="new", as_is=True), edits=stripped(found))
    if run.timed_out:
        raise OutOfBudget
    said = [
        line for line in run.output.splitlines() if "fail-under" in line or "Required test coverage" in line
    ]
    if run.status == 0 or run.red or not said:
        return []
    (file, first), *others = [(file, each) for file, some in found.items() for each in some]
    finding = _finding(
        context, file, first, f"the coverage floor is missed without the new `{first.text}`", clip(said[-1])
    )
    finding.related = [Location(other.path, each.line) for other, each in others]
    return [finding]


def _has_coverage_floor(context: CheckContext) -> bool:
    """Whether a setting, a script or the test command demands some level of coverage."""
    change = context.change
    homes = [
        path
        for path in change.paths("new")
        if path.rpartition("/")[2] in floors.HOMES or ("/" not in path and reader_of(path))
    ]
    texts = [(path, (change.read("new", path) or b"").decode(errors="replace")) for path in homes]
    texts.append(("", context.lab.runner.environment().test_command))
    return any(floor.value for path, text in texts for floor in floors.floors(path, text))


def _finding(
    context: CheckContext, file: ChangedFile, each: Suppression, message: str, witness: str
) -> Finding:
    return Finding(
        rule="suppression-hides",
        level=Level.WARNING,
        path=file.path,
        line=each.line,
        subject=f"{each.code} {each.text}",
        message=message,
        witness=witness,
        help="fix what it hides, or have the owner of the gate accept the suppression",
        reproduce=context.command("check"),
    )
