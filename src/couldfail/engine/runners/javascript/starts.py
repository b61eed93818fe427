"""Chooses what to start of a JavaScript package: its bundler's build, or else its modules and commands in Node."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.change.tooling.documents import scalar, table
from couldfail.change.tooling.units import within
from couldfail.core.errors import NotMeasured
from couldfail.core.model import Location
from couldfail.core.text import decode_leniently
from couldfail.engine.runners.javascript import manifests
from couldfail.engine.runners.layout import folders_above
from couldfail.engine.runners.starts import Failure, Occasion, Start, Starter, is_script

MOST_MODULES = 10
_BUILD = re.compile(
    r"(?:^|&& *)((?:(?:vite|next|astro|nuxt|ng|react-scripts|react-router|rsbuild|parcel) build|webpack)\b[^&|;]*)"
)
# With one of these, Node is not what loads the source.
_TRANSFORMS = re.compile(
    r"@babel/.*|@swc/.*|vite|webpack|next|esbuild|rollup|parcel|tsx|wrangler|react|vue|svelte|electron"
)
# A script that gives Node a file in a folder, with no flag that might bring a loader.
_RUNS_OUTPUT = re.compile(r"(?:^|&& *|=\S* +)node (?:--(?:env-file|enable-source-maps)\S* )*(?:\./)?(\w+)/")
_RESOLVES_ALIASES = {"tsconfig-paths", "module-alias"}
_IS_MODULE = re.compile(r"(?m)^(import|export)\b|\brequire\(|\bmodule\.exports\b")
_PARSES_ARGUMENTS = re.compile(r"""["'](commander|yargs|meow|cac|--help)\b|\bparseArgs\b""")
_NODE_FAULT = re.compile(
    r"SyntaxError: (The requested module|Named export)|ReferenceError: Cannot access|Error \[ERR_REQUIRE_ESM"
    r"|ReferenceError: (?!window|document|navigator|self|location|\w+Storage|[A-Z])|Error: Cannot find module '\."
    r"|TypeError: .*(is not a (function|constructor)|Class extends)"
    r"|Error.*: Cannot find (module|package) '[@~]/|TypeError \[ERR_IMPORT_A\w+_MISSING"
)
_READ_TOO_EARLY = re.compile(
    r"Accessing non-existent property '\w+' of module exports inside circular dependency"
)
_NOT_RESOLVED = re.compile(r"ERR_MODULE_NOT_FOUND\]: Cannot find module '(.*?)'|ERR_UNSUPPORTED_DIR_IMPORT")
_BUILD_FAULT = re.compile(
    r"(?i)(could not|failed to|can't) resolve (import )?\W+(\.|@/|~/)|is not exported|missing_export|could not load"
    r"|export .* (was not found|doesn't exist)|unexpected token|syntax ?error|parse_error|type error:|missing end tag"
    r"|you're importing a (component|module) that|cannot apply unknown utility|unclosed block"
)
_PLACE = re.compile(r"(?:file://)?([\w@.\[\]()+$/-]+\.\w+)(?:(?::| \()(\d+))?")


def starters(change: Change, folder: str, occasion: Occasion) -> Iterator[Starter]:
    """Each file belongs to the nearest package, which in a workspace may lie below the one that is tested."""
    assets = [file.path for file in change.with_role(Role.SOURCE) if not file.language]
    by_package: dict[str, list[str]] = {}
    for path in (*occasion.modules, *assets):
        homes = (each for each in folders_above(path) if within(each, "package.json") in change.paths("new"))
        by_package.setdefault(next(homes, folder), []).append(path)
    packages = [
        package for package in (_Package(change, home) for home in by_package) if not package.fetches_fonts
    ]
    if by_package and not packages:
        raise NotMeasured("`next build` downloads Google Fonts, and builds run without a network")
    for package in packages:
        yield from (_Starter(package, [start]) for start in package.starts(by_package[package.folder]))


