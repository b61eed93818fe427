"""Mutants of declarative code. Each undoes one edit to a guard or to a field's constraints."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from couldfail.change.files import Change, cached_on_change
from couldfail.change.roles import Role
from couldfail.change.test_matching import mentions
from couldfail.change.versions import ChangedFile
from couldfail.core.text import decode_source
from couldfail.core.words import clip
from couldfail.languages.base import Mutation
from couldfail.languages.declarations import Declaration, Owner, Span, TextEdit, declarative_of, implies_login
from couldfail.languages.effects import split_words

_GUARDS = ("login", "permission")
_FILLER = frozenset({"depends", "dep", "get", "require", "required", "mixin"})
_OPTION = re.compile(r"\w+|$")  # the first word of a constraint says what sort it is
_CONSTANT = re.compile(r"\b[A-Z][A-Z\d_]+\b|\b[A-Z]\w*\.\w+|settings\.|config\.")


class Undoing(NamedTuple):
    """What it takes to undo one edit."""

    owner: Owner
    declarations: Sequence[Declaration]
    edits: Sequence[TextEdit]
    description: str
    is_new: bool  # its owner is


class _Difference(NamedTuple):
    file: ChangedFile
    old: Owner | None
    new: Owner | None
    lost: list[Declaration]
    gained: list[Declaration]

    @property
    def is_shared(self) -> bool:
        return any(owner and owner.is_shared for owner in (self.old, self.new))


def _meaning(declaration: Declaration) -> object:
    """Equal for the ways to write one guard, such as `Depends(get_current_user)` and `CurrentUser`."""
    if declaration.concern in _GUARDS:
        return frozenset([*split_words(declaration.text), *re.findall(r"\d+", declaration.text)]) - _FILLER
    return declaration.text


def _only_in(owner: Owner | None, other: Owner | None) -> list[Declaration]:
    had = {_meaning(declaration) for declaration in other.declarations} if other else set()
    declarations = owner.declarations if owner else ()
    return [each for each in declarations if each.concern != "incidental" and _meaning(each) not in had]


@cached_on_change
def _differences(change: Change) -> list[_Difference]:
    found = []
    for file in change.with_role(Role.SOURCE):
        if file.language and (declarative := declarative_of(file.path)):
            before, after = ({o.name: o for o in declarative.owners(file.data(s))} for s in ("old", "new"))
            for name in before | after:
                old, new = before.get(name), after.get(name)
                found.append(_Difference(file, old, new, _only_in(old, new), _only_in(new, old)))
    return [each for each in found if each.lost or each.gained]


def _moved(own: _Difference, every: Sequence[_Difference]) -> tuple[set[object], set[object]]:
    """The meanings that left this owner for another, and that came to it from another.

    That happens when an owner is renamed or moved, and between a router, a class or an alias and its users.
    """
    others = [other for other in every if other is not own]
    sharing = [other for other in others if own.is_shared or other.is_shared]
    vanished = [other for other in others if not own.old and not other.new]
    left = {_meaning(each) for other in sharing for each in other.gained}
    return left, {_meaning(each) for other in (*sharing, *vanished) for each in other.lost}


def undoings(change: Change, path: str) -> Iterator[Undoing]:
    every = _differences(change)
    for own in (each for each in every if each.file.path == path):
        if not (owner := own.new):
            continue
        left, came = _moved(own, every)
        lost = [each for each in own.lost if _meaning(each) not in left]
        gained = [each for each in own.gained if _meaning(each) not in came]
        if not own.lost or _is_reworded(own, every):
            yield from _removals(owner, gained, is_new=own.old is None)
        elif lost and own.old and not _only_got_names(lost, own.gained):
            description = f"{_listed(lost)} put back on {owner.name}"
            yield Undoing(owner, lost, [TextEdit(*owner.span, own.old.text)], description, is_new=False)


def _is_reworded(own: _Difference, every: Sequence[_Difference]) -> bool:
    """Whether constraints gave way to others that may mean the same, as `gt=0` to `ge=1` or to a validator.

    No test could then notice the old ones, so it is the new ones that must be tested.
    """
    assert own.new
    if any(each.concern in _GUARDS for each in own.lost):
        return False
    if own.gained:
        lost, gained = ({_OPTION.findall(each.text)[0] for each in side} for side in (own.lost, own.gained))
        return lost.isdisjoint(gained) and not all(each.is_routine for each in own.gained)
    field = own.new.name.rpartition(".")[2]
    return any(
        mentions(each.text, field) for other in every if other.file is own.file for each in other.gained
    )


def _only_got_names(lost: Sequence[Declaration], gained: Sequence[Declaration]) -> bool:
    """Whether values that were written out became constants, whose values we cannot tell."""
    named = [bool(_CONSTANT.search(each.text)) for each in (*lost, *gained)]
    return named == [False] * len(lost) + [True] * len(lost)


def _removals(owner: Owner, gained: Sequence[Declaration], *, is_new: bool) -> Iterator[Undoing]:
    """Each guard is removed alone, and a field's constraints together."""
    added = [each for each in gained if each.removal and not (is_new and each.is_routine)]
    if any(map(implies_login, owner.declarations)):  # then no test can tell that a login check is gone
        added = [each for each in added if each.concern != "login"]
    groups = [[each] for each in added if each.concern in _GUARDS]
    groups.append([each for each in added if each.concern not in _GUARDS])
    for group in filter(None, groups):
        edits = list(dict.fromkeys(each.removal for each in group if each.removal))
        yield Undoing(owner, group, edits, f"{_listed(group)} removed from {owner.name}", is_new)


def _listed(declarations: Sequence[Declaration]) -> str:
    return f"`{clip(', '.join(each.text for each in declarations), 80)}`"


def mutation_of(file: ChangedFile, undoing: Undoing) -> Mutation | None:
    declarative = declarative_of(file.path)
    assert declarative and file.new
    data = declarative.edited(file.new.data, undoing.edits, file.data("old"))
    if data is None or data == file.new.data:
        return None
    present = [each for each in undoing.owner.declarations if each.concern != "incidental"]
    added = [each for each in present if each in undoing.declarations]
    start = (added or present)[0].span[0] if present else undoing.owner.span[0]
    line = decode_source(file.new.data).count("\n", 0, start) + 1
    return Mutation.of("declaration", undoing.description, line, data)


def spans(file: ChangedFile) -> list[Span]:
    """Where a file's declarations are. Other mutants keep out of them."""
    declarative = declarative_of(file.path)
    owners = declarative.owners(file.data("new")) if declarative else []
    return [declaration.span for owner in owners for declaration in owner.declarations]
