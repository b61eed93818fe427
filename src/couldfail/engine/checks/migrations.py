"""Does the database follow? Applies the migrations to an empty one, and compares them with the models."""

from collections.abc import Iterator
from functools import partial

from couldfail.change.files import Change
from couldfail.change.interfaces import outside_functions
from couldfail.change.roles import Role
from couldfail.change.versions import ChangedFile
from couldfail.core.errors import NotMeasured, NotNeeded, OutOfBudget
from couldfail.core.model import Finding, Side
from couldfail.core.words import count, some
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.lab.lab import Lab
from couldfail.engine.runners import created_tables, registry, sql_migrations
from couldfail.engine.runners.migrations import Fault, MigrationTool, Schema

_RULES = {
    "missing": ("migration-missing", "the models have changes that no migration makes"),
    "conflict": ("migration-broken", "the migrations cannot be loaded and put in order"),
    "fails": ("migration-broken", "a migration fails on an empty database"),
}


def check(context: CheckContext) -> CheckOutput:
    change, lab = context.change, context.lab
    toolchain = registry.TOOLCHAINS[lab.runner.environment().ecosystem]
    tools = [*toolchain.migration_tools(change), *sql_migrations.tools(change), *created_tables.tools(change)]
    if not tools:
        raise NotNeeded("no model or migration changed")
    findings: list[Finding] = []
    gaps: list[str] = []
    for tool in tools:
        now = _schema(lab, tool, "new")
        before = _schema(lab, tool, "old") if now.faults and tool.home in change.paths("old") else Schema()
        new = [fault for fault in now.faults if fault.detail not in {old.detail for old in before.faults}]
        if new and _obstacle(before) not in ("", _obstacle(now)):  # the base may have them too, unseen
            gaps.append(f"{tool.name}, on the base: {_obstacle(before)}")
            continue
        findings += _findings(context, tool, new)
        gaps += [f"{tool.name}: {now.gap}"] if now.gap else []
    summary = f"examined the migrations of {some(sorted({tool.name for tool in tools}))}"
    return CheckOutput(findings, summary, error=NotMeasured(gaps[0]) if gaps else None)


def _obstacle(schema: Schema) -> str:
    """What kept a side from being examined to the end, if anything did."""
    return schema.gap or next((fault.detail for fault in schema.faults if fault.kind != "missing"), "")


def _schema(lab: Lab, tool: MigrationTool, side: Side) -> Schema:
    return tool.examine(side, partial(_run, lab, side))


def _run(lab: Lab, side: Side, command: str) -> str:
    """Run with no way to any service or outside file, whatever the tests may use: one may be a real database."""
    lab.check_budget()
    with lab.scratch_copy(lab.overlay(side, side)) as worker:
        with worker.executor.offline_command(command) as started:
            if started.child.wait(lab.seconds_left) is None:
                raise OutOfBudget
        if started.refused:
            raise NotMeasured(
                f"loading or applying them was stopped from reaching outside ({started.refused[0]})"
            )
        return worker.executor.output()


def _findings(context: CheckContext, tool: MigrationTool, faults: list[Fault]) -> Iterator[Finding]:
    """One for each kind of fault in each file."""
    groups: dict[tuple[str, str], list[Fault]] = {}
    for fault in sorted(faults, key=lambda fault: fault.level.rank):
        groups.setdefault((fault.kind, _culprit(context.change, fault)), []).append(fault)
    for (kind, path), (first, *others) in groups.items():
        rule, message = _RULES[kind]
        yield Finding(
            rule=rule,
            level=first.level,
            path=path,
            line=_line_of(context.change, path, first.name),
            subject=first.detail,
            message=f"{message}: {first.detail}"
            + (f" (and {count(len(others), 'other')})" if others else ""),
            witness=f"{tool.name}: {some([fault.detail for fault in (first, *others)], 5)}; the base is free of that",
            help=f"add one with `{tool.how_to_add}`"
            if kind == "missing"
            else "repair the migration, or merge them",
            reproduce=context.command("check"),
        )


def _culprit(change: Change, fault: Fault) -> str:
    """The changed file that declares the name, or gained or lost it, or else the one that the tool points at."""

    def blame(file: ChangedFile) -> tuple[bool, ...]:
        before, after = (file.data(side).count(fault.name.encode()) for side in ("old", "new"))
        lines = file.data("new").splitlines()
        is_declared = any(
            fault.name.encode() in lines[each.line - 1] for each in outside_functions(change, file)
        )
        return (
            bool(fault.name) and is_declared,
            bool(fault.name) and before != after,
            file.path in fault.files,
            not file.old,
        )

    return max(change.with_role(Role.SOURCE), key=blame).path


def _line_of(change: Change, path: str, name: str) -> int | None:
    """The first line that the change wrote with this name in it."""
    old, new = ((change.read(side, path) or b"").splitlines() for side in ("old", "new"))
    written = (number for number, line in enumerate(new, 1) if name.encode() in line and line not in old)
    return next(written, None) if name else None
