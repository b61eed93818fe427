"""What the engine knows of Go."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from couldfail.core import ecosystems
from couldfail.engine.runners.layout import Layout, spellings
from couldfail.engine.runners.linter import Linter, line_reader
from couldfail.engine.runners.toolchain import CiSetup, Toolchain

if TYPE_CHECKING:
    from couldfail.engine.runners.base import Runner, RunnerSetup


class GoLayout(Layout):
    dependency_files = ("*.go",)  # the modules of a workspace can import each other without declaring it
    local_dependency_files = ("go.mod", "go.work")
    local_dependency_pattern = r"=>|(?m:^use\b)"

    def package_names(self, manifest: str) -> list[str]:
        return spellings(re.findall(r'(?m)^module\s+"?([^\s"]+)', manifest))


class GoToolchain(Toolchain):
    ecosystem = ecosystems.BY_NAME["go"]
    has_tests_beside_code = True
    layout = GoLayout
    linters = (
        Linter(
            "go vet",
            "lint",
            (".go",),
            (),
            ("vet", "./..."),
            line_reader(r"^(?:vet: )?(?P<path>\S+\.go):(?P<line>\d+):\d+: (?P<code>)(?P<message>.*)"),
            is_whole=True,
        ),
    )
    command_pattern = r"\bgo\b"
    test_command_pattern = r"\bgo( run)? test\b"
    parent_settings = (r"go\.(work|work\.sum|mod|sum)",)

    def runner(self, setup: RunnerSetup) -> Runner:
        from couldfail.engine.runners.go.runner import GoRunner

        return GoRunner(setup)

    def ci_setup(self, root: Path, paths: Sequence[str]) -> CiSetup | None:
        step = {"uses": "actions/setup-go@v5", "with": {"go-version-file": "go.mod"}}
        return CiSetup("golang:1", github_step=step) if "go.mod" in paths else None

    def read_only_home_variables(self, cache: Path) -> dict[str, str]:
        return {"GOCACHE": str(cache / "go")}


TOOLCHAIN = GoToolchain()
