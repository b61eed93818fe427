"""Runs the project's TypeScript on code that no gate checks, and keeps the complaints that mean a crash."""

import json
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path

from couldfail.change.files import Change
from couldfail.change.interfaces import altered_names
from couldfail.change.tooling.documents import listed, load_json, scalar, table
from couldfail.change.tooling.units import within
from couldfail.core.text import decode_leniently
from couldfail.engine.runners.javascript.linters import TSC
from couldfail.engine.runners.linter import Complaint
from couldfail.engine.runners.references import Invocation

_OPTIONS = {
    **dict.fromkeys(("allowJs", "checkJs", "noEmit", "skipLibCheck", "esModuleInterop"), True),
    **dict.fromkeys(("strict", "composite", "incremental"), False),
    "target": "esnext",
    "module": "esnext",
    "moduleResolution": "bundler",
    "jsx": "preserve",
    "maxNodeModuleJsDepth": 0,
}
_NO_EXPORT = ("TS2305", "TS2724", "TS2614", "TS2459", "TS2460", "TS1192", "TS2613")
_NO_NAME = ("TS2304", "TS2552", "TS18004", "TS2662", "TS2663")
_NO_PROPERTY = ("TS2339", "TS2551")
_ALWAYS = ("TS2448", "TS2588", "TS2348")  # used before its declaration, a constant assigned, a class called
_GLOBALS = re.compile(
    r"[A-Z_\d]+|(\\\$|_).*|global|process|Buffer|Bun|Deno|React|chrome|browser|jQuery|gtag|google|\w+Immediate|define\w*"
)
_USES_NODE = re.compile(
    r"""["'](node:|(fs|path|os|crypto|url|util|https?|child_process|stream|events)["'/])"""
)
# Types whose values may have more than their declarations show.
_GENERAL = re.compile(
    r"""'(\{\}|object|Object|Function|never|unknown|\w*(Error|Element|Event|Target|Node)|Window\b.*|.* [|&] .*)'"""
)


class TypeScriptChecker:
    linter = TSC

    def __init__(self, change: Change, folder: str, program: Path) -> None:
        self.change, self.folder, self.program = change, folder, program

    def invocation(self, paths: Sequence[str]) -> Invocation:
        start = posixpath.join(self.folder, "")
        declarations = [p for p in self.change.paths("new") if p.startswith(start) and p.endswith(".d.ts")]
        # Loading Node's types takes as long as all the rest.
        has_node = (self.program.parent.parent / "@types" / "node").exists()
        needs_node = has_node and any(_USES_NODE.search(self._text(path)) for path in paths)
        document = {
            "compilerOptions": _OPTIONS | {"paths": self._aliases(), "types": ["node"] if needs_node else []},
            "include": [posixpath.relpath(path, self.folder or ".") for path in (*paths, *declarations)],
        }
        settings = f"{start}tsconfig.couldfail.json"
        argv = [str(self.program), "--project", settings, *TSC.args]
        return Invocation(argv, (), {settings: json.dumps(document).encode()})

    def _aliases(self) -> dict[str, list[str]]:
        """The project's own short names for folders, such as `@/*`."""
        texts = (self._text(within(self.folder, name)) for name in ("jsconfig.json", "tsconfig.json"))
        options = table(load_json(next(filter(None, texts), "")), "compilerOptions")
        base = scalar(options.get("baseUrl"))
        return {
            alias: [f"./{within(base, scalar(target))}" for target in listed(targets)]
            for alias, targets in table(options, "paths").items()
        }

    def _text(self, path: str) -> str:
        return decode_leniently(self.change.read("new", path) or b"")

    def names(self, complaint: Complaint) -> list[str]:
        quoted = re.findall(r"""'"?([^'"]*)"?'""", complaint.message.partition(" Did you mean")[0])
        words = [posixpath.basename(each).partition(".")[0] for each in quoted]
        if complaint.code == "TS2554":  # it does not name the function
            words = re.findall(r"([\w$]+)\(", complaint.source)
        words = words[::-1] if complaint.code in _NO_PROPERTY else words
        return [word for word in words if re.fullmatch(r"[\w$-]+", word)]

    def would_crash(self, complaint: Complaint) -> bool:
        names = self.names(complaint)
        if complaint.source.startswith(("*", "/*", "//", "import type")):
            return False  # a type, which does not run
        if complaint.code == "TS2307":  # a bundler may know other kinds of file
            found = re.search(r"'(\.\.?/(?:[\w.-]+/)*[\w-]+)(\.[cm]?[jt]sx?)?'", complaint.message)
            return bool(found and self._is_absent(within(posixpath.dirname(complaint.path), found[1])))
        if complaint.code == "TS2554":  # JSDoc often fails to say that a parameter is optional
            wanted, *_, given = map(int, re.findall(r"\d+", complaint.message))
            return given < wanted and not altered_names(self.change).isdisjoint(names)
        if complaint.code in _NO_NAME and names:
            return not self._may_be_global(complaint.path, names[-1])
        if complaint.code in _NO_PROPERTY and names:
            return self._calls_missing_method(complaint, names[0], names[-1])
        return complaint.code in (*_NO_EXPORT, *_ALWAYS)

    def _may_be_global(self, path: str, name: str) -> bool:
        """A script may use another's names, and a bundler may provide some."""
        text, word = self._text(path), re.escape(name)
        return bool(
            _GLOBALS.fullmatch(name)
            or not re.search(r"(?m)^(import|export)\b|\brequire\(", text)
            or re.search(rf"typeof {word}\b|/\* *globals? [^*]*\b{word}\b", text)
            or re.search(r'auto-import|"nuxt"', self._text(within(self.folder, "package.json")))
        )

    def _calls_missing_method(self, complaint: Complaint, owner: str, name: str) -> bool:
        """Reading a missing property does no harm. And TypeScript does not follow inheritance that is set up by hand."""
        word = re.escape(name)
        if not re.search(rf"\.{word}\(", complaint.source) or _GENERAL.search(complaint.message):
            return False
        if re.search(rf"""\.{word}\b *(\?|&&|\)|[!=]=|=)|["']{word}["']""", self._text(complaint.path)):
            return False  # the code tests for it, or sets it
        by_hand = rf"\bfunction {re.escape(owner)}\(|\b{re.escape(owner)}\.prototype\b|\.prototype\.{word} *="
        holders = self.change.files_containing(
            [owner, name], *(f"*{end}" for end in TSC.suffixes), as_words=True
        )
        return not any(re.search(by_hand, self._text(path)) for path in holders)

    def _is_absent(self, stem: str) -> bool:
        """Whether the source has no file of any kind under a name, outside the folders that a build makes."""
        is_built = re.search(r"(^|/)(dist|build|out|\W*generated\W*|node_modules)(/|$)|^\.\./", stem)
        return not is_built and not any(
            path.startswith((f"{stem}.", f"{stem}/")) for path in self.change.paths("new")
        )
