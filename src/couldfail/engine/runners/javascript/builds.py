"""Finds the packages that have a build script, and where each build goes."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from functools import cached_property

from couldfail.change.roles import Role
from couldfail.change.tooling.documents import load_json, scalar, table
from couldfail.core.text import decode_leniently
from couldfail.engine.runners.build import Build
from couldfail.engine.runners.javascript import managers, manifests
from couldfail.engine.runners.layout import ProjectFiles, folders_above

_SCRIPTS = ("build", "compile", "build:lib")
_OUTPUT_FLAG = re.compile(r"""(?:--out-?[dD]ir[= ]|\b(?:babel|swc|tsup)\b[^&|;]* -d )['"]?([\w./-]+)""")
_TSCONFIG = re.compile(r"tsconfig[\w.-]*\.json")
_COMPILES = re.compile(r"\b(tsc|tsgo|nest build)\b(?![^&|;]*--noEmit)")


def find(files: ProjectFiles) -> list[Build]:
    """Return the builds, each after those that it needs."""
    packages = _Packages(files)
    for folder in packages.manifests:
        packages.visit(folder)
    return [build for build in packages.builds.values() if build]


def _build_script(scripts: dict[str, str]) -> str | None:
    compiling = (
        name
        for name, text in scripts.items()
        if (_COMPILES.search(text) or _OUTPUT_FLAG.search(text))
        and not re.search(r"test|watch|dev|start|check|lint|publish|release|deploy| -w\b", f"{name} {text}")
    )
    return next((name for name in _SCRIPTS if name in scripts), None) or next(compiling, None)


def _is_built_by_tests(scripts: dict[str, str]) -> bool:
    text = f"{scripts.get('pretest', '')} ; {scripts.get('test', '')}"
    return bool(_COMPILES.search(text) or re.search(r"\b(build|compile)\b(?!/)", text))


class _Packages:
    def __init__(self, files: ProjectFiles) -> None:
        self.files, self.change = files, files.change
        paths = sorted(
            path for path in self.change.paths("new") if posixpath.basename(path) == "package.json"
        )
        folders = filter(files.is_source_folder, map(posixpath.dirname, paths))
        self.manifests = {folder: manifests.load(self._text(folder, "package.json")) for folder in folders}
        self.by_name = {scalar(manifest.get("name")): folder for folder, manifest in self.manifests.items()}
        self.builds: dict[str, Build | None] = {}
        self._visited: set[str] = set()

    def _text(self, folder: str, name: str) -> str:
        return decode_leniently(self.change.read("new", posixpath.join(folder, name)) or b"")

    @cached_property
    def _own_files(self) -> dict[str, set[str]]:
        """Each package's files, less those of the packages inside it."""
        found: dict[str, set[str]] = {folder: set() for folder in self.manifests}
        for path in self.files.paths:
            if (home := next((each for each in folders_above(path) if each in found), None)) is not None:
                found[home].add(path)
        return found

    def visit(self, folder: str) -> Build | None:
        if folder not in self._visited:  # packages may depend on each other
            self._visited.add(folder)
            self.builds[folder] = self._build(folder)
        return self.builds.get(folder)

    def _build(self, folder: str) -> Build | None:
        manifest = self.manifests[folder]
        scripts = manifests.scripts(manifest)
        outputs = sorted(set(self._outputs(folder)))
        if not outputs:
            return None
        script = _build_script(scripts)
        run = f"{managers.for_scripts(self.change.root, folder)} run {script}"
        siblings = sorted(self.by_name.keys() & manifests.dependencies(manifest))
        # A bundler copies in what is only a development dependency.
        bundled = [self.by_name[name] for name in siblings if name in table(manifest, "devDependencies")]
        made = tuple(f"{output}/" for output in outputs)
        own = {path for each in (folder, *bundled) for path in self._own_files[each]}
        caches = (self.change.root / folder).glob("*.tsbuildinfo")
        return Build(
            folder=folder,
            name=scalar(manifest.get("name")),
            command=f"cd {shlex.quote(folder or '.')} && {run}" if script else "",
            inputs=frozenset(path for path in own if not path.startswith(made)),
            outputs=(*outputs, *(posixpath.join(folder, cache.name) for cache in caches)),
            needs=tuple(filter(None, (self.visit(self.by_name[name]) for name in siblings))),
            is_named_by_tests=not _is_built_by_tests(scripts) and self._is_named_by_tests(folder, outputs),
        )

    def _outputs(self, folder: str) -> Iterator[str]:
        """Yield the folders that the scripts write. One with committed files needs more than a hint."""
        manifest = self.manifests[folder]
        scripts = manifests.scripts(manifest)
        text = " ; ".join(scripts.values())
        named = _OUTPUT_FLAG.findall(text)
        if _COMPILES.search(text):
            configs = filter(_TSCONFIG.fullmatch, self._names_in(folder))
            options = (table(load_json(self._text(folder, name)), "compilerOptions") for name in configs)
            named += [scalar(each.get("outDir")) for each in options if not each.get("noEmit")]
        yield from filter(None, (self._inside(folder, name) for name in named))
        for entry in manifests.entry_points(manifest) if scripts.keys() & _SCRIPTS else ():
            top, slash, _ = posixpath.normpath(entry).partition("/")
            if (
                slash
                and (output := self._inside(folder, top))
                and (top == "dist" or not self._has_files(output))
            ):
                yield output

    def _names_in(self, folder: str) -> list[str]:
        return [
            posixpath.basename(path) for path in self._own_files[folder] if posixpath.dirname(path) == folder
        ]

    def _has_files(self, folder: str) -> bool:
        return any(path.startswith(f"{folder}/") for path in self.files.paths)

    def _inside(self, folder: str, name: str) -> str | None:
        """Return the path of a folder that lies in a package and holds none of its TypeScript or its packages."""
        step = posixpath.normpath(name)
        if re.search(r"^\.?\.?(/|$)|[$*]|node_modules", step):
            return None
        path = posixpath.join(folder, step)
        own = (each for each in self._own_files[folder] if each.startswith(f"{path}/"))
        return None if any(re.search(r"(?<!\.d)\.[cm]?tsx?$", each) for each in own) else path

    def _is_named_by_tests(self, folder: str, outputs: list[str]) -> bool:
        names = [posixpath.relpath(output, folder or ".") for output in outputs]
        texts = [f"{start}{name}{end}" for name in names for start in ("./", "'", '"') for end in "/'\""]
        holders = self.change.files_containing(texts, f":(literal){folder or '.'}")
        return any(
            self.change.role(path) is Role.TEST for path in self._own_files[folder].intersection(holders)
        )