def is_a_module_for_node(change: Change, path: str) -> bool:
    """Whether Node itself loads a file, as an ES module."""
    home = next(
        (each for each in folders_above(path) if within(each, "package.json") in change.paths("new")), ""
    )
    package = _Package(change, home)
    is_module = path.endswith(".mjs") or (path.endswith(".js") and package.manifest.get("type") == "module")
    return is_module and package.is_untransformed and package.is_run_by_node


def _in_a_module(code: str) -> str:
    """Not by `node -e`, which makes `require`, `__dirname` and `fs` global, and so hides a module's lack of them."""
    return f"printf %s {shlex.quote(f'{code}; process.nextTick(process.exit)')} | node --input-type=module"


class _Package:
    def __init__(self, change: Change, folder: str) -> None:
        self.change, self.folder = change, folder
        self.manifest = manifests.load(self._text(within(folder, "package.json")))
        self.scripts = manifests.scripts(self.manifest)

    def _text(self, path: str) -> str:
        return decode_leniently(self.change.read("new", path) or b"")

    @cached_property
    def _build(self) -> re.Match[str] | None:
        """The bundler's step of the `build` script, or of a script that it calls."""
        called = re.findall(r"[\w:-]+", self.scripts.get("build", ""))
        return next(
            filter(None, (_BUILD.search(self.scripts.get(name, "")) for name in ("build", *called))), None
        )

    @property
    def fetches_fonts(self) -> bool:
        if not self._build or not self._build[1].startswith("next"):
            return False
        imports = ['"next/font/google"', "'next/font/google'"]
        users = self.change.files_containing(imports, f":(literal){self.folder or '.'}")
        return any(self.change.role(path) is Role.SOURCE for path in users)

    def starts(self, paths: Sequence[str]) -> Iterator[Start]:
        if build := self._build:
            where = f"cd {shlex.quote(self.folder)} && " if self.folder else ""
            command = f"{where}npx --no-install {build[1].strip()}"
            yield Start(within(self.folder, "package.json"), f"`{build[1].strip()}`", command, (build[1],))
        elif output := self._compiled_folder():
            yield from self._compiled(paths, output)
        elif self.is_untransformed:
            yield from self._in_node(paths)

    @property
    def is_untransformed(self) -> bool:
        return "build" not in self.scripts and not any(
            map(_TRANSFORMS.fullmatch, manifests.dependencies(self.manifest))
        )

    def _commands(self) -> list[str]:
        named = [self.manifest.get("bin"), *table(self.manifest, "bin").values()]
        return [posixpath.normpath(each) for each in map(scalar, named) if each]

    def _compiled_folder(self) -> str | None:
        """The folder into which `tsc` builds what plain Node then runs."""
        if not re.search(r"\btsc\b", self.scripts.get("build", "")):
            return None
        if _RESOLVES_ALIASES & manifests.dependencies(self.manifest):
            return None
        run = _RUNS_OUTPUT.findall(self.scripts.get("start", ""))
        entries = re.findall(
            r'"(?:\./)?(\w+)/[^"]*\.[cm]?js"',
            json.dumps([self.manifest.get(key) for key in ("main", "exports")]),
        )
        folders = (*run, *(each.partition("/")[0] for each in self._commands()), *entries)
        return next((each for each in folders if each in ("dist", "build", "out", "lib")), None)

    def _compiled(self, paths: Sequence[str], output: str) -> Iterator[Start]:
        """Build once, and import what the modules compile to. Test runners accept imports that Node does not."""
        modules = [
            path
            for path in paths
            if re.search(r"(?<!\.d)\.[cm]?ts$", path)
            and not is_script(self.change, path)
            and not re.search(r"process\.argv|^#!", self._text(path))
        ][:MOST_MODULES]
        if not modules:
            return
        inside = (re.sub(r"ts$", "js", posixpath.relpath(path, self.folder or ".")) for path in modules)
        # The compiler leaves out the folder that all sources share.
        files = [f"./{output}/{each}" for path in inside for each in {path, path.split("/", 1)[-1]}]
        code = (
            f'import {{ existsSync }} from "node:fs"; for (const file of {json.dumps(sorted(files))}) '
            "if (existsSync(file)) await import(file)"
        )
        path = next((path for path in modules if path in self.change.paths("old")), modules[0])
        command = f"cd {shlex.quote(self.folder or '.')} && npm run --silent build && {_in_a_module(code)}"
        yield Start(path, f"importing the build of {path} in Node", command)

    def _in_node(self, paths: Sequence[str]) -> Iterator[Start]:
        commands = [within(self.folder, each) for each in self._commands()]
        modules = [
            path
            for path in paths
            if path.endswith((".js", ".mjs", ".cjs"))
            and path not in commands
            and not is_script(self.change, path)
            and _IS_MODULE.search(self._text(path))
            and "process.argv" not in self._text(path)
        ]
        for path in modules[:MOST_MODULES]:
            yield Start(
                path, f"importing {path} in Node", _in_a_module(f"await import({json.dumps(f'./{path}')})")
            )
        for path in commands if any(each.endswith((".js", ".mjs", ".cjs")) for each in paths) else ():
            if _PARSES_ARGUMENTS.search(self._text(path)):
                yield Start(path, f"`{path} --help`", shlex.join(["node", f"./{path}", "--help"]))

    @property
    def is_run_by_node(self) -> bool:
        """Whether it says so. A test runner completes the path of an import, where Node does not."""
        started = (text for name, text in self.scripts.items() if not name.startswith("test"))
        return bool({"main", "bin", "exports"} & self.manifest.keys()) or any(
            "node" in text for text in started
        )


