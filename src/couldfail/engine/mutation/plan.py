"""Chooses the mutants of a change: about one for each statement, and each function emptied and without its effects."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from couldfail.change.files import Change
from couldfail.change.versions import ChangedFile, Version
from couldfail.core.model import MutantOutcome, MutantResult
from couldfail.core.words import clip
from couldfail.engine.mutation import declared, strings
from couldfail.engine.mutation.patches import patch
from couldfail.engine.runners.base import Site
from couldfail.languages import language_of
from couldfail.languages.base import Function, Measurable, Mutation, Spot, Statement
from couldfail.languages.compare import Edits
from couldfail.languages.declarations import Span, calls_a_guard

_MIGRATION = re.compile(r"(^|/)(migrations|alembic/versions)/|_pb2(_grpc)?\.py$|\.pyi$")
_SCHEMA_CHANGE = re.compile(r"(^|/)(migrations?|alembic|drizzle)/|\.sql$")


@dataclass(eq=False)
class Mutant:
    original: Version
    site: Site  # the statement that must run for it to matter
    function: Function | None
    mutation: Mutation
    outcome: MutantOutcome = "not_run"
    killed_by: str | None = None
    confirmed: bool = False
    reason: str | None = None
    blocked: str | None = None  # what it tried, that the unmutated code never did
    unbuilt: bool = False  # it does not compile, which is no kill
    cached: bool = False  # its outcome is that of an earlier run
    entered: set[str] | None = None  # the functions that its deciding run entered, if that is known
    needed_others: bool = False  # its tests pass only among the rest of the suite
    needs_whole_suite: bool = False  # since its statement's effect may outlive the test that ran it
    is_in_doubt: bool = False  # it survived in a process that other mutants have run in
    needs_fresh_process: bool = False  # since it is being confirmed, or was asked for by its id
    has_migration: bool = False  # which may keep in force what it takes out of a model
    call: str | None = None  # an input on which it differs from the code
    is_likely_equivalent: bool = False

    @property
    def path(self) -> str:
        return self.original.path

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(os.fsencode(self.path) + self.mutation.data).hexdigest()[:10]

    @property
    def version(self) -> Version:
        return replace(self.original, data=self.mutation.data)

    @property
    def is_noticed(self) -> bool:
        return self.outcome in ("killed", "timeout")

    @property
    def is_decisive(self) -> bool:
        """Whether its survival alone can be a warning."""
        return self.mutation.operator in ("empty", "undo", "guard", "declaration") or bool(
            self.mutation.removed
        )

    def result(self) -> MutantResult:
        diff = patch(self.path, self.original.data, self.mutation.data)
        line, operator = self.mutation.line, self.mutation.operator
        return MutantResult(
            self.id,
            self.path,
            line,
            operator,
            diff,
            self.outcome,
            self.killed_by,
            self.confirmed,
            self.reason,
            self.blocked,
            self.mutation.description,
            self.function.name if self.function else None,
            self.cached,
            self.call,
            self.is_likely_equivalent,
        )


def is_hand_written(change: Change, path: str) -> bool:
    """Whether a file is product code that tests are expected to guard."""
    return not (change.edits[path].generated or _MIGRATION.search(path) or change.is_auxiliary(path))


def plan(change: Change, *, is_full: bool = False, is_whole: bool = False, draw: int = 0) -> list[Mutant]:
    """Return the change's mutants. `is_full` asks for every operator that applies, and not just the best.

    With `is_whole`, whole files are mutated, so there is no edit to undo.
    Each further `draw` takes the next operator for every statement that has several.
    """
    mutants: list[Mutant] = []
    for path, edits in change.edits.items():
        language, data = language_of(path), change.read("new", path)
        assert isinstance(language, Measurable) and data is not None
        if not is_hand_written(change, path):
            continue
        if is_full:
            version = Version(path, change.paths("new")[path].mode, data)
            mutants += mutants_of(version, language, edits, is_full=True)
            if not is_whole and (file := change.file(path)):
                mutants += [*_of_strings(file, edits), *_of_declarations(change, file, edits)]
        else:
            mutants += _of_file(change, path, language, edits, draw)
    distinct = {mutant.id: mutant for mutant in reversed(mutants)}  # two operators may make one edit
    kept = [mutant for mutant in mutants if distinct[mutant.id] is mutant]
    # A short budget goes to those that decide the verdict.
    return sorted(kept, key=lambda mutant: (mutant.mutation.operator != "empty", not mutant.is_decisive))


def _of_file(change: Change, path: str, language: Measurable, edits: Edits, draw: int) -> list[Mutant]:
    file = change.file(path)
    assert file and file.new
    version, spans = file.new, declared.spans(file)
    of_strings = [mutant for mutant in _of_strings(file, edits) if not _is_within(mutant.mutation, spans)]
    # Where a string is all that changed, a kill elsewhere in its statement would be no evidence.
    undone = {mutant.site for mutant in of_strings if mutant.mutation.operator == "undo"}
    own = [
        mutant
        for mutant in mutants_of(version, language, edits, avoiding=spans, draw=draw)
        if mutant.site not in undone or (mutant.is_decisive and mutant.mutation.operator != "undo")
    ]
    others = [*_without_effects(version, language, edits, own), *_of_declarations(change, file, edits)]
    return [*own, *of_strings, *others]


def _is_within(mutation: Mutation, spans: Sequence[Span]) -> bool:
    return any(start <= mutation.start < end for start, end in spans)


def _statement_at(edits: Edits, line: int) -> Statement | None:
    return next((each for each in reversed(edits.statements) if each.line <= line <= each.end_line), None)


def _of_strings(file: ChangedFile, edits: Edits) -> Iterator[Mutant]:
    assert file.new
    for mutation in strings.mutations(file):
        if (statement := _statement_at(edits, mutation.line)) and statement.kind == "logic":
            yield Mutant(file.new, Site(file.path, statement.spot), statement.function, mutation)


def _of_declarations(change: Change, file: ChangedFile, edits: Edits) -> Iterator[Mutant]:
    assert file.new
    migrates = any(_SCHEMA_CHANGE.search(each.path) for each in change.files)
    for undoing in declared.undoings(change, file.path):
        has_migration = migrates and all(each.concern == "storage" for each in undoing.declarations)
        if (has_migration and undoing.is_new) or not (mutation := declared.mutation_of(file, undoing)):
            continue
        function = next((each for each in edits.functions if each.line == undoing.owner.function_line), None)
        statement = _statement_at(edits, mutation.line)
        spot = function.entry if function else statement.spot if statement else Spot(mutation.line, -1)
        yield Mutant(file.new, Site(file.path, spot), None, mutation, has_migration=has_migration)


def _without_effects(
    version: Version, language: Measurable, edits: Edits, planned: list[Mutant]
) -> Iterable[Mutant]:
    """Yield a mutant without side effects for each function in which one changed, unless one is planned already."""
    changed: set[Statement] = set(edits.statements)
    removals = {mutant.site.spot: mutant for mutant in planned if mutant.mutation.operator == "remove"}
    for function in edits.functions:
        mutation = language.without_effects(version.data, function)
        if not mutation or changed.isdisjoint(mutation.removed):
            continue
        if len(mutation.removed) == sum(statement.kind != "arid" for statement in function.body):
            continue  # the same as emptying it
        if len(mutation.removed) == 1 and (same := removals.get(mutation.removed[0].spot)):
            same.mutation = replace(same.mutation, removed=mutation.removed)
        else:
            yield Mutant(version, Site(version.path, function.entry), function, mutation)


def _best(mutations: Iterator[Mutation]) -> Iterator[Mutation]:
    """A statement's first mutant; or, if it holds guards, those of its guards."""
    has_guard = False
    for mutation in mutations:
        if mutation.operator != "guard":
            yield from [mutation] if mutation.operator == "undo" or not has_guard else []
            return
        has_guard = True
        yield mutation


