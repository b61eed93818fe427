"""Lists the changed source that no experiment could measure."""

import re
from pathlib import PurePosixPath

from couldfail.change import settings
from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.core.ecosystems import ECOSYSTEMS
from couldfail.core.model import Finding, Level, Location
from couldfail.core.words import some
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.runners.base import Site
from couldfail.languages import CODE_SUFFIXES

# How coverage tools for other languages are told to leave code out. Their reports then say nothing of it.
_EXCLUDES = re.compile(
    rb":nocov:|simplecov:disable|_EXCL_(LINE|START)|@codeCoverageIgnore|ExcludeFromCodeCoverage|coverage:ignore"
)
_LOOKS = (".css", ".scss", ".sass", ".less", ".svg", ".png", ".jpg", ".gif", ".webp", ".ico", ".woff2")
# What is installed, and how the product is shipped. Nobody writes a test for these.
_SET_UP = re.compile(
    r"""(^|/)(
        [\w.-]+\.(lockb?|sum) | [\w-]+-(lock\.(json|yaml)|shrinkwrap\.json) | Pipfile
      | (requirements|constraints)[\w./-]*\.(txt|in) | \.(nvmrc|npmrc|tool-versions|\w+-version|\w+ignore)
      | ([\w.-]+\.)?(Docker|Container|Proc)file([.-][\w.-]+)? | (docker-)?compose[\w.-]*\.ya?ml | \.env\.(example|sample)
      | [\w-]*(entrypoint|deploy|release|healthcheck)[\w-]*\.sh | (fly|netlify|railway|render|vercel)\.(toml|json|yaml)
    )$ | ^(\.devcontainer|deploy(ment)?|helm|k8s|kubernetes)/""",
    re.VERBOSE,
)
_BY_HAND = "the tests cannot see this: install, build or deploy it, or review it by hand"


def _is_set_up(path: str) -> bool:
    file = PurePosixPath(path)
    is_manifest = any(file.name in each.manifests for each in ECOSYSTEMS)
    return (is_manifest and file.suffix not in CODE_SUFFIXES) or bool(_SET_UP.search(path))


def check(context: CheckContext) -> CheckOutput:
    change = context.change
    weak = _weakly_measured(context) if context.is_green else []
    manifests = _changed_dependencies(change)
    paths = [*_unread_source(change), *weak, *manifests]
    if not paths or not context.laboratory:
        return CheckOutput(unchecked=paths)
    product = [path for path in paths if not change.is_auxiliary(path) and not path.endswith(_LOOKS)]
    code = [path for path in product if PurePosixPath(path).suffix in CODE_SUFFIXES and path not in weak]
    testable = [path for path in product if path not in manifests and not _is_set_up(path)]
    # Data and templates pass if some test notices the change. Code in another language does not.
    needs_test = bool(code or weak or (testable and not _has_evidence(context)))
    is_only_set_up = bool(product) and not _has_changed_code(change) and not _has_evidence(context)
    is_gap = context.is_green and (needs_test or is_only_set_up)
    advice = "add a test that fails without it, or review it by hand" if needs_test else _BY_HAND
    first, *others = dict.fromkeys([*code, *testable, *product, *paths])
    finding = Finding(
        rule="unchecked-file",
        level=Level.WARNING if is_gap else Level.NOTE,
        path=first,
        related=[Location(path) for path in others],
        message=f"changed, but not measured: {some([first, *others])}",
        witness="no test was seen to fail without this change"
        if is_gap and needs_test and not code
        else None,
        help=advice if is_gap else None,
        reproduce=context.command("check"),
    )
    return CheckOutput([finding], counts={"files": len(paths)}, unchecked=paths)


def _unread_source(change: Change) -> list[str]:
    return [file.path for file in change.with_role(Role.SOURCE) if file.new and file.path not in change.edits]


def _changed_dependencies(change: Change) -> list[str]:
    return [
        file.path
        for file in change.with_role(Role.CONFIG)
        if settings.dependencies(file.path, file.data("old"))
        != settings.dependencies(file.path, file.data("new"))
    ]


def _has_changed_code(change: Change) -> bool:
    return any(edits.statements or edits.functions for edits in change.edits.values())


def _has_evidence(context: CheckContext) -> bool:
    """Whether some test was seen to fail without the change, or with a bug in it."""
    return bool(context.failing_on_base) or any(mutant.is_noticed for mutant in context.mutants)


def _weakly_measured(context: CheckContext) -> list[str]:
    """Files whose changed logic no mutant tested, where coverage and the new tests say too little."""
    return [
        path
        for path in context.change.edits
        if (_needs_mutants(context, path) and not _has_judged_mutant(context, path))
        or (context.lab.suite.is_traced and _is_mostly_unknown(context, path))
    ]


def _has_judged_mutant(context: CheckContext, path: str) -> bool:
    return any(mutant.path == path and mutant.outcome != "not_run" for mutant in context.mutants)


def _needs_mutants(context: CheckContext, path: str) -> bool:
    """Whether coverage and the new tests, by themselves, say too little about a file's changed logic."""
    lab, statements = context.lab, context.change.edits[path].statements
    logic = [statement for statement in statements if statement.kind == "logic"]
    if not any(statement.function or statement.node is None for statement in logic):
        return False
    if any(statement.node is None for statement in statements):  # a language that is read as lines
        return not lab.suite.is_traced or not context.failing_on_base or _adds_exclusion(context, path)
    is_unplaced = all(context.coverage.at(Site(path, statement.spot)).is_guess for statement in logic)
    return (not lab.suite.is_traced or is_unplaced) and not context.failing_on_base


def _is_mostly_unknown(context: CheckContext, path: str) -> bool:
    """Whether coverage could not place so much of a file's changed logic, which no mutant showed to run either."""
    logic = [Site(path, s.spot) for s in context.change.edits[path].statements if s.kind == "logic"]
    unknown = {site for site in logic if context.coverage.at(site).is_guess}
    if len(unknown) < 2:
        return False
    unknown -= {mutant.site for mutant in context.mutants if mutant.is_noticed}
    survived = unknown & {mutant.site for mutant in context.mutants if mutant.outcome == "survived"}
    return len(survived) > 1 and 1 - len(unknown) / len(logic) < context.config.min_diff_coverage


def _adds_exclusion(context: CheckContext, path: str) -> bool:
    file = context.change.file(path)
    assert file
    return len(_EXCLUDES.findall(file.data("new"))) > len(_EXCLUDES.findall(file.data("old")))
