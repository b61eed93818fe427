"""What the engine knows of any language that it has no toolchain for."""

from __future__ import annotations

from typing import TYPE_CHECKING

from couldfail.core import ecosystems
from couldfail.engine.runners.toolchain import Toolchain

if TYPE_CHECKING:
    from couldfail.engine.runners.base import Runner, RunnerSetup


class JUnitToolchain(Toolchain):
    ecosystem = ecosystems.Ecosystem("other", manifests=(), suffixes=(), runners=())
    command_joins_packages = True
    parent_settings = (r"pom\.xml",)

    def runner(self, setup: RunnerSetup) -> Runner:
        from couldfail.engine.runners.junit.runner import JUnitRunner

        return JUnitRunner(setup)


TOOLCHAIN = JUnitToolchain()
