"""Makes the tests import the scratch copy, however the project is installed."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader

from .order import order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_GENERATED = (".so", "version.py")


def _is_installed(path: str) -> bool:
    return (
        "/site-packages" in path
        or "/dist-packages" in path
        or path.startswith(sys.base_prefix + "/lib/python")
    )


def in_tree(path: str) -> str | None:
    """The scratch copy's counterpart of a path in the user's work tree."""
    if not path.startswith("/") or path.startswith(order.tree) or _is_installed(path):
        return None
    real = os.path.realpath(path)
    if real == order.root or real.startswith(order.root + "/"):
        return order.tree + real[len(order.root) :]
    return None


def _own_code(path: str) -> str | None:
    """As `in_tree`, and also for a path in the main checkout, whose environment a worktree may use."""
    main = order.main_checkout
    if (moved := in_tree(path)) or not main or not path.startswith("/") or path.startswith(order.tree):
        return moved
    real = os.path.realpath(path)
    if _is_installed(path) or not f"{real}/".startswith(f"{main}/"):
        return None
    moved = order.tree + real[len(main) :]
    # What the worktree lacks altogether, such as an ignored folder of dependencies, stays where it is.
    return moved if os.path.exists(os.path.dirname(moved) if moved.endswith(".py") else moved) else None


def _generated_in_main_checkout(name: str, folders: Any) -> ModuleSpec | None:
    """Find a module that installing the project wrote into the main checkout, and so not into a worktree."""
    if not order.main_checkout or not folders:
        return None
    theirs = [
        order.main_checkout + each[len(order.tree) :] for each in folders if each.startswith(order.tree)
    ]
    spec = PathFinder.find_spec(name, theirs)
    return spec if spec and (spec.origin or "").endswith(_GENERATED) else None


def foreign_modules() -> list[str]:
    """Modules that came from the user's work tree in spite of all this."""
    return [file for file in loaded_files() if file.startswith(order.root + "/") and in_tree(file)]


def loaded_files() -> list[str]:
    files = []
    for module in list(sys.modules.values()):
        if issubclass(type(module), type(sys)):  # asking a lazy module for an attribute would load it
            files.append(object.__getattribute__(module, "__dict__").get("__file__"))
    return [file for file in files if isinstance(file, str)]


def _spec_at(name: str, location: str, also: list[str]) -> ModuleSpec | None:
    from importlib.util import spec_from_file_location

    if os.path.isdir(location):
        file = os.path.join(location, "__init__.py")
        return spec_from_file_location(name, file, submodule_search_locations=[location, *also])
    return spec_from_file_location(name, location)


def _was_installed_from_disk(module: str) -> bool:
    """Whether an installer took a top-level module from a local folder or archive, and not from an index."""
    folder, name = os.path.split(module)
    for entry in os.listdir(folder):
        try:
            with open(f"{folder}/{entry}/direct_url.json", "rb") as url:
                is_local = b'"file:' in url.read()
            with open(f"{folder}/{entry}/RECORD", "rb") as record:
                if is_local and any(line.startswith(os.fsencode(name + ",")) for line in record):
                    return True
        except OSError:
            continue
    return False


def _is_copy_of(installed: str, own: str) -> bool:
    if not os.path.isdir(own):
        return "/src/" in own[len(order.tree) :] or _was_installed_from_disk(installed)
    theirs = {name for name in os.listdir(os.path.dirname(installed)) if name.endswith(".py")}
    return len(theirs.intersection(os.listdir(own))) * 2 > len(theirs)


def _redirect(name: str, spec: ModuleSpec | None) -> ModuleSpec | None:
    """Return the spec of the scratch copy's module, where the one that was found is the project's own."""
    origin = spec.origin if spec and spec.has_location else None
    folders = list(spec.submodule_search_locations or []) if origin and spec else []
    if origin and (moved := _own_code(origin)):  # an editable install's own finder
        if not os.path.exists(moved):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return _spec_at(name, os.path.dirname(moved) if folders else moved, [])
    own = order.packages.get(name)
    if not own or not os.path.exists(own := os.path.join(order.tree, own)):
        return spec
    if spec is None:
        return _spec_at(name, own, []) if "/src/" in own[len(order.tree) :] else None
    if origin and _is_from_elsewhere(name, origin) and _is_copy_of(origin, own):
        # Its built extensions stay within reach.
        return _spec_at(name, own, [folder for folder in folders if _has_generated_files(folder)])
    return spec


def _is_from_elsewhere(name: str, origin: str) -> bool:
    """Whether a module comes from a plain install or another checkout, and not from the standard library."""
    is_outside = _is_installed(origin) or not os.path.realpath(origin).startswith(order.tree)
    return is_outside and not origin.startswith(os.path.dirname(os.__file__) + "/" + name)


def _has_generated_files(folder: str) -> bool:
    return any(name.endswith(_GENERATED) for name in os.listdir(folder))


class _Finder:
    def __init__(self, hooks: dict[str, Callable[[Any], None]]) -> None:
        self.hooks = hooks
        self.busy: set[str] = set()  # another finder may ask all the others too

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name in self.busy or self not in sys.meta_path:
            return None
        self.busy.add(name)
        try:
            spec = None
            for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
                if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                    break
        finally:
            self.busy.discard(name)
        spec = _redirect(name, spec) or _generated_in_main_checkout(name, path)
        if spec and name in self.hooks and isinstance(spec.loader, SourceFileLoader):
            _after_import(spec.loader, self.hooks[name])
        return spec


def _after_import(loader: Any, hook: Callable[[Any], None]) -> None:
    def exec_module(module: Any) -> None:
        del loader.exec_module
        loader.exec_module(module)
        hook(module)

    loader.exec_module = exec_module


def hook_pytest(rewrite: Any) -> None:
    """pytest finds a plugin's modules itself, ahead of every other finder."""
    finder = rewrite.AssertionRewritingHook
    original = finder._find_spec
    finder._find_spec = staticmethod(lambda name, *args: _redirect(name, original(name, *args)))


def install(hooks: dict[str, Callable[[Any], None]]) -> None:
    """`hooks` are called with the named modules, once those are imported."""
    sys.path[:] = [_own_code(entry) or entry for entry in sys.path]
    sys.meta_path.insert(0, _Finder(hooks))
    for name, hook in hooks.items():
        if name in sys.modules:
            hook(sys.modules[name])
