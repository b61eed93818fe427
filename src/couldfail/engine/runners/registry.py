"""Loads the toolchain of each ecosystem that `core.ecosystems` says has one."""

from importlib import import_module

from couldfail.core.ecosystems import ECOSYSTEMS
from couldfail.engine.runners.toolchain import Toolchain


def _load(folder: str) -> Toolchain:
    toolchain: Toolchain = import_module(f"couldfail.engine.runners.{folder}.toolchain").TOOLCHAIN
    return toolchain


NATIVE = tuple(_load(each.name) for each in ECOSYSTEMS if each.has_toolchain)
DEFAULT = NATIVE[0]  # for a repository that shows no sign of any
GENERIC = _load("junit")  # for every other language
TOOLCHAINS = {each.ecosystem.name: each for each in (*NATIVE, GENERIC)}
LINTERS = tuple(linter for each in NATIVE for linter in each.linters)
