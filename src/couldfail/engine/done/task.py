"""Works out which criteria a change answers to, and whose word stands behind each."""

import re
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.core.model import Origin
from couldfail.core.options import CheckOptions, PullRequest
from couldfail.engine.done import history, implements, lint, owners, reading, sources, tickets
from couldfail.engine.done.criteria import Criterion, Definition
from couldfail.engine.done.reading import Problem
from couldfail.system.repo_paths import RepoPaths


class Edit(NamedTuple):
    """Criteria that the change rewrote or took away, as they were before."""

    definition: Definition
    is_removal: bool


@dataclass
class Task:
    definitions: list[Definition] = field(default_factory=list)  # the change must meet these
    others: list[Definition] = field(default_factory=list)  # other tickets, whose guards apply once merged
    drafts: list[Definition] = field(default_factory=list)  # new criteria, for work that is yet to come
    edits: list[Edit] = field(default_factory=list)  # that no owner has approved
    problems: list[tuple[str, Problem]] = field(default_factory=list)  # in files that the change wrote

    def __bool__(self) -> bool:
        return any(vars(self).values())

    @property
    def criteria(self) -> Iterator[tuple[Definition, Criterion]]:
        return (
            (definition, criterion) for definition in self.definitions for criterion in definition.criteria
        )


def approvers(
    change: Change, given: Sequence[str], definition: Definition, criterion: Criterion
) -> list[str]:
    """The criterion's owners among those who approved the change.

    A change could name any owner for its own criteria, so for those the base's CODEOWNERS comes first.
    """

    def read(path: str) -> bytes | None:
        return change.read("old", path)

    agreed = owners.agreeing([definition.path], read, given)
    if criterion.owner and (definition.is_given or not owners.of(definition.path, read)):
        agreed |= owners.handles(given) & owners.handles(
            [criterion.owner, *re.split(r"[\s,]+", criterion.owner)]
        )
    return sorted(agreed)


