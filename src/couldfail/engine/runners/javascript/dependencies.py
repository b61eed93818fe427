"""Holds a JavaScript project's imports against its manifests, and against what is installed."""

import posixpath
import re
from functools import cache
from pathlib import Path

from couldfail.change.files import Change
from couldfail.change.tooling.documents import load_json, table
from couldfail.core.litter import PACKAGES
from couldfail.core.model import Side
from couldfail.core.text import decode_leniently
from couldfail.engine.runners.dependencies import Undeclared
from couldfail.engine.runners.javascript import manifests
from couldfail.engine.runners.javascript.manifests import Manifest
from couldfail.engine.runners.layout import folders_above
from couldfail.languages.loads import Load

_PACKAGE = re.compile(r"(@[\w.-]+/)?\w[\w.-]*")
# With one of these, development dependencies are copied into the product, or are there when it runs.
_BUNDLES = re.compile(
    r"\b(vite|next|nuxt|astro|webpack|rollup|rolldown|esbuild|parcel|tsup|tsdown|unbuild|ncc|microbundle|bunchee|pkgroll"
    r"|rspack|rsbuild|rslib|react-scripts|react-router|remix|ng|expo|electron[\w-]*|wrangler|bun build|svelte-kit)\b"
)
# Frameworks whose own documentation has users import the packages that they are built on.
_BUILT_ON = {
    "nuxt": ("vue", "vue-router", "h3"),
    "@nestjs/platform-express": ("express", "multer"),
    "next": ("styled-jsx",),
}


def _for_product(manifest: Manifest) -> set[str]:
    return manifests.dependencies({key: value for key, value in manifest.items() if key != "devDependencies"})


class JavaScriptDependencies:
    def __init__(self, change: Change) -> None:
        self.change = change
        self._text = cache(lambda side, path: decode_leniently(change.read(side, path) or b""))
        self._read = cache(lambda side, path: manifests.load(self._text(side, path)))

    def is_manifest(self, path: str) -> bool:
        return posixpath.basename(path) == "package.json"

    def _installed(self, path: str, name: str) -> Path | None:
        """Return the folder in which a file finds a package."""
        checkouts = filter(None, [self.change.root, self.change.repository.main_checkout])
        found = (folder / PACKAGES / name for each in checkouts for folder in (each / path).parents)
        return next((folder for folder in found if folder.is_dir()), None)

    def undeclared(self, side: Side, path: str, load: Load, *, is_product: bool) -> Undeclared | None:
        places = (posixpath.join(folder, "package.json") for folder in folders_above(path))
        # One that only sets the module type declares nothing.
        above = {each: found for each in places if (found := self._read(side, each)).keys() - {"type"}}
        if not (package := _PACKAGE.match(load.module)) or not above:
            return None
        name, (home, own) = package[0], next(iter(above.items()))
        is_published = manifests.is_published(own)
        everything = {each for manifest in above.values() for each in manifests.dependencies(manifest)}
        if not is_product or any(
            _BUNDLES.search(" ".join(manifests.scripts(m).values())) for m in above.values()
        ):
            allowed, is_strict = everything, False
        else:
            counted = [own] if is_published else above.values()
            allowed, is_strict = {each for manifest in counted for each in _for_product(manifest)}, True
        allowed = allowed | {each for framework in allowed for each in _BUILT_ON.get(framework, ())}
        if name in allowed or not self._installed(path, name) or self._is_own(path, name):
            return None
        if not is_product and not everything:
            return None  # the project does not list its tests' packages
        if through := self._brought_by(path, allowed).get(name):
            return Undeclared(name, "transitive", home, through)
        if name in everything:  # an application may well be deployed with these
            return Undeclared(name, "development", home, is_absent=is_published and is_strict)
        return Undeclared(
            name, "nowhere", home, is_absent=all(self._installed(path, each) for each in allowed)
        )

    def _is_own(self, path: str, name: str) -> bool:
        """Whether a name is that of a workspace's member, or may be an alias for a part of the project."""
        paths = self.change.paths("new")
        if any(self._read("new", each).get("name") == name for each in filter(self.is_manifest, paths)):
            return True
        folders = folders_above(path)
        for file in (each for each in paths if posixpath.dirname(each) in folders):
            if re.search(r"[jt]sconfig[\w.-]*\.json$", file):
                options = table(load_json(self._text("new", file)), "compilerOptions")
                base = posixpath.normpath(posixpath.join(file, "..", str(options.get("baseUrl")), name))
                if any(
                    re.match(rf"{re.escape(name)}(/|$)", alias) for alias in table(options, "paths")
                ) or any(each.startswith((f"{base}/", f"{base}.")) for each in paths):
                    return True
            elif re.search(r"\.config\.\w+$", file) and re.search(
                rf"(?s)(alias|moduleNameMapper).*\W{re.escape(name)}\W", self._text("new", file)
            ):
                return True
        return False

    def _brought_by(self, path: str, declared: set[str]) -> dict[str, str]:
        """Return all that these packages install, each with the one that brings it."""
        found = {name: name for name in sorted(declared)}
        pending = list(found)
        for name in pending:
            file = (folder := self._installed(path, name)) and folder / "package.json"
            manifest = manifests.load(decode_leniently(file.read_bytes())) if file and file.is_file() else {}
            optional = table(manifest, "peerDependenciesMeta").keys() - table(manifest, "dependencies").keys()
            for other in sorted(_for_product(manifest) - optional - found.keys()):
                found[other] = found[name]
                pending.append(other)
        return found

    def dropped_modules(self, manifest: str) -> list[str]:
        return sorted(_for_product(self._read("old", manifest)) - _for_product(self._read("new", manifest)))

    def added_but_not_installed(self, manifest: str) -> list[str]:
        added = manifests.dependencies(self._read("new", manifest)) - manifests.dependencies(
            self._read("old", manifest)
        )
        return sorted(name for name in added if not self._installed(manifest, name))
