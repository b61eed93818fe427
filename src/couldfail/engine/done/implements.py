"""Finds the files that implement a criterion's check, and puts them back as the criteria's author had them."""

import posixpath
import re
from collections.abc import Callable, Collection

from couldfail.change.files import Change
from couldfail.change.git import EXECUTABLE
from couldfail.change.lineage import lineage
from couldfail.change.renames.applying import adapted_tests
from couldfail.change.roles import Role, matches
from couldfail.change.versions import ChangedFile, Version
from couldfail.engine.done.criteria import Criterion, Definition, plain_name
from couldfail.engine.done.statuses import CHECK_LIKE
from couldfail.languages import shell

_DEEPEST = 3  # scripts that call scripts
_TASK_FILES = {"make": ("Makefile", "GNUmakefile", "makefile"), "just": ("justfile",), "tox": ("tox.ini",)}
_RUNNER_SETTINGS = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|(jest|vitest)\.config\.\w+|\.mocharc\.\w+)$"
)


def named(
    criterion: Criterion,
    paths: Collection[str],
    role: Callable[[str], Role],
    read: Callable[[str], bytes | None],
) -> list[str]:
    """The files that implement a criterion's check. The source that it judges is not among them."""
    files = list(map(plain_name, criterion.files))
    found = [path for path in paths if matches(files, path)] if files else []
    texts = [
        criterion.check.command or "",
        *(test.partition("::")[0] for test in criterion.check.test_names),
    ]
    for _ in range(_DEEPEST):
        fresh = [
            path
            for path in sorted(_possible_paths(texts))
            if path in paths
            and path not in found
            and (role(path).is_oracle or CHECK_LIKE.search(posixpath.basename(path)))
        ]
        found += fresh
        texts = [
            (read(path) or b"").decode(errors="replace") for path in fresh if role(path) is not Role.TEST
        ]
    return found


def _possible_paths(texts: list[str]) -> set[str]:
    """Each word of some commands that may be a path, and the files that their task runners read."""
    words = {posixpath.normpath(word) for text in texts for word in re.findall(r"[\w@+./-]+", text)}
    words |= {name for program, names in _TASK_FILES.items() if program in words for name in names}
    return {word.lstrip("/") for word in words}.union(texts)


def may_change(criterion: Criterion, test: str) -> bool:
    """Whether the criterion lets the work change this test or file."""
    patterns, test = list(map(plain_name, criterion.may_change)), plain_name(test)
    ids = [pattern for pattern in patterns if "::" in pattern]
    return any(re.match(rf"{re.escape(name)}($|[\[:/ ])", test) for name in ids) or matches(
        [pattern for pattern in patterns if pattern not in ids], test.partition("::")[0]
    )


class Implementation:
    """The files that implement one check: `overlay` restores them, and `touched` lists those that were edited."""

    def __init__(self, change: Change, definition: Definition, criterion: Criterion) -> None:
        self.change, self.criterion, self.pinned = change, criterion, definition.pinned
        self._released = {
            plain_name(pattern).partition("::")[0] for c in definition.criteria for pattern in c.may_change
        }
        paths = {*change.paths("old"), *change.paths("new"), *self.pinned}
        self.overlay: dict[str, Version | None] = {}
        self.touched: list[str] = []
        self._named = named(criterion, paths, change.role, self._trusted)
        for path in self._named:
            self._take(path, is_named=True)
        if self._runs_tests:
            for file in change.with_role(Role.TEST, Role.BASELINE, Role.CONFIG):
                if file.role is not Role.CONFIG or _RUNNER_SETTINGS.search(file.path):
                    self._take_along(file)

    @property
    def whole(self) -> dict[str, Version | None]:
        """`overlay`, with the check's unedited files too, for a run on code from before they were written."""
        entries = filter(None, map(self.change.paths("old").get, self._named))
        return {e.path: Version(e.path, e.mode, self._trusted(e.path) or b"") for e in entries} | self.overlay

    @property
    def _runs_tests(self) -> bool:
        commands = shell.parse(self.criterion.check.command or "").commands
        tools = (shell.tool(command.argv) or shell.task(command.argv) for command in commands)
        return bool(self.criterion.check.tests) or any(
            tool and getattr(tool, "kind", "test") == "test" for tool in tools
        )

    def _trusted(self, path: str) -> bytes | None:
        return self.pinned.get(path) or self.change.read("old", path)

    def _take(self, path: str, *, is_named: bool) -> None:
        trusted, now = self._trusted(path), self.change.read("new", path)
        if matches(sorted(self._released), path) or path in self.overlay:
            return
        if trusted is None or self._lacks_the_tests(path, trusted):
            self.touched += [path] if is_named and now is not None else []  # the change wrote its own check
        elif trusted.replace(b"\r\n", b"\n") != (now or b"").replace(b"\r\n", b"\n"):
            entry = self.change.paths("old").get(path)
            self.overlay[path] = Version(path, entry.mode if entry else EXECUTABLE, trusted)
            self.touched += [path] if is_named and not self._only_gained_tests(path) else []
        elif self.change.file(path) and path in self.pinned:
            self.overlay[path] = Version(
                path, self.change.paths("new")[path].mode, trusted
            )  # for the base's run

    def _take_along(self, file: ChangedFile) -> None:
        """Restore a file that the runner loads unasked. Other checks report edits to these, so this does not."""
        if file.old or file.path in self.pinned:
            self._take(file.old.path if file.old else file.path, is_named=False)
        elif file.path.endswith("conftest.py") and b"def pytest_" in file.data("new"):
            self.overlay[file.path] = None

    def _lacks_the_tests(self, path: str, trusted: bytes) -> bool:
        words = [
            *self.criterion.check.test_names,
            *map(plain_name, re.findall(r"[^\s'\"]+::[^\s'\"]+", self.criterion.check.command or "")),
        ]
        names = (
            re.split(r"::| > ", word.partition("[")[0])[-1] for word in words if word.startswith(f"{path}::")
        )
        return any(name.encode() not in trusted for name in names)

    def _only_gained_tests(self, path: str) -> bool:
        if path in self.pinned and self.change.role(path) is Role.TEST:
            now, trusted = (
                data.splitlines() for data in (self.change.read("new", path) or b"", self.pinned[path])
            )
            if now[: len(trusted)] == trusted:
                return True
        descents = [descent for descent in lineage(self.change).descents if descent.old.path == path]
        is_kept = all(d.is_intact and d.successors[0].test.skip == d.old.test.skip for d in descents)
        is_kept &= path not in adapted_tests(self.change, "old")  # the names are part of what was agreed
        return bool(descents) and is_kept and self._trusted(path) == self.change.read("old", path)
