"""Builds a project's wheel with the backend in its own environment, and reads what that holds."""

import posixpath
import re
import shlex
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from couldfail.change import settings
from couldfail.change.files import Change
from couldfail.change.tooling.documents import listed, scalar, table
from couldfail.core.errors import NotMeasured
from couldfail.core.model import Side
from couldfail.engine.runners.layout import folders_above
from couldfail.engine.runners.packaging import Archive, Packaging
from couldfail.engine.runners.python import requirements
from couldfail.engine.runners.python.dependencies import Installed
from couldfail.languages.loads import Load
from couldfail.languages.python import loads

_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "MANIFEST.in", "hatch.toml")
_PURE_BACKENDS = ("setuptools", "hatchling", "flit_core", "poetry", "pdm", "uv_build")
# These take the list of files from git's history, which does not hold the change yet; or they compile.
_CANNOT_TELL = re.compile(rb"(?i)setuptools[-_]scm|\bpbr\b|ext[-_]modules|cython")
_BUILD = "import pkgutil, sys; pkgutil.resolve_name(sys.argv[1]).build_wheel(sys.argv[2])"


def find(change: Change, path: str, site_folders: list[str]) -> "Wheel | None":
    """Return the wheel that a file would go into, if the project has one that we can judge."""
    paths = change.paths("new")
    for folder in folders_above(path):
        if any(posixpath.join(folder, name) in paths for name in ("pyproject.toml", "setup.py")):
            wheel = Wheel(change, folder, site_folders)
            return wheel if wheel.can_be_judged else None
    return None


class Wheel(Packaging):
    kind = "wheel"
    ships_folders = True

    def __init__(self, change: Change, folder: str, site_folders: list[str]) -> None:
        self.change, self.folder, self._site_folders = change, folder, site_folders
        self.prefix = posixpath.join(folder, "")
        self.settings = [self.prefix + name for name in _FILES if self.prefix + name in change.paths("new")]
        script = f"{self.prefix}setup.py"
        self.manifest = script if script in self.settings else self.settings[0]
        parts = self._parts("new")
        self._system = table(parts, "build-system")
        self._backend = scalar(self._system.get("build-backend")) or "setuptools.build_meta:__legacy__"
        text = b"\n".join(change.read("new", path) or b"" for path in self.settings)
        self.can_be_judged = (
            bool(self._system or script in self.settings)
            and self._backend.startswith(_PURE_BACKENDS)
            and False not in (table(parts, "uv").get("package"), table(parts, "poetry").get("package-mode"))
            and not _CANNOT_TELL.search(text)
        )
        chooses = (
            re.search("include|exclude", str(self._choices("new")))
            or f"{self.prefix}hatch.toml" in self.settings
        )
        self.is_selective = self._backend.startswith("setuptools") or bool(chooses)
        others = (change.file(self.prefix + name) for name in _FILES[1:])
        self.is_edited = self._choices("old") != self._choices("new") or any(
            file
            and re.search(
                rb"packag|modules|include|graft|prune|scripts", _edited(file.data("old"), file.data("new"))
            )
            for file in others
        )

    def _parts(self, side: Side) -> dict[str, Any]:
        return (
            settings.sections("pyproject.toml", self.change.read(side, f"{self.prefix}pyproject.toml")) or {}
        )

    def _choices(self, side: Side) -> list[object]:
        """The parts of pyproject.toml that decide what the wheel holds and offers."""
        parts = self._parts(side)
        tables = [
            ("setuptools",),
            ("hatch", "build"),
            ("flit", "module"),
            ("pdm", "build"),
            ("uv", "build-backend"),
        ]
        tables += [("project", key) for key in ("scripts", "gui-scripts", "entry-points")]
        poetry = {
            k: v
            for k, v in table(parts, "poetry").items()
            if k in ("packages", "include", "exclude", "scripts")
        }
        return [
            table(parts, "build-system").get("build-backend"),
            poetry,
            *(table(parts, *keys) for keys in tables),
        ]

    def is_left_over(self, path: str) -> bool:
        return path.startswith(f"{self.prefix}build/") or ".egg-info/" in path

    def command(self, folder: Path) -> str:
        needed = requirements.parse(listed(self._system.get("requires")) or ["setuptools"]).keys() - {"wheel"}
        if missing := sorted(needed - Installed(self._site_folders).by_name.keys()):
            raise NotMeasured(f"the wheel is built by {missing[0]}, which the project's environment lacks")
        build = shlex.join(["python", "-I", "-c", _BUILD, self._backend, str(folder)])
        return f"cd {shlex.quote(self.folder or '.')} && {build}"

    def read(self, archive: Path, tree: Path) -> Archive:
        with zipfile.ZipFile(archive) as wheel:
            held = {name: wheel.read(name) for name in wheel.namelist() if not name.endswith("/")}
        own = [
            path
            for path in {*self.change.paths("new"), *self.change.paths("old")}
            if path.startswith(self.prefix)
        ]
        by_name: dict[str, list[str]] = {}
        for path in sorted(own, key=len):
            by_name.setdefault(posixpath.basename(path), []).append(path)
        files: dict[str, bytes] = {}
        roots = {self.prefix}
        for name, data in held.items():
            alike = [path for path in by_name.get(posixpath.basename(name), ()) if (tree / path).is_file()]
            placed = [path for path in alike if f"/{path}".endswith(f"/{name}")]
            roots.update(path.removesuffix(name) for path in placed[:1])
            # A backend may also put a file under another folder's name.
            files |= dict.fromkeys(
                placed[:1] or [path for path in alike if (tree / path).read_bytes() == data], data
            )
        return Archive(files, sorted(roots), dict(_entry_points(held, sorted(roots), tree)))


def _entry_points(held: dict[str, bytes], roots: list[str], tree: Path) -> Iterator[tuple[str, list[str]]]:
    """Yield each of the project's own modules that a script or a plug-in names, with the paths it could have."""
    listing = b"\n".join(data for name, data in held.items() if name.endswith(".dist-info/entry_points.txt"))
    for module in re.findall(r"= *([\w.]+)", listing.decode(errors="replace")):
        (names,), (paths,) = (loads.targets("", Load(module, 0), starts) for starts in ([""], roots))
        top = module.partition(".")[0]
        is_own = any((tree / root / name).exists() for root in roots for name in (top, f"{top}.py"))
        if is_own and held.keys().isdisjoint(names):
            yield module, paths


def _edited(old: bytes, new: bytes) -> bytes:
    """Return a file's new text, unless only lines with a version in them differ."""
    differing = set(old.splitlines()) ^ set(new.splitlines())
    return b"" if all(re.search(rb"\d\.\d", line) for line in differing) else old + new
