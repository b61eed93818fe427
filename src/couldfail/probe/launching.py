"""Carries the probe through launchers such as tox and nox, which scrub the environment."""

from __future__ import annotations

import os

from .order import order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

running_tests = False  # a test's own subprocesses get exactly the environment that it chose


def keep_probe(subprocess: Any) -> None:
    original = subprocess.Popen._execute_child
    place = original.__code__.co_varnames.index("env")

    def _execute_child(*args: Any, **kwargs: Any) -> Any:
        env = args[place] if len(args) > place else None
        if env is not None and not running_tests and not any(isinstance(name, bytes) for name in env):
            entries = [entry for entry in env.get("PYTHONPATH", "").split(os.pathsep) if entry]
            if order.boot not in entries:
                env = {**env, "PYTHONPATH": os.pathsep.join([order.boot, *entries])}
                args = (*args[:place], env, *args[place + 1 :])
        return original(*args, **kwargs)

    subprocess.Popen._execute_child = _execute_child
