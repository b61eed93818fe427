"""Installs the probe's parts in a process that is starting."""

from __future__ import annotations

import gc
import os
import sys

from . import bytecode, imports, launching, mapping, own_resources, packages, patches, tracing
from .order import order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def install(order_file: str, add_packages: bool) -> None:
    order.load(order_file)
    _leave_the_work_tree()
    sys.dont_write_bytecode = True
    # To learn whether the probe is why a test fails, the lab runs it unwatched. Imports are still
    # redirected, and a confined run keeps every guard.
    is_watching = "COULDFAIL_UNWATCHED" not in os.environ
    if is_watching:
        bytecode.install()
        tracing.install()
        mapping.install()
    if add_packages:
        sys.path[:] = [entry for entry in sys.path if entry != order.boot]  # its work is done
        packages.add()
    hooks: dict[str, Callable[[Any], None]] = {
        "sysconfig": packages.hook_sysconfig,
        "_pytest.assertion.rewrite": imports.hook_pytest,
    }
    if not is_watching and not order.confinement:
        imports.install(hooks)
        return
    watchers = {
        "_pytest.assertion.rewrite": _hook_rewriting,
        "_pytest.config": _hook_pytest,
        "unittest": _hook_unittest,
        "unittest.mock": patches.hook_mock,
        "mock.mock": patches.hook_mock,
        "_pytest.monkeypatch": patches.hook_monkeypatch,
    }
    if is_watching and _is_pytest_starting():
        hooks["pytest"] = _postpone_garbage_collection()
    imports.install(
        {
            **hooks,
            **(watchers if is_watching else {}),
            "socket": own_resources.follow_sockets,
            "subprocess": launching.keep_probe,
            "psycopg": _lazy_hook("drivers", "hook_psycopg"),
            "psycopg2": _lazy_hook("drivers", "hook_psycopg2"),
            "asyncpg": _lazy_hook("drivers", "hook_asyncpg"),
            "sqlite3.dbapi2": _lazy_hook("connections", "hook_sqlite"),
            "django.db.backends.base.creation": _lazy_hook("django_hooks", "hook_creation"),
            "django.test.runner": _lazy_hook("django_hooks", "hook_runner"),
        }
    )
    if order.record:
        from . import footprint

        footprint.record()
    elif order.confinement and order.confinement["is_audited"]:
        from . import confining

        confining.install()
    if order.undo:
        from . import sealing

        sealing.install()
    if order.record_inputs:
        from . import leftovers, reads  # noqa: F401

        reads.record()
    script = sys.argv[0] if getattr(sys, "argv", None) else ""
    if is_watching and script.endswith(".py") and "test" in script.rpartition("/")[2]:
        from . import session

        session.watch_script(order.relative(script))


def _is_pytest_starting() -> bool:
    program = sys.argv[0] if getattr(sys, "argv", None) else ""
    return program.endswith("/pytest") or getattr(sys, "orig_argv", [])[1:3] == ["-m", "pytest"]


def _postpone_garbage_collection() -> Callable[[Any], None]:
    """Keep the garbage collector off pytest's own modules, which saves a quarter of a short run.

    Returns the function to call once pytest is imported. The project's objects are collected as usual.
    """
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)

    def resume(pytest: Any) -> None:
        if not any(file.startswith(order.tree + "/") for file in imports.loaded_files()):
            gc.freeze()
        gc.set_threshold(*thresholds)

    return resume


def _leave_the_work_tree() -> None:
    """Move to the scratch copy, if the test command has changed to the user's own checkout."""
    try:
        here = os.getcwd() + "/"
        if here.startswith(order.root + "/") and not here.startswith(order.tree + "/"):
            os.chdir(order.tree + here[len(order.root) :])
    except OSError:
        pass


def _lazy_hook(module: str, function: str) -> Callable[[Any], None]:
    """Return a hook that imports its module only when called, since few projects need it."""
    return lambda hooked: getattr(__import__(f"{__package__}.{module}", fromlist=["*"]), function)(hooked)


def _hook_rewriting(rewrite: Any) -> None:
    bytecode.hook_pytest(rewrite)
    imports.hook_pytest(rewrite)


def _hook_pytest(module: object) -> None:
    config_class = module.Config  # type: ignore[attr-defined]
    original = config_class.__init__

    def __init__(config: object, *args: object, **kwargs: object) -> None:
        original(config, *args, **kwargs)
        from . import pytest_plugin

        pytest_plugin.attach(config)

    config_class.__init__ = __init__


def _hook_unittest(module: object) -> None:
    from . import unittest_hooks

    unittest_hooks.install()
