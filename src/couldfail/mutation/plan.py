"""Chooses the mutants of a change: about one for each statement, and each function emptied."""

import hashlib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from couldfail.change.files import Change, Version
from couldfail.languages.base import Function, Measurable, Mutation
from couldfail.languages.compare import Edits
from couldfail.model import MutantOutcome, MutantResult
from couldfail.mutation.patches import patch
from couldfail.runners.base import Site

_MIGRATION = re.compile(r"(^|/)(migrations|alembic/versions)/|_pb2(_grpc)?\.py$|\.pyi$")
_FIRST = {"empty": 0, "undo": 1}  # these decide the verdict, so a short budget goes to them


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
    is_remembered: bool = False  # its statement's effect outlives the test that ran it

    @property
    def path(self) -> str:
        return self.original.path

    @property
    def id(self) -> str:
        return hashlib.sha256(os.fsencode(self.path) + self.mutation.data).hexdigest()[:10]

    @property
    def version(self) -> Version:
        return replace(self.original, data=self.mutation.data)

    @property
    def is_noticed(self) -> bool:
        return self.outcome in ("killed", "timeout")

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
        )


def is_hand_written(change: Change, path: str) -> bool:
    """Whether a file is product code that tests are expected to guard."""
    return not (change.edits[path].generated or _MIGRATION.search(path) or change.is_auxiliary(path))


def plan(change: Change) -> list[Mutant]:
    mutants: list[Mutant] = []
    for path, edits in change.edits.items():
        file = change.file(path)
        assert file and file.new and file.measurable
        if is_hand_written(change, path):
            mutants += mutants_of(file.new, file.measurable, edits)
    return sorted(mutants, key=lambda mutant: _FIRST.get(mutant.mutation.operator, len(_FIRST)))


def mutants_of(version: Version, language: Measurable, edits: Edits) -> Iterable[Mutant]:
    emptied = set()
    for changed in edits.functions:
        if mutation := language.empty(version.data, changed):
            emptied.add(changed)
            yield Mutant(version, Site(version.path, changed.entry), changed, mutation)
    for statement in edits.statements:
        mutation = next(language.mutations(version.data, statement, edits.replaced.get(statement)), None)
        function = statement.function
        is_whole_body = function is not None and function in emptied and len(function.body) == 1
        if mutation and not (is_whole_body and mutation.operator in ("return", "remove", "value")):
            yield Mutant(version, Site(version.path, statement.spot), function, mutation)