def _redrawn(mutations: list[Mutation], draw: int, repeats: Sequence[str]) -> Iterator[Mutation]:
    """Start a statement's mutants at a later one, unless the first can decide the verdict by itself."""
    useful = [mutation for mutation in mutations if mutation.operator not in repeats]
    if not useful or any(mutation.operator in ("guard", "undo") for mutation in mutations):
        return iter(mutations)
    return iter(useful[draw % len(useful) :])


def mutants_of(
    version: Version,
    language: Measurable,
    edits: Edits,
    *,
    is_full: bool = False,
    avoiding: Sequence[Span] = (),
    draw: int = 0,
) -> Iterable[Mutant]:
    emptied = set()
    names = {function.name.rpartition(".")[2] for function in edits.functions if not function.stands_for}
    for changed in edits.functions:
        if changed.stands_for not in names and (mutation := language.empty(version.data, changed)):
            emptied.add(changed)
            yield Mutant(version, Site(version.path, changed.entry), changed, mutation)
    for statement in edits.statements:
        function = statement.function
        is_whole_body = function is not None and function in emptied and len(function.body) == 1
        mutations = language.mutations(version.data, statement, edits.replaced.get(statement))
        repeats = ("return", "remove", "value") if is_whole_body else ()  # the same as emptying the function
        if not is_full and function and not is_whole_body and calls_a_guard(statement.code):
            described = f"`{clip(statement.code, 80)}` removed from {function.name}()"
            removals = (m for m in mutations if m.operator == "remove")
            mutations = (replace(m, operator="declaration", description=described) for m in removals)
        elif not is_full:
            mutations = (m for m in mutations if not _is_within(m, avoiding))
            mutations = _best(_redrawn(list(mutations), draw, repeats) if draw else mutations)
        for mutation in mutations:
            if mutation.operator not in repeats:
                yield Mutant(version, Site(version.path, statement.spot), function, mutation)