@dataclass
class TaskChooser:
    change: Change
    repo: RepoPaths
    options: CheckOptions
    request: PullRequest
    is_asked_for: bool = False  # by `done`, which runs criteria even if no work has begun
    task: Task = field(default_factory=Task)

    def choose(self) -> Task:
        change = self.change
        if self.options.done:
            self._answer_to(self.options.done, is_asked_for=True)
            return self.task
        touched = (
            path for commit in history.commits_touching(change, tickets.FOLDER) for path in commit.paths
        )
        files = set(filter(tickets.of, [*change.paths("old"), *change.paths("new"), *touched]))
        named = tickets.named(files, self.options.tickets, self.request)
        paths = sources.applying(change.config.done, sources.pinned(self.repo), named)
        by_flag = tickets.named(files, self.options.tickets, PullRequest())
        for path in paths:
            self._answer_to(path, self.is_asked_for or path in by_flag)
        change.repository.load(entry.oid for path in files if (entry := change.paths("old").get(path)))
        for path in sorted(files - set(paths)):
            self._note_other(path)
        return self.task

    def _given(self, path: str) -> Definition | None:
        """The criteria that the change did not write. It may mend a file that cannot be read on the base."""
        old = self.change.read("old", path)
        if old is not None and self.change.file(path) and reading.read(path, old)[1]:
            return None
        return sources.trusted(self.repo, path, lambda path: self.change.read("old", path))

    def _current(self, path: str) -> Definition:
        """The criteria as the change has them."""
        data = self.change.read("new", path)
        if data is None and path == self.options.done and not self.change.file(path):  # git may ignore it
            data = sources.on_disk(self.repo, path)
        if data is None:
            return Definition(path)
        definition, problems = reading.read(path, data)
        self.task.problems += [(path, problem) for problem in problems]
        return definition

    def _answer_to(self, path: str, is_asked_for: bool) -> None:
        given = self._given(path)
        if (
            given
            and not self.change.file(path)
            and (given.origin == "base" or path not in self.change.paths("new"))
        ):
            self.task.definitions.append(given)
            return
        current = self._current(path)
        kept = self._unreleased(given, current) if given else []
        taken = {criterion.id for criterion in kept}
        own = [criterion for criterion in current.criteria if criterion.id not in taken]
        is_edited = current.criteria != (given.criteria if given else [])
        # A new criterion could call any source a part of its check, so that excuses nothing that was given.
        is_work = self._work(Definition(path) if given else current)
        if is_edited and not is_asked_for and not any(is_work(file.path) for file in self.change.files):
            self.task.drafts += [replace(current, criteria=own)] if own else []
            return
        if not is_asked_for and (
            blank := [each for each in own if lint.is_placeholder(each.check.command or "")]
        ):
            self.task.drafts.append(replace(current, criteria=blank))
            own = [criterion for criterion in own if criterion not in blank]
        self.task.definitions += [replace(given, criteria=kept)] if given and kept else []
        self.task.definitions += self._by_origin(current, own, given.lines if given else ())

    def _unreleased(self, given: Definition, current: Definition) -> list[Criterion]:
        """The given criteria that still stand: all but those whose edit their owner has approved."""
        edited = [criterion for criterion in given.criteria if criterion not in current.criteria]
        released = [each for each in edited if approvers(self.change, self.options.approved_by, given, each)]
        if unapproved := [criterion for criterion in edited if criterion not in released]:
            is_removal = all(criterion.id not in current.lines for criterion in unapproved)
            self.task.edits.append(Edit(replace(given, criteria=unapproved), is_removal))
        return [criterion for criterion in given.criteria if criterion not in released]

    def _by_origin(
        self, current: Definition, own: list[Criterion], given_ids: Container[str]
    ) -> Iterator[Definition]:
        """Sort the criteria that the change wrote: approved, committed before the work, or only the author's."""
        early = self._before_the_work(current)
        early.criteria = [criterion for criterion in early.criteria if criterion.id not in given_ids]
        gone = [criterion for criterion in early.criteria if criterion.id not in current.lines]
        self._unreleased(replace(early, criteria=gone), current)
        groups: dict[Origin, list[Criterion]] = {}
        for criterion in own:
            is_approved = approvers(self.change, self.options.approved_by, current, criterion)
            origin: Origin = (
                "approved" if is_approved else "branch" if criterion in early.criteria else "change"
            )
            groups.setdefault(origin, []).append(criterion)
        for origin, criteria in groups.items():
            yield replace(
                current, criteria=criteria, origin=origin, pinned=early.pinned if origin == "branch" else {}
            )

    def _before_the_work(self, current: Definition) -> Definition:
        """The file as the branch had it before the work began, with the checks that were committed by then."""
        path, read = current.path, self.change.repository.read
        edits = () if path.startswith("/") else history.commits_touching(self.change, path)
        versions = {commit.id: reading.read(path, read(commit.id, path) or b"")[0] for commit in edits}
        ever = replace(current, criteria=[each for version in versions.values() for each in version.criteria])
        commits = history.before_the_work(self.change, self._work(ever)) if versions else []
        early = next(
            (versions[each.id] for each in reversed(commits) if each.id in versions), Definition(path)
        )
        written = {each: commit.id for commit in commits for each in commit.paths}
        early.origin = "branch"
        early.pinned = {
            each: data
            for each in self._implementing(early)
            if each in written and (data := read(written[each], each)) is not None
        }
        return early

    def _implementing(self, definition: Definition) -> set[str]:
        change, paths = self.change, self.change.paths("new")
        return {
            path
            for criterion in definition.criteria
            for path in implements.named(criterion, paths, change.role, lambda path: change.read("new", path))
        }

    def _work(self, definition: Definition) -> Callable[[str], bool]:
        """Tells whether a file is of the work, and not of saying what the work must achieve."""
        checks = {definition.path, *self._implementing(definition)}
        return lambda path: (
            path not in checks
            and not tickets.of(path)
            and self.change.role(path) in (Role.SOURCE, Role.CONFIG)
        )

    def _note_other(self, path: str) -> None:
        """A ticket that the change does not name holds it up only for an edit, or for a guard that it breaks."""
        old = self.change.read("old", path)
        is_edited = bool(self.change.file(path))
        if not is_edited and b"guard" not in (old or b""):
            return
        given = replace(reading.read(path, old or b"")[0], origin="base")
        if is_edited:
            current = self._current(path)
            new = [criterion for criterion in current.criteria if criterion.id not in given.lines]
            self.task.drafts += [replace(current, criteria=new)] if new else []
            given = replace(given, criteria=self._unreleased(given, current))
        if any(criterion.guard for criterion in given.criteria):
            self.task.others.append(given)
