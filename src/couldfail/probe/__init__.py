"""Runs inside the project's interpreter, and reports from whichever process runs the tests.

Standard library only, Python 3.9+. The lab copies this package beside each scratch tree as
`_couldfail_probe`. Every Python process of a run starts it, so its imports are kept few.
"""

from __future__ import annotations

import _imp
import sys
from importlib.machinery import FileFinder, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType

_started = False


class _Loader(SourceFileLoader):
    """Names no real file in the probe's code, or coverage.py would count it against the project's floor."""

    def get_code(self, fullname: str) -> CodeType | None:
        code = super().get_code(fullname)
        _imp._fix_co_filename(code, f"<{fullname}>")  # type: ignore[attr-defined]
        return code


def start(order_file: str, *, add_packages: bool) -> None:
    """`add_packages`: this is the shadow environment, which has yet to see the real one's packages."""
    global _started
    if _started:
        return
    _started = True
    _imp._fix_co_filename(_Loader.get_code.__code__, f"<{__name__}>")  # type: ignore[attr-defined]
    sys.path_importer_cache[__path__[0]] = FileFinder(__path__[0], (_Loader, [".py"]))

    from . import startup

    startup.install(order_file, add_packages)
