"""Finds what became of each step that could fail on the base."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from couldfail.change import settings
from couldfail.change.files import Change
from couldfail.change.tooling import documents, readers
from couldfail.change.tooling.selection import Selection, selection, suffixes
from couldfail.change.tooling.steps import EntryPoint, Gates, GateStep
from couldfail.change.versions import ChangedFile
from couldfail.core.model import Location
from couldfail.core.words import count, some


@dataclass
class LostStep:
    """A step of the base that its own job or target no longer runs in full."""

    step: GateStep
    entry: EntryPoint  # on the base
    masked: tuple[EntryPoint, GateStep] | None  # what is left of it, if that can no longer fail
    others: list[GateStep]  # the steps that could stand in for it
    gap: str | None  # what those leave out; None for nothing


def edits_commands(file: ChangedFile) -> bool:
    """Whether an edit may alter a step. This is asked of every change, so it parses no shell and no YAML."""
    reader = next(filter(None, (readers.reader_of(version.path) for version in file.versions)), None)
    if reader == "tox" and not file.path.endswith(("tox.ini", "tox.toml")):
        changed = settings.changed_sections(file.path, file.data("old"), file.data("new"))
        return any(re.match(r"tox|testenv", name) for name in changed or ())
    if reader == "npm" and file.old and file.new:
        return documents.load_json(file.old.text).get("scripts") != documents.load_json(file.new.text).get(
            "scripts"
        )
    return bool(reader) and not file.inert


class Comparison:
    """The project's test and lint commands, before and after a change."""

    def __init__(self, change: Change) -> None:
        self.change = change
        self.old, self.new = Gates(change, "old"), Gates(change, "new")
        self._selections: dict[GateStep, Selection] = {}

    def is_fresh(self, key: tuple[str, str], step: GateStep) -> bool:
        """Whether a step that can fail is new to its unit: on the base it was absent, or could not fail."""
        return key not in self.old.entries or step not in self.old.entries[key].live

    @cached_property
    def fresh(self) -> list[GateStep]:
        return [s for key, entry in self.new.entries.items() for s in entry.live if self.is_fresh(key, s)]

    @cached_property
    def losses(self) -> list[LostStep]:
        return list(self._losses())

    def _losses(self) -> Iterator[LostStep]:
        everywhere = [step for entry in self.new.entries.values() for step in entry.live]
        in_ci = [step for entry in self.new.entries.values() if entry.is_ci for step in entry.live]
        for key, entry in self.old.entries.items():
            successor = self.new.entries.get(key)
            own = successor.live if successor else []
            for step in entry.live:
                if step.tool.kind == "coverage" or self.gap(step, own) is None:
                    continue
                if entry.is_ci:
                    others = in_ci
                elif successor and entry.unit.is_main and step.tool.kind == "test":
                    # It may be split, with a part under a new name; it may not be left without tests.
                    others = own + self.fresh if any(s.tool.kind == "test" for s in own) else own
                else:
                    others = everywhere
                yield LostStep(step, entry, self._masked(key, step), others, self.gap(step, others))

    def _masked(self, key: tuple[str, str], step: GateStep) -> tuple[EntryPoint, GateStep] | None:
        """Where a step of the base still runs with its failure ignored. Its own unit is searched first."""
        was_ci = self.old.entries[key].is_ci
        for other, entry in sorted(self.new.entries.items(), key=lambda item: item[0] != key):
            before = self.old.entries.get(other)
            # Outside CI, a step is followed only into a new unit, and only when its own unit is gone.
            may_have_moved_here = entry.is_ci == was_ci and (
                was_ci or not (before or key in self.new.entries)
            )
            if other != key and not may_have_moved_here:
                continue
            if masked := _masked_successor(step, entry, before, is_own_unit=other == key):
                return entry, masked
        return None

    def gap(self, step: GateStep, others: Sequence[GateStep]) -> str | None:
        """What a step did that the others do not: "" for everything, None for nothing."""
        if step in others:
            return None
        before = self._selection(step)
        if before.files is not None and not before.files:
            return None  # what it looked at is gone
        name = step.tool.name
        same = [other for other in others if other.tool.name == name and not other.is_opaque]
        if not same or step.is_opaque:
            same = [other for other in others if self._replaces(other, step)]
            if not same or step.is_opaque or step.tool.kind != "test":
                return None if same else ""
        return _left_out(before, [self._selection(other) for other in same])

    def _replaces(self, other: GateStep, step: GateStep) -> bool:
        """Whether another tool took over: ruff from flake8, or a runner from a script."""
        if other.tool.kind != step.tool.kind:
            return False
        if step.is_opaque:
            return other in self.fresh or not other.is_opaque
        if other.is_opaque or len({suffixes(other.tool.name), suffixes(step.tool.name)} - {()}) > 1:
            return False
        return (
            other in self.fresh
            or step.tool.kind == "test"
            or other.tool.name in ("ruff", "golangci-lint run")
        )

    def _selection(self, step: GateStep) -> Selection:
        if step not in self._selections:
            self._selections[step] = selection(step, self._paths_on_both_sides)
        return self._selections[step]

    @cached_property
    def _paths_on_both_sides(self) -> list[str]:
        return [path for path in self.old.paths if path in self.new.paths]

    def blame(self, places: Sequence[Location]) -> Location:
        """Where to report a finding: the last of these places that is in a changed file."""
        return next((place for place in reversed(places) if self.change.file(place.path)), places[-1])


def _masked_successor(
    step: GateStep, entry: EntryPoint, before: EntryPoint | None, *, is_own_unit: bool
) -> GateStep | None:
    """The step of a unit that took the place of `step` and cannot fail. `before` is that unit on the base."""
    old_steps = before.steps if before else []
    already_masked = [old for old in old_steps if old.mask]
    tool_is_gone = step.tool.name not in {new.tool.name for new in entry.steps}
    for new in sorted(entry.steps, key=lambda new: new != step):
        is_alike = new.tool.name == step.tool.name or (
            is_own_unit and new.tool.kind == step.tool.kind and tool_is_gone
        )
        is_successor = is_alike and (new == step or new not in already_masked)
        if new.mask and is_successor and (is_own_unit or new not in old_steps):
            return new
    return None


def _left_out(before: Selection, after: list[Selection]) -> str | None:
    """What one step selected that its successors together do not, in words. None for nothing."""
    whole = [each for each in after if each.filters <= before.filters]
    if len({each.filters for each in after if each not in whole}) > 1:
        whole = after  # split by filters, which may well add up
    if not whole:
        return f"it now has `{some(sorted(after[0].filters - before.filters))}`"
    if before.files is None or any(each.files is None for each in whole):
        return None
    lost = sorted(before.files.difference(*(each.files or () for each in whole)))
    return f"it leaves out {count(len(lost), 'file')}: {some(lost)}" if lost else None
