"""Makes the project's installed packages visible from the shadow environment, whose own folder is empty."""

from __future__ import annotations

import os
import sys

from . import launching
from .order import order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_real_folders: dict[str, str] = {}  # by the shadow's folder that stands for it


def add() -> None:
    """Put the real packages on the path, and have `site` name their folders before the shadow's."""
    import site

    for folder in order.site_folders:
        site.addsitedir(folder)
    original = site.getsitepackages
    real = [folder for folder in order.site_folders if folder != site.getusersitepackages()]
    _real_folders.update(dict.fromkeys(original([sys.prefix]), real[0]) if real else {})

    def getsitepackages(*args: Any, **kwargs: Any) -> list[str]:
        """`site` itself passes an argument. It must not read the real `.pth` files again, which lead to the work tree."""
        return original(*args, **kwargs) if args or kwargs else [*real, *original()]

    site.getsitepackages = getsitepackages


def hook_sysconfig(sysconfig: Any) -> None:
    _declare_schemes(sysconfig)
    original = sysconfig.get_paths

    def get_paths(*args: Any, **kwargs: Any) -> dict[str, str]:
        """Only the tests are told the real folder. An installer asks in order to write, which belongs in the shadow."""
        paths: dict[str, str] = original(*args, **kwargs)
        if not (launching.running_tests or "_pytest.config" in sys.modules):
            return paths
        return {name: _real_folders.get(path, path) for name, path in paths.items()}

    sysconfig.get_paths = get_paths


def _declare_schemes(sysconfig: Any) -> None:
    """coverage.py tells dependencies from the project by these schemes, which know only the shadow."""
    schemes = getattr(sysconfig, "_INSTALL_SCHEMES", {})
    for number, folder in enumerate(order.site_folders if "posix_prefix" in schemes else ()):
        literal = os.path.realpath(folder).replace("{", "{{").replace("}", "}}")
        schemes[f"posix_couldfail{number}"] = {**schemes["posix_prefix"], "purelib": literal}
