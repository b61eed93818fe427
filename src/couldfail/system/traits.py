"""How macOS differs from Linux. Code asks here and not `sys.platform`, so that a test on Linux can set each trait.

Read a trait as `traits.NAME` where it is needed: a copy made by `from ... import` would not follow the test.
"""

import os
import shlex
import shutil
import sys
from collections.abc import Mapping

HAS_PROCFS = sys.platform == "linux"  # without it, lsof and netstat tell of files and ports
CAN_FORK = sys.platform == "linux"  # macOS's own libraries start threads, and may crash in a fork
# Seatbelt's runs share the machine's loopback, and it refuses with EPERM.
SANDBOXES = {"linux": ("Landlock", "bubblewrap"), "darwin": ("Seatbelt",)}.get(sys.platform, ())
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


def system_program(name: str) -> str:
    """The system's own program of that name, whatever the user's PATH has."""
    return shutil.which(name, path=SYSTEM_PATH) or name


def loader_variables(env: Mapping[str, str]) -> list[str]:
    """As `NAME=value`. macOS takes these out of the environment of its own programs, such as its shells."""
    return [f"{name}={value}" for name, value in env.items() if name.startswith("DYLD_")]


def with_loader_variables(text: str, env: Mapping[str, str] = os.environ) -> str:
    """A shell command that first sets them again."""
    return "".join(f"export {shlex.quote(each)}; " for each in loader_variables(env)) + text
