"""Do the names exist, and the calls fit? Asks a type checker, about code that the project's own gate does not see."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from couldfail.change.files import Change
from couldfail.change.importers import importers
from couldfail.change.interfaces import altered_names, outside_functions
from couldfail.change.roles import Role
from couldfail.change.versions import Version
from couldfail.core.errors import NotNeeded
from couldfail.core.model import Finding, Level, Location, Side
from couldfail.core.words import count
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.checks.references import evidence
from couldfail.engine.experiments.linting import running
from couldfail.engine.experiments.linting.jobs import own_linters, program
from couldfail.engine.lab.lab import Lab
from couldfail.engine.runners import registry
from couldfail.engine.runners.linter import Complaint
from couldfail.engine.runners.references import Misfit, ReferenceChecker
from couldfail.engine.runners.toolchain import Toolchain

MOST_PRECEDENTS = 20  # files of the base in which to look for the same complaint


def check(context: CheckContext) -> CheckOutput:
    if not context.is_green and context.failing:
        raise NotNeeded("the suite is not green")
    toolchain = registry.TOOLCHAINS[context.lab.runner.environment().ecosystem]
    misfits = {each.at.path: each for each in reversed(list(toolchain.misfits(context.change)))}
    read = [
        _misfit(context, each)
        for each in misfits.values()
        if (each.at.path, each.at.line) not in context.explained.lines
    ]
    try:
        checked = _ask_checker(context, toolchain)
    except NotNeeded:
        if not read:
            raise
        return CheckOutput(read, "compared the calls with their functions")
    known = {finding.path for finding in checked.findings}
    return replace(checked, findings=[*checked.findings, *(each for each in read if each.path not in known)])


def _misfit(context: CheckContext, misfit: Misfit) -> Finding:
    return Finding(
        rule="broken-reference",
        level=Level.WARNING,
        path=misfit.at.path,
        line=misfit.at.line,
        related=[misfit.callee] if misfit.callee else [],
        subject=misfit.fault,
        message=f"this fails outside the tests: {misfit.fault}",
        help="make the two agree, and test it the way that a user reaches it",
        reproduce=context.command("check"),
    )


def _ask_checker(context: CheckContext, toolchain: Toolchain) -> CheckOutput:
    lab, change = context.lab, context.change
    checker = toolchain.reference_checker(change, lab.runner, lambda name: program(lab, name, change.edits))
    if not checker:
        raise NotNeeded("there is no type checker for this project")
    gates = [job.old for job in own_linters(lab) if job.old.linter.kind == "type"]
    suspects = [*evidence.not_shown_to_work(context), *_callers(change, checker.linter.suffixes)]
    paths = [
        path
        for path in dict.fromkeys(suspects)
        if path.endswith(checker.linter.suffixes)
        and not any(gate.checks_all_of(path) and gate.sees([path]) for gate in gates)
    ]
    if not paths:
        raise NotNeeded("the tests or the project's own type checker cover the changed code and its callers")
    found = [
        complaint
        for complaint in _complaints(lab, checker, paths, "new")
        if (complaint.path, complaint.line) not in context.explained.lines
        and _is_about_the_change(change, checker, complaint)
        and checker.would_crash(complaint)
    ]
    found = evidence.unrefuted(context, checker, _new(lab, checker, found)) if found else []
    summary = f"ran {checker.linter.name} on {count(len(paths), 'file')}"
    return CheckOutput(list(_findings(context, checker.linter.name, found)), summary, {"files": len(paths)})


def _with_fields(change: Change) -> list[str]:
    """The edited files in which a class has new statements, such as a field that its constructor requires."""
    edited = (file for file in change.with_role(Role.SOURCE) if file.old)
    return [f.path for f in edited if any(s.spot.column and s.code for s in outside_functions(change, f))]


def _callers(change: Change, suffixes: Sequence[str]) -> list[str]:
    patterns = [f"*{suffix}" for suffix in suffixes]
    found = change.files_containing(sorted(altered_names(change)), *patterns, as_words=True)
    if reshaped := _with_fields(change):
        found += [*reshaped, *importers(change, [file for file in change.files if file.path in reshaped])]
    return [path for path in found if change.role(path) is Role.SOURCE]


def _complaints(lab: Lab, checker: ReferenceChecker, paths: Sequence[str], code: Side) -> list[Complaint]:
    if not (names := running.names_at(lab.whole_change, paths, code)):
        return []
    argv, places, settings = checker.invocation(names)
    overlay = {
        **running.overlay_of(lab, code, code),
        **{path: Version(path, "100644", data) for path, data in settings.items()},
    }
    found = running.run(lab, checker.linter, argv, "", places, overlay)
    return [complaint for complaint in found if complaint.path in paths]


def _is_about_the_change(change: Change, checker: ReferenceChecker, complaint: Complaint) -> bool:
    """Whether it is in a changed statement, or names something that the change altered."""
    if evidence.changed_statement(change, complaint):
        return True
    fields = (
        statement.code
        for file in change.with_role(Role.SOURCE)
        for statement in outside_functions(change, file)
    )
    names = set(checker.names(complaint))
    return bool(names & altered_names(change)) or any(code.partition(":")[0] in names for code in fields)


def _new(lab: Lab, checker: ReferenceChecker, found: list[Complaint]) -> list[Complaint]:
    """Leave out what the checker also says of the base, even of other lines: it misjudges something dynamic."""
    words = sorted({name for complaint in found for name in checker.names(complaint)[-1:]})
    patterns = [f"*{suffix}" for suffix in checker.linter.suffixes]
    alike = lab.change.files_containing(words, *patterns, as_words=True)[:MOST_PRECEDENTS]
    paths = list(dict.fromkeys([*(complaint.path for complaint in found), *alike]))
    before = _complaints(lab, checker, paths, "old")
    known = {(complaint.code, *checker.names(complaint)) for complaint in before}
    return [
        each for each in running.unmatched(found, before) if (each.code, *checker.names(each)) not in known
    ]


def _findings(context: CheckContext, tool: str, found: list[Complaint]) -> Iterator[Finding]:
    for path in dict.fromkeys(complaint.path for complaint in found):
        first, *others = own = [complaint for complaint in found if complaint.path == path]
        yield Finding(
            rule="broken-reference",
            level=Level.WARNING,
            path=path,
            line=first.line,
            related=[Location(path, other.line) for other in others[:10]],
            subject=" ".join(sorted({complaint.code for complaint in own})),
            message=f"{tool} finds a name that is missing or a call that does not fit, "
            "and no test runs it with the real objects",
            witness="\n".join(map(str, own[:3])),
            help="fix the name or the call; if it is right, run it in a test without a mock",
            reproduce=context.command("check"),
        )
