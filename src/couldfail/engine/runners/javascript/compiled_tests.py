"""Names a test file that was compiled before it ran, such as `dist/a.test.js`, after its source."""

import posixpath
from collections.abc import Iterable

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.engine.runners.common.naming import Namer
from couldfail.engine.runners.javascript.events import NodeEvent


class CompiledTests:
    def __init__(self, change: Change) -> None:
        self.change = change
        self.outputs: dict[str, str] = {}  # by source

    def rename(self, events: list[NodeEvent], namer: Namer) -> None:
        reported = {namer.relative(event.file) for event in events if event.kind in ("test", "broken")}
        known = {*self.change.paths("new"), *self.change.paths("old")}
        for output in reported - known - {"", *self.outputs.values()}:
            if source := self._source(output, known):
                self.outputs = self.outputs | {source: output}  # other workers are reading it
        sources = {output: source for source, output in self.outputs.items()}
        for event in events if sources else ():
            event.files = [sources.get(file, file) for file in event.files]
            if source := sources.get(namer.relative(event.file)):
                event.file, event.line = source, None

    def _source(self, output: str, paths: Iterable[str]) -> str | None:
        """Return the test file of the same name that shares most folders with it."""
        *folders, name = posixpath.splitext(output)[0].split("/")
        alike = [path for path in paths if posixpath.basename(posixpath.splitext(path)[0]) == name]
        tests = sorted((path for path in alike if self.change.role(path) is Role.TEST), key=len)
        return max(tests, key=lambda path: len(set(path.split("/")) & set(folders)), default=None)

    def with_outputs(self, sources: Iterable[str]) -> list[str]:
        return [path for source in sources for path in (source, self.outputs.get(source)) if path]
