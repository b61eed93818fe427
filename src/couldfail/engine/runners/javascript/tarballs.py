"""Packs a project as `npm publish` would, and reads what the tarball holds."""

import posixpath
import shlex
import tarfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from couldfail.change.files import Change
from couldfail.change.tooling.documents import table
from couldfail.core.model import Side
from couldfail.core.text import decode_leniently
from couldfail.engine.runners.build import Build
from couldfail.engine.runners.javascript import manifests
from couldfail.engine.runners.layout import folders_above
from couldfail.engine.runners.packaging import Archive, Packaging
from couldfail.languages.javascript import loads
from couldfail.languages.loads import Load

_KEYS = ("files", "main", "module", "bin", "exports")
_CONDITIONS = ("import", "require", "node", "default", "browser", "module")


def find(change: Change, path: str, builds: Sequence[Build]) -> "Tarball | None":
    """Return the tarball that a file would go into, if its package is published as it lies."""
    for folder in folders_above(path):
        if (manifest := _manifest(change, "new", folder)).get("name"):
            is_rewritten = table(manifest, "publishConfig").keys() & {*_KEYS, "directory"}
            has_list = posixpath.join(folder, ".npmignore") in change.paths("new") and not manifest.get(
                "private"
            )
            is_published = manifests.is_published(manifest) or has_list
            return Tarball(change, folder, builds) if is_published and not is_rewritten else None
    return None


def _manifest(change: Change, side: Side, folder: str) -> manifests.Manifest:
    return manifests.load(decode_leniently(change.read(side, posixpath.join(folder, "package.json")) or b""))


class Tarball(Packaging):
    kind = "npm package"

    def __init__(self, change: Change, folder: str, builds: Sequence[Build]) -> None:
        self.folder, self.prefix = folder, posixpath.join(folder, "")
        self.manifest, ignore = f"{self.prefix}package.json", f"{self.prefix}.npmignore"
        self.settings = [self.manifest, ignore]
        old, new = _manifest(change, "old", folder), _manifest(change, "new", folder)
        self.is_selective = "files" in new or ignore in change.paths("new")
        self.is_edited = bool(change.file(ignore)) or any(old.get(key) != new.get(key) for key in _KEYS)
        self._build = next((each for each in builds if each.folder == folder and each.command), None)
        self.is_compiled = self._build is not None

    def is_left_over(self, path: str) -> bool:
        return bool(self._build and self._build.makes(path))

    def outputs(self, tree: Path) -> Iterator[str]:
        for output in self._build.outputs if self._build else ():
            yield from (str(file.relative_to(tree)) for file in (tree / output).rglob("*") if file.is_file())

    def command(self, folder: Path) -> str:
        pack = shlex.join(["npm", "pack", "--ignore-scripts", "--offline", "--pack-destination", str(folder)])
        steps = [f"({self._build.command})"] if self._build else []
        cache = 'npm_config_cache="$TMPDIR/npm"'
        return " && ".join([*steps, f"cd {shlex.quote(self.folder or '.')}", f"{cache} {pack}"])

    def read(self, archive: Path, tree: Path) -> Archive:
        with tarfile.open(archive) as tarball:
            streams = (
                (each.name.partition("/")[2], tarball.extractfile(each)) for each in tarball if each.isfile()
            )
            files = {self.prefix + name: stream.read() for name, stream in streams if stream}
        manifest = manifests.load(decode_leniently(files.get(self.manifest, b"")))
        offered = {key: manifest.get(key) for key in ("main", "module", "bin")}
        entry_points = {
            entry: loads.targets(self.manifest, Load(f"./{entry}", 0), [])[0]
            for entry in manifests.entry_points(offered | {"exports": _for_node(manifest.get("exports"))})
            if "*" not in entry and not entry.endswith("/")
        }
        return Archive(files, [], entry_points)


def _for_node(exports: object) -> object:
    """Leave out the conditions that only the project's own tools use, such as `source`."""
    if not isinstance(exports, dict):
        return exports
    return {key: _for_node(value) for key, value in exports.items() if key[:1] == "." or key in _CONDITIONS}