@dataclass
class _Starter:
    package: _Package
    starts: Sequence[Start]
    control = None

    def command(self, starts: Sequence[Start], seconds: float) -> str:
        (start,) = starts
        if not start.order:
            return start.command
        folder = shlex.quote(self.package.folder or ".")
        return f'cd {folder} && PATH="$PWD/node_modules/.bin:$PATH" NO_COLOR=1 {start.order[0]}'

    def read(self, starts: Sequence[Start], status: int, output: str) -> dict[Start, Failure | None]:
        (start,) = starts
        if status == 0:
            early = _READ_TOO_EARLY.search(output) if not start.order else None
            return {start: early and Failure(early[0], (), is_fault=True, is_fatal=False)}
        lines = re.sub(r"\x1b\[[\d;]*m", "", output).splitlines()
        is_fault = _BUILD_FAULT.search if start.order else self._is_fault_in_node
        number = next((number for number, line in enumerate(lines) if is_fault(line)), None)
        if number is None:
            said = next((line for line in lines if re.search(r"(?i)error.*: ", line)), f"exit {status}")
            return {start: Failure(said.strip(), (), is_fault=False)}
        near = [lines[number], *lines[max(0, number - 6) : number + 8]]
        return {start: Failure(lines[number].strip(), self._places(near)[::-1], is_fault=True)}

    def _is_fault_in_node(self, line: str) -> bool:
        return bool(_NODE_FAULT.match(line) or (_NOT_RESOLVED.search(line) and self.package.is_run_by_node))

    def _places(self, lines: Sequence[str]) -> list[Location]:
        """The project's source files that some lines name, each with its line if one is given."""
        change, found = self.package.change, dict[str, int]()
        for name, line in _PLACE.findall("\n".join(lines)):
            for path in {
                posixpath.normpath(name.lstrip("([")),
                within(self.package.folder, name.lstrip("([")),
            }:
                if path in change.paths("new") and change.role(path) is Role.SOURCE:
                    found[path] = found.get(path) or int(line or 0)
        return [
            Location(path, line or 1) for path, line in sorted(found.items(), key=lambda item: not item[1])
        ]
