"""Runs inside the project's interpreter, and reports from whichever process runs the tests.

Standard library only, Python 3.9+. The lab copies this package beside each scratch tree as
`_couldfail_probe`. Every Python process of a run starts it, so its imports are kept few.
"""

from __future__ import annotations

import sys

_started = False


def start(order_file: str, *, add_packages: bool) -> None:
    """`add_packages`: this is the shadow environment, which has yet to see the real one's packages."""
    global _started
    if _started:
        return
    _started = True

    from . import bytecode, imports, launching, tracing
    from .order import order

    order.load(order_file)
    sys.dont_write_bytecode = True
    bytecode.install()
    tracing.install()
    if add_packages:
        import site

        for folder in order.site_folders:
            site.addsitedir(folder)
    imports.install(
        {
            "subprocess": launching.keep_probe,
            "_pytest.assertion.rewrite": bytecode.hook_pytest,
            "_pytest.config": _hook_pytest,
            "unittest": _hook_unittest,
        }
    )
    script = sys.argv[0] if getattr(sys, "argv", None) else ""
    if script.endswith(".py") and "test" in script.rpartition("/")[2]:
        from . import session

        session.watch_script(order.relative(script))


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
