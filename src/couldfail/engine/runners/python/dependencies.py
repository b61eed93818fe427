"""Holds a Python project's imports against its manifests, and against what is installed."""

import posixpath
import re
from collections.abc import Iterable
from functools import cache, cached_property
from importlib import metadata

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.core.model import Side
from couldfail.core.text import decode_leniently
from couldfail.engine.runners.dependencies import Undeclared
from couldfail.engine.runners.layout import folders_above
from couldfail.engine.runners.python import requirements
from couldfail.engine.runners.python.requirements import Declared, Requirements, normal
from couldfail.languages.loads import Load

# Frameworks whose own documentation has users import the packages that they are built on.
_BUILT_ON = {
    "fastapi": {"starlette", "pydantic", "anyio"},
    "flask": {"werkzeug", "jinja2", "click", "markupsafe", "itsdangerous"},
    "django": {"asgiref"},
    "boto3": {"botocore"},
    "celery": {"kombu"},
    "jinja2": {"markupsafe"},
    "pandas": {"numpy"},
    "pymongo": {"bson"},
    "motor": {"pymongo"},
    "requests": {"urllib3"},
    "sqlmodel": {"sqlalchemy", "pydantic"},
    "typer": {"click", "rich"},
}


class Installed:
    """The distributions in an environment."""

    def __init__(self, folders: list[str]) -> None:
        found = metadata.distributions(path=folders)
        self.by_name = {normal(each.name): each for each in found if each.read_text("METADATA")}
        self.files = cache(lambda name: "\n" + (self.by_name[name].read_text("RECORD") or ""))

    def owners(self, load: Load) -> list[str]:
        """Return the distributions that provide a module. Several may share a namespace, such as `google`."""
        parts = [*load.module.split("."), *load.names[:1]]
        for length in range(len(parts), 0, -1):
            start = "\n" + "/".join(parts[:length])
            if found := [
                n for n in self.by_name if f"{start}/" in self.files(n) or f"{start}." in self.files(n)
            ]:
                return found
        return []

    def brought_by(self, declared: Requirements) -> dict[str, str]:
        """Return all that these requirements install, each with the one that brings it.

        What a declared extra asks for counts as declared itself. Platform markers all count as true.
        """
        found = {name: name for name in declared}
        pending = [(name, frozenset(extras)) for name, extras in declared.items()]
        for name, extras in pending:
            for line in (self.by_name[name].requires or ()) if name in self.by_name else ():
                only_with = set(map(normal, re.findall(r"""extra *== *["']([^"']+)""", line)))
                for other, more in requirements.parse(
                    [line] if not only_with or only_with & extras else []
                ).items():
                    is_asked_for = only_with or other in _BUILT_ON.get(name, ()) or _are_kin(name, other)
                    if is_asked_for and found[name] == name:
                        found[other] = other
                    found.setdefault(other, found[name])
                    pending += [(other, frozenset(more))] if (other, frozenset(more)) not in pending else []
        return found


def _are_kin(one: str, other: str) -> bool:
    """Whether two packages are parts of one product, as `pydantic-settings` and `pydantic` are."""
    return bool((set(one.split("-")) & set(other.split("-"))) - {"python", "py"})


