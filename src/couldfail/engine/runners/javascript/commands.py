"""Finds the commands that may run a package's tests."""

import re
from collections.abc import Callable, Iterator

from couldfail.change.files import Change
from couldfail.engine.runners.javascript import managers, manifests, playwright
from couldfail.engine.runners.wrappers import DOES_MORE

_DIRECT = {"vitest": "vitest run", "jest": "jest", "mocha": "mocha"}
_IN_WORKSPACES = {"pnpm": "pnpm -r --no-bail test", "bun": "bun run --filter '*' test"}


class Commands:
    """Each command comes with the reason for it."""

    def __init__(self, change: Change, folder: str, read: Callable[[str], str]) -> None:
        """`read` gives the text of one of the package's files."""
        self.change, self.folder, self.read = change, folder, read
        self.manifest = manifests.load(read("package.json"))
        self.manager = managers.for_scripts(change.root, folder)
        self.for_playwright = playwright.command(self.manifest, self.manager)

    def candidates(self) -> Iterator[tuple[str, str]]:
        """Playwright's tests are slow, so beside other tests they run only for a change that edits them."""
        is_wanted = self.for_playwright and playwright.is_edited(self.change)
        for text, reason in self._main():
            if is_wanted and not playwright.is_run_by(text, self.manifest):
                both = f"{text}; first=$?; {self.for_playwright} && exit $first"
                yield both, f"{reason}, and Playwright's tests changed"
            else:
                yield text, reason
        if self.for_playwright:
            yield self.for_playwright, "the package uses Playwright"

    def _main(self) -> Iterator[tuple[str, str]]:
        manifest, manager, scripts = self.manifest, self.manager, manifests.scripts(self.manifest)
        for name in manifests.TEST_SCRIPTS:
            text = " ".join(scripts.get(f"{prefix}{name}", "") for prefix in ("pre", "", "post"))
            if manifests.has_script(manifest, name) and not DOES_MORE.search(text.replace("watchAll", "")):
                is_short = name == "test" and manager != "bun"  # `bun test` is Bun's own runner
                yield f"{manager} test" if is_short else f"{manager} run {name}", "package.json"
        called = " ".join(text for name, text in scripts.items() if name.startswith("test"))
        direct = [
            name
            for name in _DIRECT
            if name in manifests.dependencies(manifest) or re.search(rf"\b{name}\b", called)
        ]
        yield from ((_DIRECT[name], f"the package uses {name}") for name in direct)
        # pnpm also keeps a single package's settings in that file.
        if manifest.get("workspaces") or re.search(r"(?m)^\W?packages\b", self.read("pnpm-workspace.yaml")):
            yield _IN_WORKSPACES.get(manager, "npm test --workspaces --if-present"), "the workspaces"
        if not direct:
            yield from self._built_in(called)

    def _built_in(self, called: str) -> Iterator[tuple[str, str]]:
        """A runtime's own runner, unless the tests are another's: it would pass on those."""
        sources = (f":(glob){self.folder or '.'}/**/*.{end}" for end in ("[jt]s", "[jt]sx"))
        if self.change.files_containing(['"bun:test"', "'bun:test'"], *sources):
            yield "bun test", "the tests import bun:test"
        elif "--test" in called or not manifests.has_tests(self.manifest):
            is_bun = self.manager == "bun" and "--test" not in called
            yield "bun test" if is_bun else "node --test", "no other runner was found"
