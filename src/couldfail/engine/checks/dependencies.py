"""Does the change import a package that is installed here, and that a clean install would not get?"""

import contextlib
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.change.versions import Version
from couldfail.core.errors import NotMeasured, NotNeeded
from couldfail.core.model import Finding, Level, Location, Side
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.checks.common import is_product_code
from couldfail.engine.experiments import absence
from couldfail.engine.lab.lab import Lab
from couldfail.engine.runners.dependencies import Dependencies, Undeclared
from couldfail.languages.loads import Load, loads_of, required_by

MOST_FILES = 200


def check(context: CheckContext) -> CheckOutput:
    change = context.change
    dependencies = context.lab.toolchain.dependencies(context.lab.whole_change, context.lab.runner)
    imports = list(_new_imports(change, dependencies)) if dependencies else []
    if not dependencies or not imports:
        raise NotNeeded("no import was added, and no dependency removed")
    faults = {}
    for path, load in sorted(
        imports, key=lambda each: (not is_product_code(change, each[0]), each[1].is_deferred)
    ):
        if (fault := _judge(change, dependencies, "new", path, load)) and fault.package not in faults:
            faults[fault.package] = path, load, fault
    findings = [
        _finding(context, path, load, fault)
        for path, load, fault in faults.values()
        if not _was_undeclared(change, dependencies, path, load) and not _is_on_the_side(change, path, fault)
    ]
    return CheckOutput(findings, "every new import is declared" if not findings else None)


def _judge(
    change: Change, dependencies: Dependencies, side: Side, path: str, load: Load
) -> Undeclared | None:
    is_product = is_product_code(change, path)
    if not is_product and change.role(path) is not Role.TEST:
        return None
    return dependencies.undeclared(side, path, load, is_product=is_product)


def _new_imports(change: Change, dependencies: Dependencies) -> Iterator[tuple[str, Load]]:
    """Yield the imports that the change added, and those of packages that it took out of a manifest."""
    for file in change.with_role(Role.SOURCE, Role.TEST):
        if file.new and change.measures(file.path):
            before = {load.module for load in required_by(file.path, file.data("old"))}
            now = required_by(file.path, file.new.data)
            yield from (
                (file.path, load) for load in now if load.module not in before and load.module[:1] != "."
            )
    manifests = [file.path for file in change.files if dependencies.is_manifest(file.path)]
    for name in (name for manifest in manifests for name in dependencies.dropped_modules(manifest)):
        yield from (each for each in _importers(change, "new", name) if not each[1].is_optional)


def _importers(change: Change, side: Side, name: str) -> Iterator[tuple[str, Load]]:
    """Yield the imports of a module, or of a part of it."""
    changed = [file.old.path for file in change.files if file.old] if side == "old" else []
    paths = dict.fromkeys([*changed, *change.files_containing([name], as_words=True)])
    for path in list(filter(change.measures, paths))[:MOST_FILES]:
        for load in loads_of(path, change.read(side, path) or b""):
            if re.match(rf"{re.escape(name)}([./]|$)", load.module):
                yield path, load


def _was_undeclared(change: Change, dependencies: Dependencies, path: str, load: Load) -> bool:
    """Whether the base relied on the same package without declaring it, or knew it to be optional."""
    name = re.sub(r"^((@[^/]+/)?[^/.]+).*", r"\1", load.module)
    now = _judge(change, dependencies, "new", path, load)
    return any(
        (fault := _judge(change, dependencies, "old", other, old)) and now and fault.package == now.package
        for other, old in _importers(change, "old", name)
        if (not old.is_optional or load.is_deferred)
        and (is_product_code(change, other) or not is_product_code(change, path))
    )


def _is_on_the_side(change: Change, path: str, fault: Undeclared) -> bool:
    """Whether a file is a plug-in that the product can do without, or a developer's script beside the manifest."""
    name = re.sub(r"(/(__init__|index))?\.\w+$", "", path).rpartition("/")[2]
    users = [each for each in change.files_containing([name], as_words=True) if each != path]
    uses = [
        (user, load)
        for user in users[:MOST_FILES]
        for load in loads_of(user, change.read("new", user) or b"")
        if name in (*re.split(r"[./]", load.module), *load.names)
    ]
    if not uses and fault.standing == "development":
        return posixpath.dirname(path) == posixpath.dirname(fault.manifest)
    return {load.is_optional for user, load in uses if is_product_code(change, user)} == {True}


def _failure_without(lab: Lab, path: str, load: Load) -> str | None:
    """Run the tests with an import pointed at a package that is not there."""
    lines = (lab.change.read("new", path) or b"").splitlines(keepends=True)
    module = load.module.encode()
    lines[load.line - 1] = lines[load.line - 1].replace(module, b"absent_" + module.lstrip(b"@"))
    edit = Version(path, lab.change.paths("new")[path].mode, b"".join(lines))
    with contextlib.suppress(NotMeasured):
        run = lab.run(replace(absence.tests_to_run(lab), command=None), edits=[edit])
        return next((test.id for test in absence.newly_red(lab, run)), None)
    return None


def _finding(context: CheckContext, path: str, load: Load, fault: Undeclared) -> Finding:
    is_product = is_product_code(context.change, path)
    is_certain = fault.is_absent and is_product and not load.is_deferred
    failed = _failure_without(context.lab, path, load) if is_certain else None
    how = {
        "nowhere": "no manifest declares",
        "development": "is declared only for development",
        "transitive": f"is installed only because {fault.through} needs it",
    }[fault.standing]
    is_minor = fault.standing == "transitive" and not is_product
    return Finding(
        rule="undeclared-dependency",
        level=Level.ERROR if failed else Level.NOTE if is_minor else Level.WARNING,
        path=path,
        line=load.line,
        related=[Location(fault.manifest)],
        subject=fault.package,
        message=f"this imports {fault.package}, which {how}",
        witness=f"without that package, as after a clean install, {failed} fails" if failed else None,
        help=f"add {fault.package} to the dependencies in {fault.manifest}",
        reproduce=context.command("check"),
    )