class PythonDependencies:
    def __init__(self, change: Change, site_folders: list[str]) -> None:
        self.change, self._site_folders = change, site_folders
        self._manifest_paths = cache(lambda side: list(filter(self.is_manifest, change.paths(side))))
        self._read = cache(lambda side, path: requirements.read(path, change.read(side, path) or b""))

    @cached_property
    def _installed(self) -> Installed:
        return Installed(self._site_folders)

    @cached_property
    def _own_names(self) -> set[str]:
        """Every name that may be a module of the project's own, from whichever folder."""
        paths = (path for path in self.change.paths("new") if path.endswith((".py", ".pyx")))
        return {name for path in paths for name in posixpath.splitext(path)[0].split("/")}

    def _is_own(self, path: str, module: str) -> bool:
        """`app/redis.py` does not provide the `redis` that it imports, but a module beside the top package does."""
        paths = self.change.paths("new")
        return module in self._own_names and any(
            f"{found[1]}__init__.py" not in paths
            for other in paths
            if other != path
            and (found := re.match(rf"((?:.*/)?){re.escape(module)}(\.py$|/__init__\.py$)", other))
        )

    def is_manifest(self, path: str) -> bool:
        return any(requirements.MANIFEST.fullmatch("/".join(path.split("/")[-depth:])) for depth in (1, 2))

    def _manifests(self, side: Side, path: str) -> dict[str, Declared]:
        """The manifests in the folders above a file, the nearest first."""
        return {
            each: self._read(side, each)
            for prefix in (posixpath.join(folder, "") for folder in folders_above(path))
            for each in self._manifest_paths(side)
            if each.startswith(prefix) and requirements.MANIFEST.fullmatch(each.removeprefix(prefix))
        }

    def undeclared(self, side: Side, path: str, load: Load, *, is_product: bool) -> Undeclared | None:
        top, manifests = load.module.partition(".")[0], self._manifests(side, path)
        home = next((each for each, declared in manifests.items() if declared.is_whole), None)
        product = _joined(each.product for each in manifests.values())
        development = _joined(each.development for each in manifests.values())
        if not top or not home or normal(top) in product or self._is_own(path, top):
            return None
        if not is_product and "pytest" not in product | development:
            return None  # the project does not list its tests' packages
        if "# /// script" in decode_leniently(self.change.read(side, path) or b""):
            return None
        allowed = product if is_product else development | product
        owners = self._installed.owners(load)
        brought = self._installed.brought_by(allowed) if owners else {}
        if not owners or any(brought.get(name) == name or self._is_member(name) for name in owners):
            return None
        if any(
            declared.startswith(f"{name}-")
            for name in owners
            for declared in allowed.keys() - self._installed.by_name
        ):
            return None  # another build of it is declared, such as psycopg2-binary for psycopg2
        name = self._installed.by_name[owners[0]].name
        if through := next(filter(None, map(brought.get, owners)), None):
            return Undeclared(name, "transitive", home, through)
        others = self.change.files_containing(
            [name, owners[0]], "*.txt", "*.in", "*Dockerfile*", as_words=True
        )
        if any(not self.is_manifest(each) and self.change.role(each) is not Role.DOC for each in others):
            return None  # it is installed by a file that we do not read
        is_absent = all(
            each in self._installed.by_name for each in allowed.keys() - {"python"}
        )  # or one of those may bring it
        if development.keys().isdisjoint(owners):
            return Undeclared(name, "nowhere", home, is_absent=is_absent)
        return Undeclared(name, "development", home, is_absent=is_absent)

    def _is_member(self, name: str) -> bool:
        manifests = (path for path in self.change.paths("new") if path.endswith("pyproject.toml"))
        return any(normal(self._read("new", path).name) == name for path in manifests)

    def _only_on(self, side: Side, manifest: str, *, with_development: bool) -> set[str]:
        def names(side: Side) -> set[str]:
            declared = self._read(side, manifest)
            return set(_joined([declared.product, declared.development if with_development else []]))

        return names(side) - names("old" if side == "new" else "new")

    def dropped_modules(self, manifest: str) -> list[str]:
        dropped = self._only_on("old", manifest, with_development=False)
        records = [self._installed.files(name) for name in dropped if name in self._installed.by_name]
        return sorted(set(re.findall(r"\n(\w+)(?:/|\.py,)", "".join(records))) - {"__pycache__"})

    def added_but_not_installed(self, manifest: str) -> list[str]:
        added = self._only_on("new", manifest, with_development=True)
        return sorted(name for name in added if self._site_folders and name not in self._installed.by_name)


def _joined(lists: Iterable[list[object]]) -> Requirements:
    return requirements.parse(line for lines in lists for line in lines)
